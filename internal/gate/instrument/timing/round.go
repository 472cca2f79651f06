package timing

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// round takes one pair of each wish, in one process a side.
func (r *run) round(ctx context.Context, batch []wish) (err error) {
	f, layout := batch[0].function, r.layouts[batch[0].Package].choose(batch)
	if err := r.link(ctx, batch[0].Package, layout); err != nil {
		return err
	}
	siblings := f.wantsSiblings(batch)
	runs := [2]map[*plan.Case]worker.Run{{}, {}}
	for _, w := range batch {
		both := w.runs(w.length)
		runs[plan.Base][w.Case], runs[plan.Head][w.Case] = both[plan.Base], both[plan.Head]
	}
	var jobs [2]plan.Job
	for side := range jobs {
		jobs[side] = f.job(side, runs[side], siblings)
		jobs[side].Layout, jobs[side].Timeout = layout, r.Timeout
		jobs[side].Requests[0].Pattern = plan.Narrow(r.Bench, jobs[side].Requests[0].Function)
	}
	var outcomes [2]*plan.Outcome
	cost := r.budget.Spend(func() { outcomes, err = r.do(ctx, f, jobs) })
	if err != nil {
		return err
	}
	if outcomes[plan.Base].Troubled() || outcomes[plan.Head].Troubled() {
		r.budget.Spent -= cost // a hang must not cost the other benchmarks their verdicts
		return r.investigate(ctx, batch, jobs, outcomes)
	}

	overhead, complete := cost, true
	for _, w := range batch {
		results := [2]*plan.Result{outcomes[plan.Base].Results[w.Names[plan.Base]], outcomes[plan.Head].Results[w.Names[plan.Head]]}
		if results[plan.Base] == nil || results[plan.Head] == nil {
			complete = false
			continue
		}
		own := results[plan.Base].Wall + results[plan.Head].Wall + turnOverhead
		w.spent, overhead = w.spent+own, overhead-own
		if !w.likeReference(results, siblings) {
			w.lead = 2 * f.before[w.Case]
			continue
		}
		w.take(w.length, layout, [2]worker.Run{runs[plan.Base][w.Case], runs[plan.Head][w.Case]}, results)
	}
	overhead = max(overhead, processOverhead)
	switch {
	case siblings && batch[0].lead > 0:
		batch[0].lead = overhead
	case siblings:
		f.overhead = max(overhead-2*f.siblingCost(batch), processOverhead)
	default:
		f.overhead = overhead
	}
	for _, w := range batch {
		w.spent += overhead / time.Duration(len(batch))
	}
	if !complete {
		explainAbsence(batch, outcomes, siblings)
	}
	return nil
}

func (r *run) do(ctx context.Context, f *function, jobs [2]plan.Job) (outcomes [2]*plan.Outcome, err error) {
	if !f.exclusive {
		return r.Workers.Pair(ctx, jobs)
	}
	for _, side := range rand.Perm(2) {
		if outcomes[side], err = r.Workers.Run(ctx, jobs[side]); err != nil {
			break
		}
	}
	return outcomes, err
}

// likeReference reports whether a pair without siblings ran about as the last one with them, by the clock and by its own figures.
func (s *series) likeReference(results [2]*plan.Result, siblings bool) bool {
	if siblings {
		s.reference = results
		return true
	}
	apart := func(a, b float64) bool { return max(math.Abs(a), math.Abs(b)) > 3*min(math.Abs(a), math.Abs(b)) }
	for side, now := range results {
		then := s.reference[side]
		if apart(now.Timed.Seconds()/float64(now.Iterations), then.Timed.Seconds()/float64(then.Iterations)) {
			return false
		}
		for _, row := range s.trial.Rows {
			// Memory is left out, as it differs with b.N.
			if row.Rule.Gated && !row.Rule.Memory && apart(now.Values[row.Unit], then.Values[row.Unit]) {
				return false
			}
		}
	}
	return true
}

// explainAbsence tries each way of running a benchmark that gave no result and no failure, and then fails it.
func explainAbsence(batch []wish, outcomes [2]*plan.Outcome, siblings bool) {
	switch w := batch[0]; {
	case len(batch) > 1:
		w.function.unordered = true
	case !siblings:
		w.function.needsSiblings = true
	default:
		side := plan.Head
		if outcomes[side].Results[w.Names[side]] != nil {
			side = plan.Base
		}
		w.failure = w.Blame(side, "it ran once, and gave no result in a longer run: it must not skip at random, and its name must be the same in every run")
	}
}

// investigate tells a benchmark that fails from one that only misses its siblings, or cannot run beside the other side.
func (r *run) investigate(ctx context.Context, batch []wish, jobs [2]plan.Job, outcomes [2]*plan.Outcome) (err error) {
	f := batch[0].function
	if !jobs[plan.Head].Requests[0].Siblings {
		f.needsSiblings = true
		return nil
	}
	for _, side := range []int{plan.Head, plan.Base} {
		together := outcomes[side]
		if !together.Troubled() {
			continue
		}
		if !f.exclusive {
			if outcomes[side], err = r.Workers.Run(ctx, jobs[side]); err != nil {
				return err
			}
		}
		if outcomes[side].Troubled() {
			f.blame(batch, side, outcomes[side])
			return nil
		}
		r.Log.Warn("the two sides of %s cannot run at once, so they run one after the other, which is noisier; together it failed with: %s",
			batch[0].Function(plan.Head), plan.FirstLines(together.Trouble(), 1))
		f.exclusive = true
		return nil
	}
	return nil
}

func (f *function) blame(batch []wish, side int, outcome *plan.Outcome) {
	progress := false
	for _, name := range outcome.Names {
		problem := outcome.Problem(name)
		if problem == "" {
			continue
		}
		for _, w := range batch {
			if w.Within(side, name) && w.failure == "" {
				w.failure, progress = w.Blame(side, problem), true
			}
		}
		if !slices.Contains(f.broken[side], name) {
			f.broken[side], progress = append(f.broken[side], name), true
		}
	}
	for _, w := range batch {
		if !progress {
			w.failure = w.Blame(side, outcome.Trouble())
		}
	}
}
