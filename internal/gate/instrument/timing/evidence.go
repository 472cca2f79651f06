package timing

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict"
	"github.com/tensorbench/tensorbench/internal/verdict/sequential"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// evidence is what a closed series has found.
func (s *series) evidence(log *plan.Log) *plan.Evidence {
	e := &plan.Evidence{Failure: s.failure, Spent: s.spent, Paces: s.paces[sequential.Short]}
	e.NeedsSiblings = s.function.wantsSiblings([]wish{{series: s, price: time.Second}})
	for _, row := range s.trial.Rows {
		result := row.Result()
		reading := plan.Reading{Groups: result.Groups, Exact: result.Exact && result.Settled}
		reading.Evidence = verdict.Evidence{Unit: row.Unit, Rule: row.Rule, Estimate: result.Estimate, Open: row.Rule.Gated && !result.Settled}
		if e := result.Estimate; !result.Exact && !result.Settled && (len(result.Groups) < sequential.FirstLook || e.Hi-e.Lo > 100*max(math.Abs(e.Base), math.Abs(e.Head))) {
			reading.Estimate.Lo, reading.Estimate.Hi = math.Inf(-1), math.Inf(1) // too wide to mean anything
			result.Estimate = reading.Estimate
		}
		switch {
		case result.Estimate.N == 0 && s.lost[row.Unit] != [2]int{}:
			s.explainLoss(&reading, log)
		case s.cleared() && !s.trial.Changed():
			reading.Skipped, reading.Estimate, reading.Groups = true, stats.Estimate{}, nil
			if reading.Note = "changed code runs only before its timer starts"; s.screened {
				reading.Note += ", and a short screen showed no change"
			}
		case !row.Rule.Gated:
		case result.Settled && result.Overruled:
			reading.Note = "runs of a few milliseconds show something else: look for a cache, a warm-up or a periodic cost"
		case !result.Settled:
			reading.Note = s.whyOpen(result)
			const mostPairs = 400 // past which more time is no cure
			e.Wants = s.spent + 2*s.cost(sequential.Long) + plan.Seconds(min(2*s.need.Pairs+12, mostPairs)*(s.cost(sequential.Short)+s.overhead()).Seconds())
		}
		e.Readings = append(e.Readings, reading)
	}
	return e
}

// explainLoss judges a unit that had no finite pair. That is a failure only if the change is its cause.
func (s *series) explainLoss(reading *plan.Reading, log *plan.Log) {
	reading.Rule, reading.Note = s.rule(s.Case, reading.Unit), "no sample of it is a finite number"
	if reading.Failed = reading.Rule.Gated && s.lost[reading.Unit][plan.Base] == 0; !reading.Failed {
		reading.Rule.Gated = false
		log.Warn("%s of %s is not judged, as it is not a finite number", reading.Unit, s.Name())
	}
}

func (s *series) whyOpen(result sequential.Result) string {
	switch pair := s.cost(sequential.Short) + s.toll(); {
	case !result.Estimate.Bounded() && pair > time.Second || result.Estimate.N == 0 && pair > time.Second:
		return fmt.Sprintf("one pair of runs takes %v, so it needs a --budget of about %v to itself", pair.Round(100*time.Millisecond), (12 * pair).Round(time.Second))
	case result.Overruled:
		return "long runs disagree with short ones, and the budget paid for too few of them" + plan.MoreBudget
	case result.Verdict != "":
		return "it looks " + result.Verdict + ", but the budget ended before long runs confirmed that" + plan.MoreBudget
	case result.Estimate.N == 0 || !result.Estimate.Bounded():
		return "the budget paid for too few samples to show a change of any size" + plan.MoreBudget
	}
	return "too noisy to settle within the budget" + plan.MoreBudget
}

// spotSample runs each new benchmark in the head. Its figures are only shown,
// or held against a limit, so they get a small part of the budget.
func (r *run) spotSample(ctx context.Context, cases []*plan.Case, allowed plan.Allowance, evidence map[*plan.Case]*plan.Evidence) (err error) {
	added := slices.DeleteFunc(slices.Clone(cases), func(c *plan.Case) bool { return !c.Added() })
	functions, end := groupByFunction(cases), r.budget.Spent+r.budget.Left()/5
	length := min(r.budget.Left()/10/time.Duration(max(len(added), 1)), plan.FullLength, r.Timeout/4)
	for _, c := range added {
		e, pace := &plan.Evidence{}, plan.Pace{First: c.First[plan.Head]}
		for step := 0; step < mostSizings && (!pace.Lasted(length) || pace.Last != nil && pace.Last.Cut) && e.Failure == "" && r.budget.Spent+length+pace.First.Wall < end; step++ {
			job := functions[c].job(plan.Head, map[*plan.Case]worker.Run{c: pace.Run(length)}, true)
			job.Timeout, job.Requests[0].Pattern = r.Timeout, plan.Narrow(r.Bench, c.Function(plan.Head))
			var outcome *plan.Outcome
			if e.Spent += r.budget.Spend(func() { outcome, err = r.Workers.Run(ctx, job) }); err != nil {
				return err
			}
			if problem := outcome.Problem(c.Name()); problem != "" {
				e.Failure = c.Blame(plan.Head, problem)
			}
			pace.Last = outcome.Results[c.Name()]
		}
		if evidence[c] = e; pace.Last == nil && !pace.Lasted(length) || pace.Last != nil && pace.Last.Cut {
			continue // one cold iteration is no figure
		}
		result := pace.First
		if pace.Last != nil {
			result = pace.Last
		}
		for _, unit := range result.Units {
			if value := result.Values[unit]; finite(value) {
				e.Readings = append(e.Readings, plan.Reading{Evidence: verdict.Evidence{
					Unit: unit, Rule: allowed.Rule(c, unit), Added: true, Estimate: stats.Estimate{Head: value, N: 1},
				}})
			}
		}
	}
	return nil
}
