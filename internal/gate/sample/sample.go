// Package sample spends a budget on pairs, until each row has its verdict.
//
// It samples in waves: each benchmark with an open row gets one pair, in the next link layout.
// Package decide then looks at the rows, and says whether the next pair of each is a short
// one, the long one that checks the steady state, or a fresh long one that confirms a suspect.
//
// The meters below it take the pairs: timing, counts and memory.
package sample

import (
	"context"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/decide"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// Sampler holds what one meter's sampling needs.
type Sampler struct {
	Meter   Meter
	Suite   *bench.Suite
	Builder plan.Builder
	Log     *plan.Log
	Budget  *plan.Budget
	// Alpha is the chance of a false alarm in any of its rows.
	Alpha float64
	Rule  func(c *plan.Case, unit string) rule.Rule
	// Exhaustive spends the whole budget evenly, to learn what it can show.
	Exhaustive bool
	// Overtime, if set, is how long all of it may take, linking too, when rows have not ruled out their slowdown within the budget.
	Overtime time.Duration
	// Precise says that rows have a precision to reach. They get more layouts, and overtime also when the gate has failed.
	Precise bool
	// Singles is how often a new benchmark is measured, if more than once.
	Singles int
}

// run is one call of Sample.
type run struct {
	*Sampler
	Traits
	test     *decide.Test
	subjects []*subject
	lengths  lengths
	layouts  layouts
	began    time.Duration // on the clock
	refunded time.Duration

	late      bool          // in overtime
	lateSince time.Duration // what was spent before that
	cutShort  bool          // by the end of the overtime or of the whole run
}

// Sample returns evidence for each benchmark that the meter has units for.
func (s *Sampler) Sample(ctx context.Context, benchmarks []*bench.Benchmark) (map[*plan.Case]*plan.Evidence, error) {
	r := &run{Sampler: s, Traits: s.Meter.Traits(), began: s.Budget.Clock.Now()}
	r.test = &decide.Test{Design: r.Design, Alpha: s.Alpha, Exhaustive: s.Exhaustive}
	for _, b := range benchmarks {
		if units := s.Meter.Units(b); len(units) > 0 {
			r.subjects = append(r.subjects, &subject{Benchmark: b, units: units, singles: max(s.Singles, 1)})
		}
	}
	r.lengths = lengthsFor(s.Budget.Left(), len(r.subjects), s.Suite.Timeout)
	r.layouts = layouts{allowed: s.Budget.Total / 4, linked: map[*plan.Package]int{}}
	err := r.waves(ctx)
	if err == nil {
		err = r.overtime(ctx)
	}
	if err := plan.UnlessLate(ctx, err); err != nil {
		return nil, err
	}
	r.cutShort = plan.IsLate(ctx) || r.Overtime > 0 && (r.Precise || !r.fails())
	r.test.Close()
	r.report()
	return r.evidence(ctx)
}

func (r *run) waves(ctx context.Context) error {
	for wave := r.nextWave(); len(wave) > 0; wave = r.nextWave() {
		if err := r.take(ctx, wave); err != nil {
			return err
		}
		r.test.Look()
	}
	return nil
}

// take goes through a wave in its order, for as long as the budget lasts.
func (r *run) take(ctx context.Context, wave []order) error {
	for len(wave) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.report()
		var batch []order
		if batch, wave = r.nextBatch(wave); len(batch) == 0 {
			continue
		}
		layout, err := r.link(ctx, batch[0].subject)
		if err != nil {
			return err
		}
		if err := r.measure(ctx, batch, layout); err != nil {
			return err
		}
	}
	return nil
}

// refundedTimeouts is what runs with trouble may take beside the budget: a hang, and the run that confirms it.
const refundedTimeouts = 3

func (r *run) measure(ctx context.Context, batch []order, layout int) (err error) {
	var requests []Request
	var price time.Duration
	for _, o := range batch {
		requests, price = append(requests, o.Request), price+o.price
	}
	var pairs []Pair
	retried, limit := r.Suite.Retried(), r.limit(batch)
	cost := r.Budget.Spend(func() { pairs, err = r.Meter.Measure(ctx, requests, layout, limit) })
	if err != nil {
		return err
	}
	retried = min(r.Suite.Retried()-retried, cost)
	refund := min(retried, refundedTimeouts*r.Suite.Timeout-r.refunded)
	r.Budget.Spent, r.refunded = r.Budget.Spent-refund, r.refunded+refund
	for i, o := range batch {
		o.spent += plan.Seconds((cost - retried).Seconds() * o.price.Seconds() / price.Seconds())
		r.add(o, layout, pairs[i])
	}
	return nil
}

// limit keeps one slow batch from starving the rest: it gets four times its share of what is left, but never all, which its suspects will need.
func (r *run) limit(batch []order) time.Duration {
	left := r.Budget.Left()
	return min(left*3/4, plan.Seconds(4*left.Seconds()*float64(len(batch))/float64(max(r.open(), 1))))
}

func (r *run) open() int {
	return len(slices.DeleteFunc(slices.Clone(r.subjects), func(s *subject) bool { return !r.wanted(s) }))
}

func (r *run) report() {
	if len(r.subjects) > 0 {
		r.Log.Report(plan.Progress{Settled: len(r.subjects) - r.open(), Total: len(r.subjects), Spent: r.Budget.Spent, Budget: r.Budget.Total, Overtime: r.late})
	}
}
