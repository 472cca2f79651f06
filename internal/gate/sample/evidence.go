package sample

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict"
	"github.com/tensorbench/tensorbench/internal/verdict/decide"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// usualPairs is about how many pairs a verdict takes.
const usualPairs = 12

func (r *run) evidence(ctx context.Context) (map[*plan.Case]*plan.Evidence, error) {
	all := map[*plan.Case]*plan.Evidence{}
	for _, s := range r.subjects {
		e := &plan.Evidence{Failure: s.failure, Spent: s.spent}
		if s.Added() {
			e.Readings = r.singles(s)
		} else {
			e.Readings = r.readings(s)
		}
		if slices.ContainsFunc(e.Readings, func(reading plan.Reading) bool { return reading.Rule.Gated && reading.Verdict == rule.Inconclusive }) {
			e.Wants = 4*s.spent + usualPairs*r.shortPrice(s)
		}
		if err := plan.UnlessLate(ctx, r.Meter.Describe(ctx, s.Benchmark, e)); err != nil {
			return nil, err
		}
		all[s.Case] = e
	}
	return all, nil
}

func (r *run) shortPrice(s *subject) time.Duration {
	return r.Meter.Price(Request{Benchmark: s.Benchmark, Length: r.lengths.short})
}

// readings has one for each row, and for each unit that the meter expected and never had a figure of.
func (r *run) readings(s *subject) (readings []plan.Reading) {
	for _, row := range s.rows {
		result := row.Result()
		e := verdict.Evidence{Unit: row.Unit, Rule: row.Rule, Verdict: result.Verdict, Estimate: result.Estimate}
		switch {
		case !row.Rule.Gated:
		case result.Verdict == rule.Inconclusive:
			e.Note, e.Estimate, e.Unbounded = r.whyOpen(s, row), meaningful(e.Estimate), result.Unchecked
		case result.Overruled:
			e.Note = "runs of a few milliseconds show something else: look for a cache, a warm-up or a periodic cost"
		}
		exact := result.Verdict != rule.Inconclusive && row.Rule.Memory && e.Estimate.Lo == e.Estimate.Hi
		readings = append(readings, plan.Reading{Evidence: e, Groups: result.Groups, Exact: exact})
	}
	for _, unit := range s.units {
		if s.row(unit) == nil {
			e := verdict.Evidence{Unit: unit, Rule: r.Rule(s.Case, unit), Verdict: rule.Inconclusive}
			if e.Rule.Gated {
				e.Note = r.whyOpen(s, nil)
			}
			readings = append(readings, plan.Reading{Evidence: e})
		}
	}
	return readings
}

// meaningful drops an interval that is too wide to tell anything.
func meaningful(e stats.Estimate) stats.Estimate {
	if e.Hi-e.Lo > 100*max(math.Abs(e.Base), math.Abs(e.Head)) {
		e.Lo, e.Hi = math.Inf(-1), math.Inf(1)
	}
	return e
}

func (r *run) whyOpen(s *subject, row *decide.Row) string {
	few := row == nil || !row.Result().Estimate.Bounded()
	proven := !few && !row.Result().Unchecked && row.Rule.Proves(row.Result().Estimate)
	switch pair := r.shortPrice(s); {
	case r.cutShort && !proven && !s.ended && (few || row.Result().Unchecked):
		return "the run's time was over before it had its samples" + plan.MoreTime
	case r.cutShort && !proven && !s.ended:
		return "it was still too noisy when the run's time was over" + plan.MoreTime
	case few && pair > time.Second:
		return fmt.Sprintf("one pair of runs takes %v, so it needs a --budget of about %v to itself", pair.Round(100*time.Millisecond), (usualPairs * pair).Round(time.Second))
	case few:
		return "the budget paid for too few samples to show a change of any size" + plan.MoreBudget
	case row.Result().Wanted >= decide.Confirm:
		return "it looks slower, but the budget ended before fresh runs confirmed that" + plan.MoreBudget
	case row.Result().Wanted == decide.Check:
		return "the budget ended before a long run checked its steady state" + plan.MoreBudget
	}
	return "too noisy to settle within the budget" + plan.MoreBudget
}

// singles returns the figures of a new benchmark, which are only shown, or held against a limit.
func (r *run) singles(s *subject) (readings []plan.Reading) {
	if len(s.figures) == 0 {
		return nil
	}
	for _, first := range s.figures[0] {
		reading := plan.Reading{Evidence: verdict.Evidence{Unit: first.Unit, Rule: r.Rule(s.Case, first.Unit), Added: true}}
		var values []float64
		for _, f := range slices.Concat(s.figures...) {
			if f.Unit == first.Unit {
				values, reading.Groups = append(values, f.Head), append(reading.Groups, stats.Group{f.Pair})
			}
		}
		if reading.Estimate = (stats.Estimate{Head: stats.Median(values), N: len(values)}); r.Singles == 0 {
			reading.Groups = nil
		}
		readings = append(readings, reading)
	}
	return readings
}
