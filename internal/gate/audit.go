package gate

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/audit"
	"github.com/tensorbench/tensorbench/internal/gate/coverage"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/snapshot"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// Audit examines the benchmarks of a copy of the working tree. For each plant it runs the gate with these options.
func Audit(ctx context.Context, opts Options, plants int, seed uint64) (report *audit.Report, err error) {
	own, gated := opts, opts
	own.All, gated.Profiles = true, ""
	err = open(ctx, own, snapshot.OfItself, func(ctx context.Context, g *gate) error {
		g.builder.Verbatim = true // it reads their machine code
		for _, p := range g.catalog.Benchmarks {
			p.Targets[plan.Base], p.Total = nil, true // one side is enough
		}
		cases, err := g.find(ctx)
		if err != nil {
			return err
		}
		auditor := &audit.Auditor{Request: g.Request, Tree: g.snapshot.Trees[plan.Head], Workers: g.pool, Tracer: g.tracer, Clock: g.clock, Log: g.log, Budget: g.Budget}
		for _, p := range g.catalog.Code {
			if p.Named {
				auditor.Functions = append(auditor.Functions, coverage.Declarations(p)...)
			}
		}
		auditor.Gate = func(ctx context.Context, files map[string]string) (*record.Record, error) {
			g.pool.Close()
			outcome, err := run(ctx, gated, edited(files))
			if err != nil {
				return nil, err
			}
			return outcome.Record, nil
		}
		report, err = auditor.Audit(ctx, cases, plants, seed)
		return err
	})
	return report, err
}

// edited has the working tree on both sides, and these files in the head.
func edited(files map[string]string) snapshotter {
	return func(ctx context.Context, repo *checkout.Repo, req plan.Request, scratch string, log *plan.Log) (*plan.Snapshot, error) {
		s, err := snapshot.OfItself(ctx, repo, req, scratch, log)
		if err != nil {
			return nil, err
		}
		s.Changes = slices.Sorted(maps.Keys(files))
		for name, text := range files {
			// The copy's file or its folder may be a link into the user's tree.
			path := filepath.Join(s.Trees[plan.Head].Root, name)
			if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err != nil || !checkout.Within(s.Trees[plan.Head].Root, dir) {
				return nil, errors.New(name + " is in a folder that the copy shares with the working tree")
			}
			_ = os.Remove(path)
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				return nil, err
			}
		}
		return s, nil
	}
}
