// Package standin finds tests and examples that can stand in for missing benchmarks.
//
// Both sides get the base's test code, and a stopwatch in each edited function (build.go).
// Tests are traced, the likeliest first, until each function has enough of them (search.go).
// Those that pass the screen (screen.go) become cases, which the instruments measure like any others.
package standin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

const (
	// Another test may take another path through a function.
	testsEach = 2
	// Past so many tests, a function gets only one.
	manyTests = 12
)

// Finder holds what the stage needs.
type Finder struct {
	Snapshot *plan.Snapshot
	Builder  plan.Builder
	Workers  plan.Workers
	Tracer   plan.Tracer
	Clock    plan.Clock
	Log      *plan.Log
	// Budget is that of the sampling. The search takes as long at most, beside its builds.
	Budget time.Duration
	// Edited holds all edited functions, and Unmeasured those that need a test.
	Edited, Unmeasured []*plan.Declaration

	search *plan.Budget
	chosen []*plan.Case
}

// slowest is the longest run of a test that the budget can repeat often enough.
func (f *Finder) slowest() time.Duration { return max(f.Budget/30, time.Second) }

// timeout leaves room for a head that is much slower.
func (f *Finder) timeout() time.Duration { return 3 * f.slowest() }

// Find looks in each function's own package, and then in those that import it.
func (f *Finder) Find(ctx context.Context, packages []*plan.Package) ([]*plan.Case, error) {
	f.search = &plan.Budget{Clock: f.Clock, Total: max(f.Budget, 10*time.Second)}
	packages = slices.DeleteFunc(slices.Clone(packages), func(p *plan.Package) bool { return slices.Contains(p.Targets[:], nil) })
	slices.SortStableFunc(packages, func(a, b *plan.Package) int { return cmp.Compare(f.distance(a), f.distance(b)) })
	for _, p := range packages {
		wanted := slices.DeleteFunc(slices.Clone(f.Unmeasured), func(d *plan.Declaration) bool {
			return !p.Affected[d.Package.Path] || f.testsOf(d) > 0 && d.Package.Path != p.Path
		})
		if len(wanted) == 0 {
			continue
		}
		var err error
		if f.search.Left() > 0 {
			err = f.findIn(ctx, p, wanted)
		}
		if errors.Is(err, plan.ErrNoProbes) {
			return nil, errors.New("--tests cannot find the tests that execute the change: " + err.Error())
		} else if err != nil {
			return nil, err
		}
		if f.search.Left() <= 0 && slices.ContainsFunc(wanted, func(d *plan.Declaration) bool { return f.testsOf(d) == 0 }) {
			f.Log.Warn("the search for tests that execute the change ended in %s; a larger --budget searches for longer", p.Path)
			break
		}
	}
	slices.SortStableFunc(f.chosen, func(a, b *plan.Case) int { return cmp.Compare(a.Package.Path, b.Package.Path) })
	return f.chosen, nil
}

// distance is 0 for a package with an unmeasured function. Others with few affected imports are nearer.
func (f *Finder) distance(p *plan.Package) int {
	if slices.ContainsFunc(f.Unmeasured, func(d *plan.Declaration) bool { return d.Package.Path == p.Path }) {
		return 0
	}
	return 1 + len(p.Affected)
}

func (f *Finder) testsOf(d *plan.Declaration) (n int) {
	for _, c := range f.chosen {
		if slices.Contains(c.Test.Executes, d) {
			n++
		}
	}
	return n
}

func (f *Finder) lacksTests(d *plan.Declaration) bool {
	n := f.testsOf(d)
	return n == 0 || n < testsEach && len(f.chosen) < manyTests
}

func (f *Finder) leaveOut(c *plan.Case, why string) {
	var names []string
	for _, d := range c.Test.Executes {
		names = append(names, d.Name)
	}
	f.Log.Warn("%s of %s executes %s, but is left out: %s", c.Name(), c.Package.Path, strings.Join(names, ", "), why)
}
