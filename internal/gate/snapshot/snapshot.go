// Package snapshot is the gate's first stage. It copies both sides of a request
// out of git, and lists the files that differ. The user's tree is only read.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

// Take copies the base and the head into the empty folder scratch.
func Take(ctx context.Context, repo *checkout.Repo, req plan.Request, scratch string, log *plan.Log) (*plan.Snapshot, error) {
	if req.Head != "" {
		return take(ctx, repo, [2]string{req.Base, req.Head}, [2]string{req.Base[:12], req.Head[:12]}, scratch)
	}
	commit, name, err := repo.MergeBase(ctx, req.Base)
	if err != nil {
		return nil, err
	}
	log.Step("comparing the working tree with %.12s, its merge base with %s", commit, name)
	s, err := take(ctx, repo, [2]string{commit, ""}, [2]string{"the base", "the working tree"}, scratch)
	if err == nil && len(s.Changes) == 0 {
		log.Warn("the working tree is the same as its merge base with %s, so no change was tested; --base HEAD~1 tests the last commit", name)
	}
	return s, err
}

// OfItself has the working tree on both sides.
func OfItself(ctx context.Context, repo *checkout.Repo, _ plan.Request, scratch string, _ *plan.Log) (*plan.Snapshot, error) {
	return take(ctx, repo, [2]string{}, [2]string{"the working tree", "the working tree"}, scratch)
}

func take(ctx context.Context, repo *checkout.Repo, commits, names [2]string, scratch string) (s *plan.Snapshot, err error) {
	s = &plan.Snapshot{Repo: repo}
	var errs [2]error
	var wg sync.WaitGroup
	// Names of one length give both sides' processes the same arguments and environment size.
	for side, folder := range [2]string{"base", "head"} {
		s.Trees[side] = &plan.Tree{Name: names[side], Commit: commits[side], Scratch: filepath.Join(scratch, folder), Modules: map[string]string{}}
		wg.Go(func() { errs[side] = export(ctx, repo, s.Trees[side]) })
	}
	wg.Wait()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	s.Changes, err = checkout.Changes(s.Trees[plan.Base].Tree, s.Trees[plan.Head].Tree)
	return s, err
}

func export(ctx context.Context, repo *checkout.Repo, t *plan.Tree) (err error) {
	if t.Tree, err = repo.Export(ctx, t.Commit, t.Scratch+"-src"); err != nil {
		return fmt.Errorf("copying %s: %w", t.Name, err)
	}
	t.Dir = filepath.Join(t.Root, repo.Dir)
	// Each side has its own temporary folder. A go command that is killed leaves its work there.
	temp := filepath.Join(t.Scratch, "tmp")
	t.Env = []string{"GOTMPDIR=" + temp, "TMPDIR=" + temp, "TMP=" + temp, "TEMP=" + temp}
	if work := os.Getenv("GOWORK"); filepath.IsAbs(work) {
		t.Env = append(t.Env, "GOWORK="+t.Mirror(work))
	}
	return errors.Join(os.MkdirAll(temp, 0o755), os.MkdirAll(t.Dir, 0o755))
}
