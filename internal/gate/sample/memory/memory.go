// Package memory holds the meters for the peak of live memory, and for leaks.
//
// Each side is measured in a fresh process, by package memprobe. The figures
// barely vary, so one pair settles a benchmark in which nothing has changed.
package memory

import (
	"context"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/sample"
	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/decide"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

const (
	// mostPairs leaves room for those that a busy machine spoils.
	mostPairs = 9
	// fewestLeakOps is about how many operations the cheapest search for leaks runs.
	fewestLeakOps = 64
	// leastPeakFloor covers what the runtime and package testing hold on some runs and not on others.
	leastPeakFloor = 32 << 10
)

// Meters holds what its three meters share. They are to run in the order of their methods.
type Meters struct {
	Suite    *bench.Suite
	Snapshot *plan.Snapshot

	trials map[*bench.Benchmark]*trial
}

// Leftovers counts the goroutines and files that a few iterations leave behind. That needs
// no sampler of the heap and little time, so a busy machine cannot hide them.
func (m *Meters) Leftovers() sample.Meter { return leftovers{m} }

// Heap measures Go's own memory, and all that package benchmarks measures by itself.
func (m *Meters) Heap() sample.Meter {
	return meter{m, []string{worker.MeasurePeak, worker.MeasureLeaks}}
}

// Native measures the memory outside Go's heap.
func (m *Meters) Native() sample.Meter {
	return meter{m, []string{worker.MeasureNativePeak, worker.MeasureNativeLeak}}
}

// trial is what the meters have found about one benchmark.
type trial struct {
	*bench.Benchmark
	harness bool // package benchmarks measures it, without its setup
	ops     int  // of each search for leaks in a plain benchmark

	rounds []round

	// These three are those of the meter of leftovers.
	counted int
	left    map[string][2]memprobe.Leak
	settled []string // the units that have regressed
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

// figure returns one side's, or false if this system has none.
func (r round) figure(side int, unit string) (memprobe.Figure, bool) {
	figures := r.reports[side].Figures()
	if i := slices.IndexFunc(figures, func(f memprobe.Figure) bool { return f.Unit == unit }); i >= 0 && r.measures(unit) {
		return figures[i], true
	}
	return memprobe.Figure{}, false
}

func (m *Meters) trial(b *bench.Benchmark) *trial {
	if m.trials == nil {
		m.trials = map[*bench.Benchmark]*trial{}
	}
	if m.trials[b] == nil {
		m.trials[b] = &trial{Benchmark: b}
	}
	return m.trials[b]
}

// traits takes the figures to be free of noise until they show some. A change must show again in the processes of two other layouts.
var traits = sample.Traits{Design: decide.Design{Screening: 1, Confirming: 2, Prior: stats.Spread{Freedom: 4}}, Layouts: true, Batch: 1}

// meter is that of a pass for a peak, and one for leaks.
type meter struct {
	*Meters
	passes []string
}

func (m meter) isHeap() bool { return m.passes[0] == worker.MeasurePeak }

func (meter) Traits() sample.Traits { return traits }

func (m meter) Units(b *bench.Benchmark) []string {
	t := m.trial(b)
	if t.harness && !m.isHeap() {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(unitsOf[m.passes[0]], unitsOf[m.passes[1]]), t.hasElsewhere)
}

// hasElsewhere reports whether the benchmark reports the unit by itself, or it has its verdict already.
func (t *trial) hasElsewhere(unit string) bool {
	return slices.Contains(t.settled, unit) || slices.Contains(t.First[plan.Head].Units, unit)
}

// Price is the least that an operation on each side can cost.
func (*Meters) Price(r sample.Request) (cost time.Duration) {
	for _, side := range r.Sides() {
		cost += r.First[side].Timed
	}
	return cost
}

func (m meter) Measure(ctx context.Context, requests []sample.Request, layout int, limit time.Duration) ([]sample.Pair, error) {
	r, t := requests[0], m.trial(requests[0].Benchmark)
	m.Suite.Log.Tick("memory of %s", t.Name())
	passes := slices.DeleteFunc(slices.Clone(m.passes), func(pass string) bool {
		if r.Open == nil {
			return pass == m.passes[1] && fewestLeakOps*m.Price(r) > limit
		}
		return !slices.ContainsFunc(unitsOf[pass], func(unit string) bool { return slices.Contains(r.Open, unit) })
	})
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	found, failure, err := m.measureRound(limited, t, passes, layout, limit)
	switch {
	case err != nil && limited.Err() != nil && ctx.Err() == nil:
		return []sample.Pair{{Last: true}}, nil
	case err != nil || failure != "":
		return []sample.Pair{{Failure: failure}}, err
	}
	t.rounds = append(t.rounds, found)
	figures, spoilt := t.figuresOf(found)
	last := len(t.measuring(unitsOf[m.passes[0]][0])) >= mostPairs || len(t.measuring(unitsOf[m.passes[1]][0])) >= mostPairs
	return []sample.Pair{{Figures: figures, Rough: spoilt && !last, Last: last}}, nil
}

// figuresOf reports whether a search for leaks was interrupted on the side that leaks less. It may have missed one, which must not decide the verdict.
func (t *trial) figuresOf(r round) (figures []sample.Figure, spoilt bool) {
	for _, unit := range rule.MemoryPassUnits() {
		base, _ := r.figure(plan.Base, unit)
		head, ok := r.figure(plan.Head, unit)
		if !ok || t.hasElsewhere(unit) {
			continue
		}
		f, lower := sample.Figure{Unit: unit, Pair: stats.Pair{Base: base.Value, Head: head.Value, Iterations: 1}}, plan.Head
		if head.Value > base.Value && !t.Added() {
			lower = plan.Base
		}
		switch {
		case unit == rule.Peak:
			f.Floor = float64(max(r.reports[plan.Base].Peak.Resolution, r.reports[plan.Head].Peak.Resolution, leastPeakFloor))
		case unit == rule.PeakNative || unit == rule.LeakedNative:
			f.Floor = base.Value / 4 // a sampled peak reads low by chance, and an allocator grows in steps
		case r.reports[lower].Leaks.Interrupted:
			spoilt = true
			continue
		}
		figures = append(figures, f)
	}
	return figures, spoilt
}

// measuring returns the rounds that measured a unit.
func (t *trial) measuring(unit string) []round {
	return slices.DeleteFunc(slices.Clone(t.rounds), func(r round) bool { return !r.measures(unit) })
}

func (m meter) Describe(ctx context.Context, b *bench.Benchmark, e *plan.Evidence) error {
	t := m.trial(b)
	for _, r := range t.rounds {
		if why := r.reports[plan.Head].Native.Unavailable; why != "" {
			m.Suite.Log.Warn("there are no rows of native memory: %s", why)
		}
	}
	e.Readings = slices.DeleteFunc(e.Readings, func(r plan.Reading) bool {
		rounds := t.measuring(r.Unit)
		return len(rounds) > 0 && !slices.ContainsFunc(rounds, func(one round) bool { _, ok := one.figure(plan.Head, r.Unit); return ok })
	})
	for i := range e.Readings {
		r, rounds := &e.Readings[i], len(t.measuring(e.Readings[i].Unit))
		r.Groups, r.Heap, r.Exact = nil, t.heap(r.Unit), r.Estimate.N > 0 && r.Verdict != rule.Inconclusive
		switch {
		case r.Verdict == rule.Regressed:
			sites, err := m.sitesOf(ctx, t, r.Unit)
			if err != nil {
				return err
			}
			r.Note = t.describeSites(m.Snapshot, r.Unit, sites)
		case r.Verdict != rule.Inconclusive:
		case rounds == 0:
			r.Note = "there was no time to measure its memory" + plan.MoreBudget
		case r.Estimate.N == 0:
			r.Note = "the machine was too busy to watch a whole run for leaks"
		case rounds >= mostPairs:
			r.Note = "its memory differs from one process to the next: make the benchmark deterministic"
		}
	}
	return nil
}
