// Package memory is the instrument for the peak of live memory, and for leaks.
//
// Each side is measured in a fresh process, by package memprobe. The figures
// barely vary, so one round settles a benchmark in which nothing has changed.
// A change must show again in the processes of other layouts.
package memory

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

const (
	// confirmingRounds is how many pairs of processes confirm a change.
	confirmingRounds = 3
	// mostRounds leaves room for those that a busy machine spoils.
	mostRounds = 8
	// fewestLeakOps is about how many operations the cheapest search for leaks runs.
	fewestLeakOps = 64
)

// Instrument implements plan.Instrument.
type Instrument struct {
	plan.Request
	Snapshot *plan.Snapshot
	Workers  plan.Workers
	Builder  plan.Builder
	Log      *plan.Log
}

// trial is what the pass has found about one benchmark.
type trial struct {
	*plan.Case
	rule    func(*plan.Case, string) rule.Rule
	harness bool // package benchmarks measures it, without its setup
	ops     int  // of each search for leaks in a plain benchmark
	// These two are set if it does not run without.
	allCores, siblings bool
	faults             int // of the runtime

	rounds  []round
	failure string
}

// round is a pair of processes. Peak and leaks say what they measured.
type round struct {
	reports     [2]memprobe.Report
	peak, leaks bool
}

// Measure spends up to half of the budget, and a quarter more to confirm changes.
// It includes a new benchmark, whose figures a limit of the policy may need.
func (in *Instrument) Measure(ctx context.Context, cases []*plan.Case, allowed plan.Allowance) (map[*plan.Case]*plan.Evidence, error) {
	queue := slices.DeleteFunc(slices.Clone(cases), func(c *plan.Case) bool { return !c.Added() && (!c.Reached() || !c.Comparable()) })
	slices.SortStableFunc(queue, func(a, b *plan.Case) int { return cmp.Compare(a.Reach, b.Reach) })
	evidence, budget := map[*plan.Case]*plan.Evidence{}, allowed.Budget
	var confirming time.Duration
	for i, c := range queue {
		in.Log.Step("memory of %s (%d of %d)", c.Name(), i+1, len(queue))
		t, e := &trial{Case: c, rule: allowed.Rule}, &plan.Evidence{}
		for n := 0; n < mostRounds && t.failure == "" && (n == 0 || c.Comparable() && t.unsettled(rule.MemoryPassUnits()...)); n++ {
			limit := budget.Total*3/4 - budget.Spent
			if n == 0 {
				limit = min(limit, budget.Total/2+confirming-budget.Spent)
				// One slow benchmark must not starve the rest.
				limit = min(limit, 4*limit/time.Duration(len(queue)-i))
			}
			if limit <= t.firstCost() {
				break
			}
			err := in.Builder.Link(ctx, c.Package, n)
			if err != nil {
				return nil, err
			}
			limited, cancel := context.WithTimeout(ctx, limit)
			cost := budget.Spend(func() { err = in.measureRound(limited, t, n, limit) })
			late := limited.Err() != nil
			cancel()
			if e.Spent += cost; n > 0 {
				confirming += cost
			}
			if err != nil && (!late || ctx.Err() != nil) {
				return nil, err
			}
			if err != nil {
				e.Wants = 8 * cost
				break
			}
		}
		if evidence[c], e.Failure = e, t.failure; t.failure == "" {
			e.Readings = t.readings(in.Snapshot)
		}
	}
	return evidence, nil
}

// firstCost is the least that an operation on each side can cost.
func (t *trial) firstCost() (cost time.Duration) {
	for _, first := range t.First {
		if first != nil {
			cost += first.Timed
		}
	}
	return cost
}

// measureRound measures each side in a fresh process. The head goes
// first and sets the number of operations, since it is the one that may leak.
func (in *Instrument) measureRound(ctx context.Context, t *trial, layout int, limit time.Duration) error {
	r, sides := round{peak: true, leaks: true}, []int{plan.Head, plan.Base}
	if t.Added() {
		sides = sides[:1]
	}
	if layout == 0 || t.harness {
		t.harness = true
		for _, side := range sides {
			reports, err := in.probe(ctx, t, side, layout, limit, "")
			if err != nil || t.failure != "" {
				return err
			}
			if len(reports) == 0 {
				t.harness, r.leaks = false, fewestLeakOps*t.firstCost() <= limit
				break
			}
			r.reports[side] = *reports[0]
		}
	} else {
		r.peak, r.leaks = t.unsettled(rule.Peak), t.unsettled(rule.LeakUnits()...)
	}
	var passes []string
	if r.peak {
		passes = append(passes, worker.MeasurePeak)
	}
	if r.leaks {
		passes = append(passes, worker.MeasureLeaks)
	}
	for i := 0; i < len(sides) && !t.harness; i++ {
		reports, err := in.probe(ctx, t, sides[i], layout, limit, passes...)
		if err != nil || t.failure != "" {
			return err
		}
		if len(reports) != len(passes) {
			t.failure = t.Blame(sides[i], "in the memory pass: it left no report")
			return nil
		}
		r.reports[sides[i]] = memprobe.Report{Peak: reports[0].Peak, Leaks: reports[len(reports)-1].Leaks}
		t.ops = max(t.ops, r.reports[sides[i]].Leaks.Ops)
	}
	t.rounds = append(t.rounds, r)
	return nil
}

// runtimeFault is a rare crash of Go itself while its collector holds back all goroutines. The benchmark is not to blame.
const runtimeFault = "fatal error: checkdead: runnable g"

// probe does the passes in one new process. The pass "" is a plain run, in which package benchmarks measures by itself.
func (in *Instrument) probe(ctx context.Context, t *trial, side, layout int, limit time.Duration, passes ...string) ([]*memprobe.Report, error) {
	// A request is many runs, and ctx ends it in time.
	job, name := plan.Job{Target: t.Package.Targets[side], Layout: layout, Timeout: max(in.Timeout, 2*limit)}, t.Names[side]
	job.Env = append(plan.TimingEnv(), job.Target.Tree.Debug(memprobe.StopTheWorld))
	if !t.allCores {
		job.Env = append(job.Env, "GOMAXPROCS=1") // so the sampler and the benchmark take strict turns
	}
	for _, pass := range passes {
		req := worker.Request{Function: t.Function(side), Pattern: plan.Narrow(in.Bench, t.Function(side)), Siblings: t.siblings, Memory: pass}
		if req.Runs = map[string]worker.Run{name: {Iterations: t.ops}}; pass == "" {
			job.Env = append(job.Env, "TENSORBENCH_MEMORY=on")
		}
		job.Requests = append(job.Requests, req)
	}
	outcome, err := in.Workers.Run(ctx, job)
	switch {
	case err != nil:
		return nil, err
	case outcome.Results[name] != nil && !outcome.Troubled():
		return outcome.Memory, nil
	case strings.Contains(outcome.Trouble(), runtimeFault) && t.faults < 3:
		t.faults++
	case !outcome.Troubled() && !t.allCores:
		t.allCores = true // its name may hold GOMAXPROCS, or it may skip on one core
	case !t.siblings && strings.Contains(name, "/"):
		t.siblings = true
	case outcome.Troubled():
		t.failure = t.Blame(side, "in the memory pass: "+outcome.Trouble())
		return nil, nil
	default:
		t.failure = t.Blame(side, "it gave no result in the memory pass: it must not skip at random, and its name must be the same in every run")
		return nil, nil
	}
	return in.probe(ctx, t, side, layout, limit, passes...)
}
