// Package counts is the meter for instructions an operation.
//
// Counts do not depend on the machine's load or on the link layout, so processes
// run on all cores, without turns. The first pair of a benchmark finds how many
// iterations to count (size.go), and all others repeat that. Each process is one
// sample, since map seeds and the order of goroutines differ from one to the next.
package counts

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/sample"
	"github.com/tensorbench/tensorbench/internal/verdict/decide"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

const (
	// processSize is how many benchmarks share a process, which takes valgrind over a second to start.
	processSize = 8
	// callgrindRuns is about how many plain runs of one iteration take as long as counting it on both sides.
	callgrindRuns = 200
	// mostPairs is where more tell nothing new of a count that varies.
	mostPairs = 20
	// leastSpread is the standard deviation, as a share, that counts are taken to have when they agree better than that.
	leastSpread = 1e-4
)

// Budget returns the time that counting may take, beside the sampling of time.
func Budget(ofTiming time.Duration, benchmarks int) time.Duration {
	return max(ofTiming, time.Minute) + 4*time.Second*time.Duration(benchmarks)
}

// Meter implements sample.Meter.
type Meter struct {
	Suite   *bench.Suite
	Counter string

	mu      sync.Mutex
	tallies map[*bench.Benchmark]*tally
	symbols symbols
}

// tally is the counts of one benchmark.
type tally struct {
	iterations int           // of each sample; 0 until a process has found them
	sums       [2]plan.Count // of all samples
	samples    []stats.Pair
	note       string // why it has no row that counts
	idle       bool   // its count does not grow with b.N
}

func (m *Meter) tally(b *bench.Benchmark) *tally {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tallies == nil {
		m.tallies, m.symbols.workers = map[*bench.Benchmark]*tally{}, m.Suite.Workers
	}
	if m.tallies[b] == nil {
		m.tallies[b] = &tally{}
	}
	return m.tallies[b]
}

// Traits implements sample.Meter. A map's seed can give a count two levels, and fewer pairs would too often have one level on each side.
func (*Meter) Traits() sample.Traits {
	design := decide.Design{Screening: 2, Confirming: 3, Prior: stats.Spread{Variance: leastSpread * leastSpread, Freedom: 1}}
	return sample.Traits{Design: design, Batch: processSize * max(runtime.GOMAXPROCS(0)/2, 1)}
}

// Units implements sample.Meter.
func (*Meter) Units(b *bench.Benchmark) []string {
	if b.Reports(rule.Instructions) {
		return nil
	}
	return []string{rule.Instructions}
}

// Price implements sample.Meter.
func (m *Meter) Price(r sample.Request) time.Duration {
	const least = 100 * time.Millisecond
	if m.Counter != plan.Callgrind {
		return least + 8*r.First[plan.Head].Wall
	}
	return least + callgrindRuns*r.First[plan.Head].Wall
}

// Measure implements sample.Meter. Counting is slow by itself, so it is the timeout that ends a run.
func (m *Meter) Measure(ctx context.Context, requests []sample.Request, _ int, _ time.Duration) ([]sample.Pair, error) {
	pairs := make([]sample.Pair, len(requests))
	group, ctx := errgroup.WithContext(ctx)
	for from := 0; from < len(requests); from += processSize {
		to := min(from+processSize, len(requests))
		group.Go(func() error { return m.measure(ctx, requests[from:to], pairs[from:to]) })
	}
	return pairs, group.Wait()
}

func (m *Meter) measure(ctx context.Context, requests []sample.Request, pairs []sample.Pair) error {
	var batch []*bench.Benchmark
	for _, r := range requests {
		batch = append(batch, r.Benchmark)
	}
	ladders := [2]map[*bench.Benchmark]*ladder{{}, {}}
	runs, err := m.Suite.Run(ctx, batch, bench.Way{Once: true}, func(ctx context.Context, batch []*bench.Benchmark, way bench.Way, sides []int) (outcomes [2]*plan.Outcome, _ error) {
		group, ctx := errgroup.WithContext(ctx)
		if way.Alone {
			group.SetLimit(1)
		}
		for _, side := range sides {
			group.Go(func() (err error) {
				outcomes[side], err = m.climb(ctx, batch, way, side, ladders[side])
				return err
			})
		}
		err := group.Wait()
		return outcomes, err
	})
	for i := 0; i < len(batch) && err == nil; i++ {
		b := batch[i]
		pairs[i] = m.read(b, runs[b], [2]*ladder{ladders[plan.Base][b], ladders[plan.Head][b]})
	}
	return err
}

// read takes the instructions of all iterations but one.
func (m *Meter) read(b *bench.Benchmark, run *bench.Run, ladders [2]*ladder) sample.Pair {
	t := m.tally(b)
	if run == nil {
		return sample.Pair{Rough: true}
	}
	if f := run.Failure; f != nil {
		t.note = fmt.Sprintf("it could not be counted in %s: %s", b.Package.Targets[f.Side].Tree.Name, plan.FirstLines(f.Message, 4))
		return sample.Pair{Last: true}
	}
	t.iterations = ladders[plan.Head].last.Iterations
	if base := ladders[plan.Base]; !b.Added() && base.last.Iterations != t.iterations {
		return sample.Pair{Rough: true} // the cost of an iteration may depend on their number
	}
	var each [2]float64
	for _, side := range b.Sides() {
		count := m.symbols.of(b.Package)[side].difference(ladders[side].last.Count, ladders[side].one.Count)
		t.sums[side].Add(count)
		each[side] = max(float64(count.Total)/float64(t.iterations-1), 0)
	}
	if t.idle = !b.Added() && len(t.samples) == 0 && max(each[plan.Base], each[plan.Head]) < 1; t.idle {
		t.note = "its count does not grow with b.N"
		return sample.Pair{Last: true}
	}
	pair := stats.Pair{Base: each[plan.Base], Head: each[plan.Head], Iterations: float64(t.iterations)}
	t.samples = append(t.samples, pair)
	return sample.Pair{Figures: []sample.Figure{{Unit: rule.Instructions, Pair: pair}}, Last: len(t.samples) == mostPairs && !b.Added()}
}

// Describe implements sample.Meter.
func (m *Meter) Describe(_ context.Context, b *bench.Benchmark, e *plan.Evidence) error {
	t := m.tally(b)
	if len(e.Readings) == 0 {
		e.Readings = []plan.Reading{{}}
		e.Readings[0].Unit, e.Readings[0].Added = rule.Instructions, true
	}
	r := &e.Readings[0]
	if r.Exact = r.Verdict != rule.Inconclusive && r.Estimate.N > 0; !b.Added() {
		r.Groups = nil
	}
	switch {
	case t.note != "":
		r.Note, r.Rule.Gated = t.note, r.Rule.Gated && !t.idle
	case r.Verdict == rule.Inconclusive && len(t.samples) == mostPairs:
		lowest, highest := t.extremes()
		r.Note = fmt.Sprintf("its count varies from %.4g to %.4g between processes, as map seeds and goroutines make it do: give %s a threshold of its own in the policy", lowest, highest, rule.Instructions)
	case r.Verdict == rule.Regressed && t.sums[plan.Head].Costs != nil:
		e.Iterations = len(t.samples) * (t.iterations - 1)
		for side, table := range m.symbols.of(b.Package) {
			e.Profiles[side] = table.profile(t.sums[side])
		}
	}
	return nil
}

func (t *tally) extremes() (lowest, highest float64) {
	lowest = t.samples[0].Base
	for _, p := range t.samples {
		lowest, highest = min(lowest, p.Base, p.Head), max(highest, p.Base, p.Head)
	}
	return lowest, highest
}
