package counts

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// environment takes out what works by the clock. The collector runs only to keep the heap within its limit.
func (b *batch) environment(side int) []string {
	// With madvdontneed=0, pages that went back to the system are cleared like all others.
	debug := "asyncpreemptoff=1,memprofilerate=0,madvdontneed=0"
	if runtime.GOARCH == "amd64" {
		// A repeated string instruction counts once on a processor, and once for each byte in valgrind.
		debug += ",cpu.erms=off"
	}
	env := append(plan.TimingEnv(), "GOGC=off", "GOMEMLIMIT=1GiB", b.trials[0].Package.Targets[side].Tree.Debug(debug))
	if b.trials[0].Test != nil {
		env = append(env, worker.TestsVariable+"="+worker.CountTests)
	}
	if !b.allCores {
		env = append(env, "GOMAXPROCS=1")
	}
	return env
}

// sample counts the trials in one new process.
func (r *run) sample(ctx context.Context, b *batch, trials []*trial, side int) error {
	r.cores <- struct{}{}
	defer func() { <-r.cores }()
	if err := ctx.Err(); err != nil {
		return err
	}
	ladders := make([]*ladder, len(trials))
	for i, t := range trials {
		ladders[i] = &ladder{trial: t, goal: t.goal()}
	}
	job := r.job(b, ladders, side)
	began := time.Now()
	outcome, err := r.Workers.Run(ctx, job)
	for _, l := range ladders {
		l.spend(time.Since(began) / time.Duration(len(ladders)))
	}
	if err != nil {
		return err
	}
	for _, l := range ladders {
		if !l.done {
			l.fail(side, cmp.Or(outcome.Problem(l.Names[side]), outcome.Trouble(), "it gave no result"), outcome.Crash != nil && outcome.Crash.TimedOut)
			continue
		}
		if err := r.symbols.learn(ctx, job, l.one.Count, l.last.Count); err != nil {
			return err
		}
		l.add(side, l.last.Iterations, r.symbols.of(l.Package)[side].difference(l.last.Count, l.one.Count))
	}
	return nil
}

// job runs each benchmark once without a count, for all that happens only once in a process. Then it climbs the ladders.
func (r *run) job(b *batch, ladders []*ladder, side int) plan.Job {
	job := plan.Job{Target: ladders[0].Package.Targets[side], Env: b.environment(side), Counter: r.Counter, Timeout: max(4*r.Timeout, leastTime)}
	leads := map[string]time.Duration{} // by function, less what counting apart would cost
	for _, l := range ladders {
		if n := len(job.Requests); n == 0 || job.Requests[n-1].Function != l.Function(side) {
			job.Requests = append(job.Requests, worker.Request{Function: l.Function(side), Pattern: plan.Narrow(r.Bench, l.Function(side)), Siblings: b.siblings, Runs: map[string]worker.Run{}})
		}
		if job.Requests[len(job.Requests)-1].Runs[l.Names[side]] = (worker.Run{Iterations: 1}); l.Names[side] != l.Function(side) {
			leads[l.Function(side)] += l.First[side].Lead - dearLead
		}
	}
	job.More = func(outcome *plan.Outcome) *worker.Request {
		for _, next := range job.Requests {
			names := next.Runs
			if next.Count, next.Runs = worker.CountTogether, (map[string]worker.Run{}); leads[next.Function] > 0 || b.siblings {
				next.Count = worker.CountApart
			}
			for _, l := range ladders {
				name := l.Names[side]
				if _, asked := names[name]; !asked {
					continue
				}
				if n := l.climb(outcome.Results[name]); n > 0 {
					next.Runs[name] = worker.Run{Iterations: n}
					delete(outcome.Results, name)
				}
			}
			if len(next.Runs) > 0 {
				return &next
			}
		}
		return nil
	}
	return job
}
