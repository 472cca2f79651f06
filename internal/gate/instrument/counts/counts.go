// Package counts is the instrument for instructions an operation.
//
// Counts do not depend on the machine's load or on the link layout, so processes
// run on all cores, without turns. The first one of a batch finds how many
// iterations to count (size.go), and all others repeat that. Each process is one
// sample, since map seeds and the order of goroutines differ from one to the next.
package counts

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// batchSize is how many benchmarks share a process, which takes valgrind over a second to start.
// More would lose more when the budget ends.
const batchSize = 8

const (
	leastTime = time.Minute
	timeEach  = 4 * time.Second
)

// callgrindRuns is about how many plain runs of one iteration take as long as counting it twice a side.
const callgrindRuns = 400

// Instrument implements plan.Instrument.
type Instrument struct {
	plan.Request
	Counter string
	Workers plan.Workers
	Log     *plan.Log
	// Repeats, if set, counts only the head, that often, and has no budget.
	Repeats int
}

// run is one call of Measure.
type run struct {
	*Instrument
	cores   chan struct{}
	symbols symbols
}

// batch is benchmarks of one package that are counted in the same processes.
type batch struct {
	trials []*trial
	// These two are set for a benchmark that does not run without.
	siblings, allCores bool
}

// Measure takes none of the budget from other instruments, and a tenth of their error rate, which is all that counts need.
// It may take as long as the budget or leastTime, and timeEach more for each benchmark.
func (in *Instrument) Measure(ctx context.Context, cases []*plan.Case, allowed plan.Allowance) (map[*plan.Case]*plan.Evidence, error) {
	r := &run{Instrument: in, cores: make(chan struct{}, runtime.GOMAXPROCS(0)), symbols: symbols{workers: in.Workers}}
	var trials []*trial
	for _, c := range cases {
		if (c.Added() || c.Reached() && c.Comparable()) && !c.Reports(rule.Instructions) {
			trials = append(trials, &trial{Case: c, rule: allowed.Rule(c, rule.Instructions), headOnly: c.Added() || in.Repeats > 0, repeats: in.Repeats})
		}
	}
	// The cheap ones go first, so that a slow one cannot take the budget from many.
	slices.SortStableFunc(trials, func(a, b *trial) int {
		return cmp.Or(cmp.Compare(a.Reach, b.Reach), cmp.Compare(a.dearness(), b.dearness()))
	})
	length := max(allowed.Budget.Total, leastTime)
	for _, t := range trials {
		t.alpha = allowed.Alpha / 10 / float64(len(trials))
		if needs := callgrindRuns * t.First[plan.Head].Wall; in.Counter == plan.Callgrind && in.Repeats == 0 && needs > length {
			t.tooSlow, t.wants = true, needs
		}
	}

	limited := ctx
	if in.Repeats == 0 {
		var cancel func()
		limited, cancel = withTimeout(ctx, allowed.Budget.Clock, length+timeEach*time.Duration(len(trials)))
		defer cancel()
	}
	// Each benchmark gets what it takes to show a change, before a noisy one gets more.
	batches := makeBatches(trials)
	for _, most := range []int{max(confirmingRepeats, in.Repeats), mostRepeats} {
		var err error
		if batches, err = r.settleAll(limited, batches, most); err != nil && (ctx.Err() != nil || limited.Err() == nil) {
			return nil, err
		}
	}
	evidence := map[*plan.Case]*plan.Evidence{}
	for _, t := range trials {
		evidence[t.Case] = t.evidence(r.symbols.of(t.Package))
	}
	return evidence, nil
}

// withTimeout goes by the gate's clock, which stands still while the gate is suspended.
func withTimeout(ctx context.Context, clock plan.Clock, length time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	end := clock.Now() + length
	go func() {
		defer cancel()
		for ctx.Err() == nil && clock.Now() < end {
			time.Sleep(50 * time.Millisecond)
		}
	}()
	return ctx, cancel
}

func makeBatches(trials []*trial) (batches []*batch) {
	for i, t := range trials {
		if before := trials[max(i-1, 0)]; i == 0 || len(batches[len(batches)-1].trials) == batchSize || t.Package != before.Package || t.headOnly != before.headOnly ||
			t.dearness() > 0 {
			batches = append(batches, &batch{})
		}
		last := batches[len(batches)-1]
		last.trials = append(last.trials, t)
	}
	return batches
}

// settleAll returns the batches, with those that it had to split off.
func (r *run) settleAll(ctx context.Context, batches []*batch, most int) (all []*batch, err error) {
	for len(batches) > 0 && err == nil {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(cap(r.cores))
		var done atomic.Int64
		for _, b := range batches {
			group.Go(func() error {
				defer func() { r.Log.Tick("counting instructions (%d of %d)", done.Add(1), len(batches)) }()
				return r.settle(ctx, b, most)
			})
		}
		err, all = group.Wait(), append(all, batches...)
		var again []*batch
		for _, b := range batches {
			again = append(again, b.splitOffTroubled()...)
		}
		batches = again
	}
	return all, err
}

// splitOffTroubled gives each benchmark that gave no count a batch of its own, with more of what go test gives it.
func (b *batch) splitOffTroubled() (alone []*batch) {
	b.trials = slices.DeleteFunc(b.trials, func(t *trial) bool {
		if t.trouble == "" {
			return false
		}
		if again := (&batch{trials: []*trial{t}, siblings: true, allCores: b.siblings}); !b.allCores && !t.timedOut {
			alone = append(alone, again)
			t.restart()
		}
		return true
	})
	return alone
}

// settle takes samples from one look to the next, until no benchmark of the batch needs more.
func (r *run) settle(ctx context.Context, b *batch, most int) error {
	for {
		open := slices.DeleteFunc(slices.Clone(b.trials), func(t *trial) bool { return t.wanted() == 0 || t.wanted() > most })
		if len(open) == 0 {
			return nil
		}
		group, ctx := errgroup.WithContext(ctx)
		var samples [][]*trial
		var sides []int
		for _, side := range []int{plan.Head, plan.Base} {
			for i := range mostRepeats + r.Repeats {
				if lacking := slices.DeleteFunc(slices.Clone(open), func(t *trial) bool { return t.lacks(side) <= i }); len(lacking) > 0 {
					samples, sides = append(samples, lacking), append(sides, side)
				}
			}
		}
		for i := range samples {
			group.Go(func() error { return r.sample(ctx, b, samples[i], sides[i]) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, t := range open {
			t.look()
		}
	}
}
