// Package memory is the instrument for the peak of live memory, and for leaks.
//
// Each side is measured in a fresh process, by package memprobe. The figures
// barely vary, so one round settles a benchmark in which nothing has changed.
// A change must show again in the processes of other layouts.
package memory

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

const (
	// confirmingRounds is how many pairs of processes confirm a change.
	confirmingRounds = 3
	// mostRounds leaves room for those that a busy machine spoils.
	mostRounds = 8
	// fewestLeakOps is about how many operations the cheapest search for leaks runs.
	fewestLeakOps = 64
)

// Instrument implements plan.Instrument.
type Instrument struct {
	plan.Request
	Snapshot *plan.Snapshot
	Workers  plan.Workers
	Builder  plan.Builder
	Log      *plan.Log
}

// trial is what the pass has found about one benchmark.
type trial struct {
	*plan.Case
	rule    func(*plan.Case, string) rule.Rule
	harness bool // package benchmarks measures it, without its setup
	ops     int  // of each search for leaks in a plain benchmark
	// These two are set if it does not run without.
	allCores, siblings bool
	faults             int // of the runtime, in a row

	leftovers    map[string]leftover // by unit
	rounds       []round
	failure      string
	spent, wants time.Duration
}

// round is one measurement of each side.
type round struct {
	reports [2]memprobe.Report
	passes  []string
}

// unitsOf holds what each pass measures.
var unitsOf = map[string][]string{
	worker.MeasurePeak:       {rule.Peak},
	worker.MeasureLeaks:      {rule.LeakedBytes, rule.LeakedGoroutines, rule.LeakedFiles},
	worker.MeasureNativePeak: {rule.PeakNative},
	worker.MeasureNativeLeak: {rule.LeakedNative},
}

func (r round) measures(unit string) bool {
	return slices.ContainsFunc(r.passes, func(pass string) bool { return slices.Contains(unitsOf[pass], unit) })
}

// Measure looks at the heap of every benchmark, then at its native memory, and only then confirms changes.
// It includes a new benchmark, whose figures a limit of the policy may need.
func (in *Instrument) Measure(ctx context.Context, cases []*plan.Case, allowed plan.Allowance) (map[*plan.Case]*plan.Evidence, error) {
	var trials []*trial
	for _, c := range cases {
		if c.Added() || c.Reached() && c.Comparable() {
			trials = append(trials, &trial{Case: c, rule: allowed.Rule})
		}
	}
	slices.SortStableFunc(trials, func(a, b *trial) int { return cmp.Compare(a.Reach, b.Reach) })
	budget := allowed.Budget
	if err := in.countLeftovers(ctx, trials, max(budget.Total/4, 30*time.Second)); err != nil {
		return nil, err
	}
	// Each stage ends once so much of the budget is spent.
	stages := []stage{{until: budget.Total / 2, heap: true}, {until: budget.Total * 2 / 3}}
	for layout := 1; layout < mostRounds; layout++ {
		stages = append(stages, stage{budget.Total * 7 / 8, layout, false}, stage{budget.Total * 7 / 8, layout, true})
	}
	for _, s := range stages {
		if err := in.run(ctx, s, slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return !s.wantedBy(t) }), budget); err != nil {
			return nil, err
		}
	}
	evidence := map[*plan.Case]*plan.Evidence{}
	for _, t := range trials {
		if err := in.findNativeSites(ctx, t); err != nil {
			return nil, err
		}
		if evidence[t.Case] = (&plan.Evidence{Spent: t.spent, Wants: t.wants, Failure: t.failure}); t.failure == "" {
			evidence[t.Case].Readings = t.readings(in.Snapshot)
		}
		for _, r := range t.rounds {
			if why := r.reports[plan.Head].Native.Unavailable; why != "" {
				in.Log.Warn("there are no rows of native memory: %s", why)
			}
		}
	}
	return evidence, nil
}

// A stage gives some trials one round: of the heap, or else of native memory. The harness measures both in the first kind.
type stage struct {
	until  time.Duration
	layout int
	heap   bool
}

func (s stage) wantedBy(t *trial) bool {
	switch {
	case t.failure != "" || !s.heap && t.harness:
		return false
	case s.layout == 0:
		return true
	case !t.Comparable():
		return false
	case t.harness:
		return t.unsettled(rule.MemoryPassUnits()...)
	case s.heap:
		return t.unsettled(rule.Peak, rule.LeakedBytes, rule.LeakedGoroutines, rule.LeakedFiles)
	}
	return t.unsettled(rule.PeakNative, rule.LeakedNative)
}

func (in *Instrument) run(ctx context.Context, s stage, trials []*trial, budget *plan.Budget) error {
	for i, t := range trials {
		// One slow benchmark must not starve the rest.
		limit := s.until - budget.Spent
		if limit = min(limit, 4*limit/time.Duration(len(trials)-i)); limit <= t.firstCost() {
			continue
		}
		if s.heap && s.layout == 0 {
			in.Log.Step("memory of %s (%d of %d)", t.Name(), i+1, len(trials))
		} else {
			in.Log.Tick("memory of %s, again", t.Name())
		}
		err := in.Builder.Link(ctx, t.Package, s.layout)
		if err != nil {
			return err
		}
		limited, cancel := context.WithTimeout(ctx, limit)
		cost := budget.Spend(func() { err = in.measureRound(limited, t, s, limit) })
		late := limited.Err() != nil
		if cancel(); err != nil && (!late || ctx.Err() != nil) {
			return err
		}
		if t.spent += cost; err != nil {
			t.wants = 8 * cost
		}
	}
	return nil
}

// firstCost is the least that an operation on each side can cost.
func (t *trial) firstCost() (cost time.Duration) {
	for _, first := range t.First {
		if first != nil {
			cost += first.Timed
		}
	}
	return cost
}
