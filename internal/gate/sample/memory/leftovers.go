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
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// leftovers is the meter of goroutines and files that outlive a benchmark. It keeps only regressions, and leaves the rest to the longer runs of the heap's meter.
type leftovers struct{ *Meters }

func (leftovers) Traits() sample.Traits {
	return sample.Traits{Design: traits.Design, Batch: 1}
}

func (m leftovers) Units(b *bench.Benchmark) []string {
	const dearest = 2 * time.Second
	if first := b.First[plan.Head]; b.Added() || 3*(first.Wall+first.Lead)+2*memprobe.CountedOps*first.Timed > dearest {
		return nil
	}
	return slices.DeleteFunc([]string{rule.LeakedGoroutines, rule.LeakedFiles}, m.trial(b).hasElsewhere)
}

func (m leftovers) Measure(ctx context.Context, requests []sample.Request, _ int, _ time.Duration) ([]sample.Pair, error) {
	t := m.trial(requests[0].Benchmark)
	m.Suite.Log.Tick("counting what %s leaves behind", t.Name())
	reports, failure, err := m.probe(ctx, t, 0, 0, worker.MeasureLeftovers)
	if err != nil || failure != "" || len(reports[plan.Base]) != 1 || len(reports[plan.Head]) != 1 {
		return []sample.Pair{{Last: true}}, err // the heap's meter finds a failure again, and says so
	}
	var pair sample.Pair
	base, head := reports[plan.Base][0].Leaks, reports[plan.Head][0].Leaks
	t.left = map[string][2]memprobe.Leak{rule.LeakedGoroutines: {base.Goroutines, head.Goroutines}, rule.LeakedFiles: {base.Files, head.Files}}
	for _, unit := range m.Units(t.Benchmark) {
		// Less than one in two iterations is left to the longer runs.
		leaks := t.left[unit]
		pair.Figures = append(pair.Figures, sample.Figure{Unit: unit, Pair: stats.Pair{Base: leaks[plan.Base].PerOp, Head: leaks[plan.Head].PerOp, Iterations: 1}, Floor: 0.5})
	}
	t.counted++
	pair.Last = t.counted == mostPairs
	return []sample.Pair{pair}, nil
}

func (m leftovers) Describe(_ context.Context, b *bench.Benchmark, e *plan.Evidence) error {
	t := m.trial(b)
	e.Wants, e.Readings = 0, slices.DeleteFunc(e.Readings, func(r plan.Reading) bool { return r.Verdict != rule.Regressed })
	for i := range e.Readings {
		r := &e.Readings[i]
		r.Groups, r.Exact, r.Note = nil, true, t.describeSites(m.Snapshot, r.Unit, t.left[r.Unit][plan.Head].Sites)
		t.settled = append(t.settled, r.Unit)
	}
	return nil
}
