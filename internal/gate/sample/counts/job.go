package counts

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// environment takes out what works by the clock. The collector runs only to keep the heap within its limit.
func environment(b *bench.Benchmark, way bench.Way, side int) []string {
	// With madvdontneed=0, pages that went back to the system are cleared like all others.
	debug := "asyncpreemptoff=1,memprofilerate=0,madvdontneed=0"
	if runtime.GOARCH == "amd64" {
		// A repeated string instruction counts once on a processor, and once for each byte in valgrind.
		debug += ",cpu.erms=off"
	}
	env := append(plan.TimingEnv(), "GOGC=off", "GOMEMLIMIT=1GiB", b.Package.Targets[side].Tree.Debug(debug))
	if b.Test != nil {
		env = append(env, worker.TestsVariable+"="+worker.CountTests)
	}
	if !way.AllCores {
		env = append(env, "GOMAXPROCS=1")
	}
	return env
}

// climb counts the batch in one new process, and leaves the ladder of each benchmark in climbed.
func (m *Meter) climb(ctx context.Context, batch []*bench.Benchmark, way bench.Way, side int, climbed map[*bench.Benchmark]*ladder) (*plan.Outcome, error) {
	var ladders []*ladder
	for _, b := range batch {
		l := &ladder{Benchmark: b, goal: m.tally(b).iterations}
		if b.Test != nil {
			l.goal = 2 // each call of the edited code switches the timer
		}
		ladders = append(ladders, l)
	}
	// One request runs the benchmarks of a function.
	slices.SortStableFunc(ladders, func(a, b *ladder) int { return strings.Compare(a.Function(side), b.Function(side)) })
	job := m.job(way, ladders, side)
	outcome, err := m.Suite.Workers.Run(ctx, job)
	for i := 0; i < len(ladders) && err == nil; i++ {
		if l := ladders[i]; l.done {
			climbed[l.Benchmark], err = l, m.symbols.learn(ctx, job, l.one.Count, l.last.Count)
		} else {
			delete(outcome.Results, l.Names[side])
		}
	}
	return outcome, err
}

// job runs each benchmark once without a count, for all that happens only once in a process. Then it climbs the ladders.
func (m *Meter) job(way bench.Way, ladders []*ladder, side int) plan.Job {
	job := plan.Job{Target: ladders[0].Package.Targets[side], Env: environment(ladders[0].Benchmark, way, side), Counter: m.Counter, Timeout: max(4*m.Suite.Timeout, time.Minute)}
	leads := map[string]time.Duration{} // by function, less what counting apart would cost
	for _, l := range ladders {
		if n := len(job.Requests); n == 0 || job.Requests[n-1].Function != l.Function(side) {
			job.Requests = append(job.Requests, m.Suite.Request(side, map[*bench.Benchmark]worker.Run{l.Benchmark: {}}, way))
		}
		if job.Requests[len(job.Requests)-1].Runs[l.Names[side]] = (worker.Run{Iterations: 1}); l.Names[side] != l.Function(side) {
			leads[l.Function(side)] += l.First[side].Lead - dearLead
		}
	}
	job.More = func(outcome *plan.Outcome) *worker.Request {
		for _, next := range job.Requests {
			names := next.Runs
			if next.Count, next.Runs = worker.CountTogether, (map[string]worker.Run{}); leads[next.Function] > 0 || way.Siblings {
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
