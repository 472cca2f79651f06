package audit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// mostIterations is where package testing stops raising b.N.
const mostIterations = 1_000_000_000

// A course returns the b.N of a benchmark's next run, or 0, from the runs so far.
type course func(s *subject, runs []*plan.Result) int

// ladder runs two iterations, and raises b.N until the loop outweighs those and lasts about length. Then it runs a sixteenth of that.
func ladder(length time.Duration) course {
	return func(s *subject, runs []*plan.Result) int {
		if len(runs) == 0 {
			return 2
		}
		first, last := runs[0], runs[len(runs)-1]
		if s.top != nil {
			return 0
		}
		// A slow operation shows that it is one as soon as two take twice as long.
		if one := s.First[plan.Head]; last == first && one.Timed > length && last.Timed > one.Timed*3/2 {
			s.top = last
			return 0
		}
		goal, loop := max(length, first.Wall/2), last.Wall-first.Wall
		if last.Iterations < mostIterations && loop < goal*2/3 {
			// A part of the setup's time may be the loop's.
			growth := min(max(goal.Seconds()/max(loop, first.Wall/8, 1).Seconds(), 2), 100)
			return int(min(growth*float64(last.Iterations), mostIterations))
		}
		s.top = last
		return last.Iterations / 16
	}
}

// rounds runs each size in turn, so that all meet the same machine.
func rounds(times int, sizes ...int) course {
	return func(_ *subject, runs []*plan.Result) int {
		if len(runs) == times*len(sizes) {
			return 0
		}
		return sizes[len(runs)%len(sizes)]
	}
}

// follow takes the benchmarks of one function along a course. A new process goes on without one that has crashed.
func (a *Auditor) follow(ctx context.Context, subjects []*subject, next course, siblings bool) (map[*subject][]*plan.Result, error) {
	runs, asked := map[*subject][]*plan.Result{}, map[*subject]int{}
	var slowest time.Duration
	for _, s := range subjects {
		asked[s], slowest = next(s, nil), max(slowest, s.First[plan.Head].Wall+s.First[plan.Head].Lead)
	}
	request := func() *worker.Request {
		req := a.request(subjects[0], worker.Run{})
		req.Siblings = siblings
		clear(req.Runs)
		for s, n := range asked {
			req.Runs[s.Name()] = worker.Run{Iterations: n}
		}
		return &req
	}
	// take reports whether any run has come to an end.
	take := func(outcome *plan.Outcome, all bool) (progress bool) {
		for s, n := range asked {
			result, problem := outcome.Results[s.Name()], outcome.Problem(s.Name())
			if result == nil && problem == "" && !all {
				continue
			}
			delete(outcome.Results, s.Name())
			if progress = true; result == nil {
				s.stuck, s.problem, s.timedOut = n, cmp.Or(problem, outcome.Trouble(), "it gave no result"), outcome.Crash != nil && outcome.Crash.TimedOut
				asked[s] = 0
			} else {
				runs[s] = append(runs[s], result)
				asked[s] = next(s, runs[s])
			}
			if asked[s] == 0 {
				delete(asked, s)
			}
		}
		return progress
	}
	for len(asked) > 0 {
		job := plan.Job{Target: subjects[0].Package.Targets[plan.Head], Timeout: 10*time.Second + 20*slowest, Env: plan.TimingEnv(), Requests: []worker.Request{*request()}}
		job.More = func(outcome *plan.Outcome) *worker.Request {
			if take(outcome, true); len(asked) == 0 {
				return nil
			}
			return request()
		}
		outcome, err := a.Workers.Run(ctx, job)
		if err != nil {
			return nil, err
		}
		if !take(outcome, false) {
			take(outcome, true) // a parent has crashed
		}
	}
	return runs, nil
}

// climb gives each benchmark its points. One that fails gets another try alone, after its earlier siblings.
func (a *Auditor) climb(ctx context.Context, subjects []*subject) error {
	length := min(max(a.Budget/2/time.Duration(max(len(subjects), 1)), 20*time.Millisecond), 200*time.Millisecond)
	do := func(ctx context.Context, group []*subject, siblings bool) error {
		a.Log.Tick("running %s at several b.N", group[0].Function(plan.Head))
		runs, err := a.follow(ctx, group, ladder(length), siblings)
		for _, s := range group {
			s.points = runs[s]
		}
		return err
	}
	var groups [][]*subject
	for _, cases := range plan.ByFunction(casesOf(subjects), plan.Head) {
		groups = append(groups, a.where(func(s *subject) bool { return slices.Contains(cases, s.Case) }))
	}
	err := plan.InParallel(ctx, groups, func(ctx context.Context, group []*subject) error { return do(ctx, group, false) })
	for _, s := range subjects {
		if s.problem != "" && !s.timedOut && err == nil {
			s.problem, s.stuck, s.top = "", 0, nil
			err = do(ctx, []*subject{s}, true)
		}
	}
	return err
}

// quickest returns the least time on the timer at each size, in so many rounds alone. It is nil if a run fails.
func (a *Auditor) quickest(ctx context.Context, s *subject, times int, sizes ...int) ([]time.Duration, error) {
	a.Log.Tick("looking again at %s", s.Name())
	again := &subject{Case: s.Case}
	runs, err := a.follow(ctx, []*subject{again}, rounds(times, sizes...), false)
	if err != nil || again.problem != "" {
		return nil, err
	}
	least := make([]time.Duration, len(sizes))
	for i, r := range runs[again] {
		if at := i % len(sizes); i == at || r.Timed < least[at] {
			least[at] = r.Timed
		}
	}
	return least, nil
}
