package gate

import (
	"context"
	"fmt"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/standin"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// compareTests measures the tests that execute the unmeasured functions. They have a budget and an error rate of their own.
func (g *gate) compareTests(ctx context.Context, c covered) ([]*finding, error) {
	if !g.Tests || len(c.unmeasured) == 0 || g.Shard != nil && g.Shard.Index > 1 {
		return nil, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	finder := &standin.Finder{
		Snapshot: g.snapshot, Builder: g.builder, Workers: g.pool, Tracer: g.tracer, Clock: g.clock, Log: g.log,
		Budget: g.Budget, Edited: c.edited, Unmeasured: c.unmeasured,
	}
	cases, err := finder.Find(ctx, g.catalog.Tests)
	if err != nil || len(cases) == 0 {
		return nil, err
	}
	sampling := g.newSampling(cases)
	sampling.suite.Pattern, sampling.suite.GoTest, sampling.alpha = ".", nil, rule.TestAlpha
	if err := sampling.measure(ctx, g.Budget/2, false); err != nil {
		return nil, err
	}
	var kept []*finding
	for _, f := range sampling.findings() {
		if f.failure == "" {
			kept = append(kept, f)
		} else {
			g.log.Warn("%s of %s is left out, as it fails when it is run often: %s", f.Name(), f.Package.Path, plan.FirstLines(f.failure, 1))
		}
	}
	return kept, nil
}

// testsNotRun keeps a run from passing whose time was over before its tests were compared.
func (g *gate) testsNotRun(c covered) []*finding {
	var cases []*plan.Case
	for _, p := range g.catalog.Tests {
		if len(c.unmeasured) > 0 && p.Exposed() {
			cases = append(cases, &plan.Case{Package: p, NotRun: true})
		}
	}
	return g.judge(cases, []map[*plan.Case]*plan.Evidence{nil})
}

// describeTest says what the rows of a test have measured.
func (g *gate) describeTest(t *plan.Test) string {
	var lines []string
	for _, d := range t.Executes {
		at := g.placeOf(d)
		lines = append(lines, fmt.Sprintf("%s:%d: the test executes %s, which was edited", at.File, at.Line, d.Name))
	}
	if t.Calls == 0 {
		return joinLines(strings.Join(lines, "\n"), "the figures are those of the whole test")
	}
	return joinLines(strings.Join(lines, "\n"), "the figures are those of the edited code alone, in one run of the test")
}
