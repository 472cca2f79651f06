package gate

import (
	"context"
	"errors"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// dependencies lists the modules whose version has changed, and what has executed each.
func (g *gate) dependencies(ctx context.Context, cases []*plan.Case, programs []*finding) (all []record.Module, _ error) {
	var spans []plan.Span
	for _, d := range g.catalog.Dependencies {
		spans = append(spans, plan.Span{Packages: d.Packages})
	}
	executed, err := g.executed(ctx, cases, spans)
	for i, d := range g.catalog.Dependencies {
		listed := record.Module{Module: d.Module, From: d.From, To: d.To, UsedBy: slices.Compact(slices.Sorted(slices.Values(d.Users)))}
		if executed[i] {
			listed.MeasuredBy = append(listed.MeasuredBy, record.ByBenchmarks)
		}
		if slices.ContainsFunc(programs, func(f *finding) bool { return slices.ContainsFunc(d.Packages, f.initialises) }) {
			listed.MeasuredBy = append(listed.MeasuredBy, record.ByStartup)
		}
		listed.Measured = listed.MeasuredBy != nil
		all = append(all, listed)
	}
	if errors.Is(err, plan.ErrNoProbes) {
		g.log.Warn("it is not known which benchmarks execute the changed dependencies: %v", err)
		return all, nil
	}
	return all, plan.UnlessLate(ctx, err)
}

// initialises reports whether its rows of start-up have timed work of that package.
func (f *finding) initialises(importPath string) bool {
	if f.startup == nil {
		return false
	}
	_, works := f.startup.Probes[plan.Head].Least[importPath]
	return works && (f.startup.Packages[plan.Head] == nil || f.startup.Packages[plan.Head][importPath])
}
