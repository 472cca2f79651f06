package memory

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// measureRound measures each side in a fresh process. The head goes
// first and sets the number of operations, since it is the one that may leak.
func (in *Instrument) measureRound(ctx context.Context, t *trial, s stage, limit time.Duration) error {
	sides := []int{plan.Head, plan.Base}
	if t.Added() {
		sides = sides[:1]
	}
	if s.heap && (s.layout == 0 || t.harness) {
		if done, err := in.measureInHarness(ctx, t, sides, s.layout, limit); done || err != nil || t.failure != "" {
			return err
		}
	}
	var passes []string
	for _, pass := range map[bool][]string{true: {worker.MeasurePeak, worker.MeasureLeaks}, false: {worker.MeasureNativePeak, worker.MeasureNativeLeak}}[s.heap] {
		affordable := pass == worker.MeasurePeak || pass == worker.MeasureNativePeak || fewestLeakOps*t.firstCost() <= limit
		if s.layout == 0 && affordable || s.layout > 0 && t.unsettled(unitsOf[pass]...) {
			passes = append(passes, pass)
		}
	}
	r := round{passes: passes}
	for i := 0; i < len(sides) && len(passes) > 0; i++ {
		reports, err := in.passes(ctx, t, sides[i], s.layout, limit, passes...)
		if reports == nil {
			return err
		}
		first, last := reports[0], reports[len(reports)-1]
		last.Peak, last.Native.Peak = first.Peak, first.Native.Peak
		r.reports[sides[i]] = *last
		t.ops = max(t.ops, r.reports[sides[i]].Leaks.Ops)
	}
	t.rounds = append(t.rounds, r)
	return nil
}

// measureInHarness is a plain run. It reports whether package benchmarks has measured by itself, on each side.
func (in *Instrument) measureInHarness(ctx context.Context, t *trial, sides []int, layout int, limit time.Duration) (bool, error) {
	r := round{passes: slices.Collect(maps.Keys(unitsOf))}
	for _, side := range sides {
		reports, err := in.probe(ctx, t, side, layout, limit, "")
		if err != nil {
			return false, err
		}
		if t.harness = len(reports) > 0; !t.harness {
			return false, nil
		}
		r.reports[side] = *reports[0]
	}
	t.rounds = append(t.rounds, r)
	return true, nil
}

// passes returns a report for each, or nil after an error or a failure.
func (in *Instrument) passes(ctx context.Context, t *trial, side, layout int, limit time.Duration, passes ...string) ([]*memprobe.Report, error) {
	reports, err := in.probe(ctx, t, side, layout, limit, passes...)
	if err == nil && t.failure == "" && len(reports) != len(passes) {
		t.failure = t.Blame(side, "in the memory pass: it left no report")
	}
	if err != nil || t.failure != "" {
		return nil, err
	}
	return reports, nil
}

// findNativeSites looks for the call behind a regression. That takes a new process, whose allocator has to map the memory afresh.
func (in *Instrument) findNativeSites(ctx context.Context, t *trial) error {
	const tries = 4 // on a busy machine, the poller may have no core at the moment that counts
	for _, unit := range []string{rule.PeakNative, rule.LeakedNative} {
		if t.harness || t.failure != "" || len(t.votes(unit)[rule.Regressed]) < 2 {
			continue
		}
		native := &t.rounds[slices.IndexFunc(t.rounds, func(r round) bool { return r.measures(unit) })].reports[plan.Head].Native
		sites, pass := &native.PeakSites, worker.FindNativePeak
		if unit == rule.LeakedNative {
			sites, pass, t.ops = &native.Leak.Sites, worker.FindNativeLeak, memprobe.SiteOps(native.Leak.PerOp, native.Ops)
		}
		for try := 0; try < tries && len(*sites) == 0; try++ {
			reports, err := in.probe(ctx, t, plan.Head, 0, 0, pass)
			if t.failure = ""; err != nil {
				return err
			} else if len(reports) == 1 {
				*sites = append(reports[0].Native.PeakSites, reports[0].Native.Leak.Sites...)
			}
		}
	}
	return nil
}

// runtimeFault is a rare crash of Go itself while its collector holds back all goroutines. The benchmark is not to blame.
const runtimeFault = "fatal error: checkdead: runnable g"

// mostFaults is how many of those in a row are tried again. They come in bursts.
const mostFaults = 10

// probe does the passes in one new process. The pass "" is a plain run, in which package benchmarks measures by itself.
func (in *Instrument) probe(ctx context.Context, t *trial, side, layout int, limit time.Duration, passes ...string) ([]*memprobe.Report, error) {
	// A request is many runs, and ctx ends it in time.
	job, name := plan.Job{Target: t.Package.Targets[side], Layout: layout, Timeout: max(in.Timeout, 2*limit)}, t.Names[side]
	// The heap's sampler needs the world stopped. That of native memory needs a core of its own.
	heap := slices.Contains([]string{"", worker.MeasurePeak, worker.MeasureLeaks}, passes[0])
	if job.Env = plan.TimingEnv(); heap {
		job.Env = append(job.Env, job.Target.Tree.Debug(memprobe.StopTheWorld))
	}
	if heap && !t.allCores {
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
		t.faults = 0
		return outcome.Memory, nil
	case strings.Contains(outcome.Trouble(), runtimeFault) && t.faults < mostFaults:
		t.faults++
	case !outcome.Troubled() && heap && !t.allCores:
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
