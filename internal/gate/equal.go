package gate

import (
	"context"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/catalog"
	"github.com/tensorbench/tensorbench/internal/gate/equalwork"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/snapshot"
)

// equalise gives both sides one version of each benchmark that the change edits.
func (g *gate) equalise(ctx context.Context, cases []*plan.Case) ([]*plan.Case, error) {
	matcher := &equalwork.Matcher{Snapshot: g.snapshot, Catalog: g.catalog, Log: g.log, AsWritten: g.AsWritten}
	matcher.Find = func(ctx context.Context, lender int, files []string, functions map[string][]string) ([]*plan.Case, error) {
		lent, err := snapshot.Lend(ctx, g.snapshot, lender, files)
		if err != nil {
			return nil, err
		}
		// A try that fails has nothing to warn of.
		quiet := &plan.Log{Show: g.log.Report}
		request := g.Request
		request.Programs = false
		listed, err := catalog.Read(ctx, lent, request, quiet)
		if err != nil {
			return nil, err
		}
		finder := g.finder()
		finder.Snapshot, finder.Log, finder.Cache = lent, quiet, ""
		return finder.Find(ctx, keepFunctions(listed.Benchmarks, func(pkg, name string) bool { return slices.Contains(functions[pkg], name) }))
	}
	return matcher.Match(ctx, cases)
}

// keepFunctions takes the other functions out of the packages, and returns those that have not lost them all.
func keepFunctions(packages []*plan.Package, keep func(pkg, name string) bool) []*plan.Package {
	return slices.DeleteFunc(packages, func(p *plan.Package) bool {
		before, after := 0, 0
		for _, t := range p.Targets {
			if t != nil {
				before += len(t.Functions)
				t.Functions = slices.DeleteFunc(t.Functions, func(f plan.Function) bool { return !keep(p.Path, f.Name) })
				after += len(t.Functions)
			}
		}
		return before > 0 && after == 0
	})
}
