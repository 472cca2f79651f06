// Package snapshot is the gate's first stage. It copies both sides of a request
// out of git, and lists the files that differ. The user's tree is only read.
//
// Every later stage works on these copies, so an edit during a run cannot change what is measured.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	scratchdir "github.com/tensorbench/tensorbench/internal/sys/scratch"
)

// A Source is what one side is copied from: an earlier copy, or else a commit, or else the working tree.
type Source struct {
	Name   string // as messages call it
	Commit string
	Copy   *checkout.Tree
}

// Take copies the base and the head into the empty folder scratch.
func Take(ctx context.Context, repo *checkout.Repo, req plan.Request, scratch string, log *plan.Log) (_ *plan.Snapshot, err error) {
	base, head := Source{Name: "the base"}, Source{Name: "the working tree"}
	if req.Head != "" {
		if head.Commit, err = repo.Commit(ctx, req.Head); err != nil {
			return nil, err
		}
		head.Name = head.Commit[:12]
	}
	relation := "its base"
	if req.ExactBase {
		base.Commit, _, err = repo.Target(ctx, req.Base)
	} else {
		base.Commit, relation, err = repo.MergeBase(ctx, req.Base, cmp.Or(head.Commit, "HEAD"))
		relation = "its merge base with " + relation
	}
	if err != nil {
		return nil, err
	}
	if req.Head != "" {
		base.Name = base.Commit[:12]
	}
	log.Step("comparing %s with %.12s, %s", head.Name, base.Commit, relation)
	s, err := Of(ctx, repo, req, scratch, base, head)
	if err == nil && len(s.Changes) == 0 && !s.BuildsDiffer() {
		log.Warn("%s is the same as %s, so no change was tested; --base %s~1 tests the last commit", head.Name, relation, cmp.Or(req.Head, "HEAD"))
	}
	return s, err
}

// OfItself has the working tree on both sides.
func OfItself(ctx context.Context, repo *checkout.Repo, req plan.Request, scratch string, _ *plan.Log) (*plan.Snapshot, error) {
	return Of(ctx, repo, req, scratch, Source{Name: "the working tree"}, Source{Name: "the working tree"})
}

// Of copies two sources.
func Of(ctx context.Context, repo *checkout.Repo, req plan.Request, scratch string, base, head Source) (s *plan.Snapshot, err error) {
	s = &plan.Snapshot{Repo: repo}
	var errs [2]error
	var wg sync.WaitGroup
	// Names of one length give both sides' processes the same arguments and environment size.
	for side, folder := range [2]string{"base", "head"} {
		wg.Go(func() {
			s.Trees[side], errs[side] = export(ctx, repo, [2]Source{base, head}[side], req.Sides[side], filepath.Join(scratch, folder))
		})
	}
	wg.Wait()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	s.Changes, err = checkout.Changes(s.Trees[plan.Base].Tree, s.Trees[plan.Head].Tree)
	return s, err
}

// Lend returns a snapshot in which both sides have the lender's version of some changed files. The other side is a new copy.
func Lend(ctx context.Context, s *plan.Snapshot, lender int, files []string) (*plan.Snapshot, error) {
	other := s.Trees[1-lender]
	folder := filepath.Join(filepath.Dir(other.Scratch), fmt.Sprintf("lnt%d", len(s.Copies)))
	borrower, err := export(ctx, s.Repo, Source{Name: other.Name, Commit: other.Commit, Copy: other.Tree}, other.Own, folder)
	if err != nil {
		return nil, err
	}
	s.Copies = append(s.Copies, borrower)
	for _, name := range files {
		if err := borrower.Borrow(s.Trees[lender].Tree, name); err != nil {
			return nil, err
		}
	}
	lent := &plan.Snapshot{Repo: s.Repo, Trees: s.Trees, Changes: slices.DeleteFunc(slices.Clone(s.Changes), func(name string) bool { return slices.Contains(files, name) })}
	lent.Trees[1-lender] = borrower
	return lent, nil
}

func export(ctx context.Context, repo *checkout.Repo, from Source, own plan.Settings, scratch string) (t *plan.Tree, err error) {
	t = &plan.Tree{Name: from.Name, Commit: from.Commit, Own: own, Scratch: scratch, Modules: map[string]string{}}
	if from.Copy != nil {
		t.Tree, err = from.Copy.Clone(ctx, scratch+"-src")
	} else {
		t.Tree, err = repo.Export(ctx, t.Commit, scratch+"-src")
	}
	if err != nil {
		return nil, fmt.Errorf("copying %s: %w", t.Name, err)
	}
	t.Dir = filepath.Join(t.Root, repo.Dir)
	// Each side has its own temporary folder. A go command that is killed leaves its work there.
	temp := filepath.Join(t.Scratch, "tmp")
	short := scratchdir.Alias(temp)
	t.Env = []string{"GOTMPDIR=" + short, "TMPDIR=" + short, "TMP=" + short, "TEMP=" + short}
	if work := os.Getenv("GOWORK"); filepath.IsAbs(work) {
		t.Env = append(t.Env, "GOWORK="+t.Mirror(work))
	}
	t.Env = append(t.Env, own.Env...)
	return t, errors.Join(os.MkdirAll(temp, 0o755), os.MkdirAll(t.Dir, 0o755))
}
