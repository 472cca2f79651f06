package memory

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// plainRun is the pass in which package benchmarks measures by itself.
const plainRun = ""

// measureRound measures each side in a fresh process. The first run of the heap's meter shows whether package benchmarks does that.
func (m meter) measureRound(ctx context.Context, t *trial, passes []string, layout int, limit time.Duration) (r round, failure string, err error) {
	var reports [2][]*memprobe.Report
	if m.isHeap() && (len(t.rounds) == 0 || t.harness) {
		if reports, failure, err = m.probe(ctx, t, layout, limit, plainRun); err != nil || failure != "" {
			return r, failure, err
		}
		t.harness = !slices.ContainsFunc(t.Sides(), func(side int) bool { return len(reports[side]) == 0 })
	}
	if r.passes = passes; t.harness {
		r.passes, passes = slices.Collect(maps.Keys(unitsOf)), []string{plainRun}
	} else if reports, failure, err = m.probe(ctx, t, layout, limit, passes...); err != nil || failure != "" {
		return r, failure, err
	}
	for _, side := range t.Sides() {
		if len(reports[side]) != len(passes) {
			return r, t.Blame(side, "in the memory pass: it left no report"), nil
		}
		first, last := reports[side][0], reports[side][len(passes)-1]
		last.Peak, last.Native.Peak = first.Peak, first.Native.Peak
		r.reports[side] = *last
	}
	return r, "", nil
}

// probe does the passes in one new process a side. The head goes first and sets the number of operations, since it is the one that may leak.
func (m *Meters) probe(ctx context.Context, t *trial, layout int, limit time.Duration, passes ...string) (reports [2][]*memprobe.Report, failure string, _ error) {
	wanted := bench.Way{Alone: true, AllCores: !stopsTheWorld(passes[0])}
	runs, err := m.Suite.Run(ctx, []*bench.Benchmark{t.Benchmark}, wanted, func(ctx context.Context, _ []*bench.Benchmark, way bench.Way, sides []int) (outcomes [2]*plan.Outcome, err error) {
		for _, side := range sides {
			if outcomes[side], err = m.run(ctx, t, way, side, layout, limit, passes); err != nil {
				return outcomes, err
			}
			for _, report := range outcomes[side].Memory {
				if passes[0] != plainRun && passes[0] != worker.MeasureLeftovers {
					t.ops = max(t.ops, report.Leaks.Ops)
				}
			}
		}
		return outcomes, nil
	})
	if err != nil {
		return reports, "", err
	}
	run := runs[t.Benchmark]
	if run.Failure != nil {
		return reports, t.Blame(run.Failure.Side, "in the memory pass: "+run.Failure.Message), nil
	}
	for _, side := range t.Sides() {
		reports[side] = run.Outcomes[side].Memory
	}
	return reports, "", nil
}

// run does the passes on one side. Each has a process of its own if the benchmark's function can be called only once.
func (m *Meters) run(ctx context.Context, t *trial, way bench.Way, side, layout int, limit time.Duration, passes []string) (outcome *plan.Outcome, err error) {
	together := len(passes)
	if way.Once {
		together = 1
	}
	var reports []*memprobe.Report
	for some := range slices.Chunk(passes, together) {
		if outcome, err = m.Suite.Workers.Run(ctx, m.job(t, way, side, layout, limit, some...)); err != nil || outcome.Troubled() {
			return outcome, err
		}
		reports = append(reports, outcome.Memory...)
	}
	outcome.Memory = reports
	return outcome, nil
}

// stopsTheWorld reports whether a pass uses the heap's sampler. That of native memory needs a core of its own instead.
func stopsTheWorld(pass string) bool {
	return pass == plainRun || pass == worker.MeasurePeak || pass == worker.MeasureLeaks
}

func (m *Meters) job(t *trial, way bench.Way, side, layout int, limit time.Duration, passes ...string) plan.Job {
	// A request is many runs, and the context ends it in time.
	job := plan.Job{Target: t.Package.Targets[side], Layout: layout, Env: plan.TimingEnv(), Timeout: max(m.Suite.Timeout, 2*limit)}
	if stopsTheWorld(passes[0]) {
		job.Env = append(job.Env, job.Target.Tree.Debug(memprobe.StopTheWorld))
	}
	if !way.AllCores {
		job.Env = append(job.Env, "GOMAXPROCS=1") // so the sampler and the benchmark take strict turns
	}
	if passes[0] == plainRun {
		job.Env = append(job.Env, "TENSORBENCH_MEMORY=on")
	}
	for _, pass := range passes {
		req := m.Suite.Request(side, map[*bench.Benchmark]worker.Run{t.Benchmark: {Iterations: t.ops}}, way)
		req.Memory = pass
		job.Requests = append(job.Requests, req)
	}
	return job
}

// sitesOf returns the calls behind a regression. For native memory that takes a new process, whose allocator has to map the memory afresh.
func (m *Meters) sitesOf(ctx context.Context, t *trial, unit string) ([]memprobe.Site, error) {
	const polls = 4 // on a busy machine, the poller may have no core at the moment that counts
	sites := t.sites(plan.Head, unit)
	if t.harness || unit != rule.PeakNative && unit != rule.LeakedNative {
		return sites, nil
	}
	pass := worker.FindNativePeak
	if native := t.measuring(unit)[0].reports[plan.Head].Native; unit == rule.LeakedNative {
		pass, t.ops = worker.FindNativeLeak, memprobe.SiteOps(native.Leak.PerOp, native.Ops)
	}
	for poll := 0; poll < polls && len(sites) == 0; poll++ {
		way := t.Needs
		way.AllCores = true
		outcome, err := m.Suite.Workers.Run(ctx, m.job(t, way, plan.Head, 0, 0, pass))
		if err != nil {
			return nil, err
		}
		for _, report := range outcome.Memory {
			sites = slices.Concat(report.Native.PeakSites, report.Native.Leak.Sites)
		}
	}
	return sites, nil
}

// sites returns those of the last round that found any.
func (t *trial) sites(side int, unit string) (sites []memprobe.Site) {
	for _, r := range t.rounds {
		if f, _ := r.figure(side, unit); len(f.Sites) > 0 {
			sites = f.Sites
		}
	}
	return sites
}
