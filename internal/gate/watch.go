package gate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/snapshot"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/sys/scratch"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

// A Turn is one comparison of two saved states of the working tree. Edit 0 is the start.
type Turn struct {
	Base, Head int
	Record     *record.Record // nil if there is an error, such as a broken go.mod
	Err        error
	// More says that the same edit is now compared with the start, unless a newer one comes first.
	More bool
}

// works reports whether its head can be the base of the next edit.
func (t Turn) works() bool {
	return t.Err == nil && !slices.ContainsFunc(t.Record.Benchmarks, func(row results.Row) bool { return row.Verdict == results.Failed && row.Name == "" })
}

// state is a copy of the working tree.
type state struct {
	edit   int
	tree   *checkout.Tree
	folder string
}

func (s *state) source() snapshot.Source {
	if s.edit == 0 {
		return snapshot.Source{Name: "the start", Copy: s.tree}
	}
	return snapshot.Source{Name: fmt.Sprint("edit ", s.edit), Copy: s.tree}
}

// Watch compares each saved edit with the last one that worked, and then with the start, until ctx ends.
// A newer edit ends the comparisons of the one before.
func Watch(ctx context.Context, opts Options, waiting func(), show func(Turn) error) error {
	repo, err := checkout.Open(ctx, opts.Dir)
	if err != nil {
		return err
	}
	folder, err := scratch.Open(repo.Root)
	if err != nil {
		return err
	}
	defer folder.Close()
	var start, last *state
	opts.Profiles, opts.Programs = "", true
	for edit := 0; ; edit++ {
		saved, err := repo.UntilSaved(ctx)
		if err != nil {
			return err
		}
		now := &state{edit: edit, folder: filepath.Join(folder.Path, fmt.Sprint(edit))}
		if now.tree, err = repo.Export(saved, "", now.folder); err != nil && saved.Err() == nil {
			return err
		}
		stale := now
		switch {
		case err != nil:
			edit--
		case start == nil:
			start, last = now, now
			if err := warmUp(saved, opts, start); err != nil && saved.Err() == nil {
				return err
			}
		default:
			worked, err := compareStates(saved, opts, last, now, func(turn Turn) error {
				turn.More = turn.works() && last != start
				return show(turn)
			})
			if worked && last != start && err == nil {
				_, err = compareStates(saved, opts, start, now, show)
			}
			if err != nil {
				return err
			}
			if worked {
				stale, last = last, now
			}
		}
		if stale != start {
			_ = os.RemoveAll(stale.folder)
		}
		if saved.Err() == nil {
			waiting()
		}
		if <-saved.Done(); ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func ofStates(base, head *state) snapshotter {
	return func(ctx context.Context, repo *checkout.Repo, req plan.Request, scratch string, _ *plan.Log) (*plan.Snapshot, error) {
		return snapshot.Of(ctx, repo, req, scratch, base.source(), head.source())
	}
}

// warmUp fills the build cache, and finds a pattern that matches nothing before the user waits for it.
func warmUp(ctx context.Context, opts Options, start *state) error {
	return open(ctx, opts, ofStates(start, start), func(ctx context.Context, g *gate) error {
		for _, p := range g.catalog.Benchmarks {
			g.log.Tick("compiling %s", p.Path)
			if _, err := g.builder.Compile(ctx, p.Targets[plan.Head]); err != nil && !p.Nested {
				return err
			}
		}
		return nil
	})
}

// compareStates reports whether the head can be the base of the next edit.
func compareStates(ctx context.Context, opts Options, base, head *state, show func(Turn) error) (worked bool, _ error) {
	turn := Turn{Base: base.edit, Head: head.edit}
	outcome, err := run(ctx, opts, ofStates(base, head))
	if turn.Err = err; ctx.Err() != nil {
		return false, nil
	} else if err != nil {
		return false, show(turn)
	}
	turn.Record = outcome.Record
	return turn.works(), show(turn)
}
