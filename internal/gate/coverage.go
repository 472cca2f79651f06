package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/coverage"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/reach"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

// covered is what benchmarks execute of the change.
type covered struct{ edited, unmeasured []*plan.Declaration }

// trace runs the reached benchmarks for a twelfth of the budget's length.
func (g *gate) trace(ctx context.Context, cases []*plan.Case, spans []plan.Span, untilFound bool) (map[*plan.Case]*plan.Traced, error) {
	cases = timed(cases)
	length := min(max(g.Budget/12/time.Duration(max(len(cases), 1)), 2*time.Millisecond), 200*time.Millisecond)
	return g.tracer.Trace(ctx, plan.Query{Cases: cases, Side: plan.Head, Spans: spans, Length: length, Timeout: g.Timeout, UntilFound: untilFound})
}

// executed says which spans any benchmark executes. Those of other shards count too.
func (g *gate) executed(ctx context.Context, cases []*plan.Case, spans []plan.Span) (map[int]bool, error) {
	if len(spans) == 0 {
		return nil, nil
	}
	traced, err := g.trace(ctx, cases, spans, true)
	executed := map[int]bool{}
	for _, t := range traced {
		for _, i := range t.Executed {
			executed[i] = executed[i] || t.Result != nil
		}
	}
	return executed, err
}

func timed(cases []*plan.Case) []*plan.Case {
	return slices.DeleteFunc(slices.Clone(cases), func(c *plan.Case) bool { return c.Reach != plan.Timed || c.First[plan.Head] == nil || c.Failure != "" })
}

func (g *gate) cover(ctx context.Context, cases []*plan.Case) (c covered, err error) {
	if c.edited, err = reach.Recompiled(ctx, g.builder, coverage.Edited(g.snapshot, g.catalog.Code)); err != nil {
		return c, err
	}
	measured, err := g.executed(ctx, cases, plan.SpansOf(c.edited))
	if errors.Is(err, plan.ErrNoProbes) {
		g.log.Warn("it is not known which of the %d changed functions were measured: %v", len(c.edited), err)
		return covered{}, nil
	}
	var inCommands []int
	if err == nil {
		inCommands, err = g.tracer.InCommands(ctx, g.builder, timed(cases), c.edited, g.Timeout)
	}
	if err != nil {
		return covered{}, err
	}
	for i, d := range c.edited {
		if !measured[i] && !slices.Contains(inCommands, i) {
			c.unmeasured = append(c.unmeasured, d)
		}
	}
	return c, nil
}

func (g *gate) placeOf(d *plan.Declaration) record.Place {
	return record.Place{File: g.snapshot.Trees[plan.Head].Slashed(d.File), Line: d.First}
}

// addCoverage lists the unmeasured functions. Each that the policy wants measured, and no test has compared, gets a row that fails.
func (g *gate) addCoverage(r *record.Record, c covered, findings []*finding) {
	r.ChangedFunctions, r.Unmeasured = len(c.edited), []record.Unmeasured{}
	rows := r.Benchmarks
	for _, d := range c.unmeasured {
		u := record.Unmeasured{Function: d.FullName(), Place: g.placeOf(d)}
		for _, f := range findings {
			if f.Test != nil && slices.Contains(f.Test.Executes, d) {
				u.Tests = append(u.Tests, f.Name())
			}
		}
		r.Unmeasured = append(r.Unmeasured, u)
		// A run of only some benchmarks cannot tell, and only the first shard has the tests.
		if u.Tests != nil || g.Bench != "." || !d.Package.Named || g.Shard != nil && g.Shard.Index > 1 {
			continue
		}
		if row, demanded := g.policy.Uncovered(d.Package.Path, d.Name, time.Now()); demanded {
			row.Evidence = results.Unreached
			rows, r.Details = append(rows, row), append(r.Details, record.Detail{Key: record.KeyOf(row), Declared: &u.Place})
		}
	}
	r.Comparison = record.Sum(rows, r.Warnings)
}
