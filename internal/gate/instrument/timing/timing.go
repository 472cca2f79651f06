// Package timing is the instrument for all that a benchmark prints: its time, its allocations and its own metrics.
//
// Each benchmark is a series of pairs. The first pairs size a sample, and screen
// it. Then pick chooses each round: some benchmarks of one top-level function,
// run in a fresh pair of processes of one link layout. Package sequential says
// what a series still needs, and when it has a verdict.
package timing

import (
	"context"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/sequential"
)

// Instrument implements plan.Instrument.
type Instrument struct {
	Workers plan.Workers
	Builder plan.Builder
	Log     *plan.Log
	Bench   string // siblings run only if this selects them, as under go test
	Timeout time.Duration
	// Exhaustive spends the whole budget evenly, to learn what it can show.
	Exhaustive bool
}

// run is one call of Measure.
type run struct {
	*Instrument
	budget  *plan.Budget
	series  []*series
	layouts map[*plan.Package]*layouts
}

// Measure implements plan.Instrument.
func (in *Instrument) Measure(ctx context.Context, cases []*plan.Case, allowed plan.Allowance) (map[*plan.Case]*plan.Evidence, error) {
	r := &run{Instrument: in, budget: allowed.Budget}
	r.series = newSeries(cases, allowed, in.Timeout, in.Exhaustive)
	r.layouts = shareLinking(r.series, allowed.Budget.Total/2)
	evidence := map[*plan.Case]*plan.Evidence{}
	if err := r.spotSample(ctx, cases, allowed, evidence); err != nil {
		return nil, err
	}
	for len(r.series) > 0 {
		r.report()
		batch := pick(r.series, r.budget.Left(), r.budget.Total)
		if batch == nil {
			break
		}
		if err := r.round(ctx, batch); err != nil {
			return nil, err
		}
	}
	var shortened []*series
	for _, s := range r.series {
		s.trial.Close()
		if evidence[s.Case] = s.evidence(in.Log); s.Reach == plan.Timed && s.trial.Rounds(sequential.Long) > 0 && s.trial.Rounds(sequential.Full) == 0 {
			shortened = append(shortened, s)
		}
	}
	if len(shortened) > 0 && !in.Exhaustive {
		in.Log.Warn("the longest runs of %d benchmarks took about %v, where go test takes over a second, so a cost that comes later was not seen; a larger --budget pays for full runs",
			len(shortened), shortened[0].lengths[sequential.Long].Round(10*time.Millisecond))
	}
	return evidence, nil
}

func (r *run) report() {
	open := 0
	for _, s := range r.series {
		if s.need.Open && s.failure == "" && !s.cleared() {
			open++
		}
	}
	r.Log.Report(plan.Progress{Settled: len(r.series) - open, Total: len(r.series), Spent: r.budget.Spent, Budget: r.budget.Total})
}

// newSeries returns one for each case that is to be compared, with its part of the budget and of the error rate.
func newSeries(cases []*plan.Case, allowed plan.Allowance, timeout time.Duration, exhaustive bool) (all []*series) {
	// Counts are many and nearly free of noise, so they need only a small part of the error rate.
	// So do rows that are only screened, unless they show something.
	const lesserWeight = 0.1
	functions := groupByFunction(cases)
	var weights, shares float64
	for _, c := range cases {
		if !c.Reached() || !c.Comparable() {
			continue
		}
		s := &series{Case: c, function: functions[c], exhaustive: exhaustive, rule: allowed.Rule, lost: map[string][2]int{}}
		s.trial.NoEarlyLooks = exhaustive
		for _, unit := range c.First[plan.Head].Units {
			if !slices.Contains(c.First[plan.Base].Units, unit) {
				continue
			}
			row := &sequential.Row{Unit: unit, Rule: allowed.Rule(c, unit), Alpha: 1}
			if row.Rule.Memory || !row.Rule.Gated {
				row.Alpha = lesserWeight / 2
			}
			if c.Reach == plan.Setup {
				row.Alpha *= lesserWeight
			}
			if s.trial.Rows = append(s.trial.Rows, row); row.Rule.Gated {
				weights += row.Alpha
			}
		}
		if all, shares = append(all, s), shares+lesserWeight; c.Reach == plan.Timed {
			shares += 1 - lesserWeight
		}
	}
	for _, s := range all {
		for _, row := range s.trial.Rows {
			row.Alpha *= allowed.Alpha / max(weights, row.Alpha)
		}
		s.begin(plan.Seconds(allowed.Budget.Left().Seconds()/max(shares, 1)), timeout)
	}
	return all
}
