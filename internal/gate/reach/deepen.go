package reach

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

const (
	leastProbe = 2 * time.Millisecond
	// mostProbeRuns is about how often a benchmark runs, setup and all, on its way to a probe's length.
	mostProbeRuns = 5
)

// pending is a benchmark whose first iteration timed nothing that changed.
type pending struct {
	*probe
	benchmark string
	pace      plan.Pace
}

// deepen probes for longer, since one iteration does not meet the code that runs at the ten-thousandth.
func (f *Finder) deepen(ctx context.Context, probes []*probe) error {
	byProbe, work := f.planProbes(probes)
	probes = slices.DeleteFunc(slices.Clone(probes), func(p *probe) bool { return byProbe[p] == nil })
	// The longest first, so that the cores finish together.
	slices.SortStableFunc(probes, func(a, b *probe) int { return cmp.Compare(work[b], work[a]) })
	if len(probes) > 0 {
		f.Log.Step("probing %d top-level benchmarks for longer, as their first iteration timed nothing that changed", len(probes))
	}
	return eachProbe(ctx, probes, func(ctx context.Context, p *probe, alone bool) (bool, error) {
		return f.probe(ctx, p, byProbe[p], alone)
	})
}

// planProbes gives their loops a third of the budget's length on all cores, and their setups as much again.
func (f *Finder) planProbes(probes []*probe) (map[*probe][]*pending, map[*probe]time.Duration) {
	var all []*pending
	counts := map[*probe]int{}
	for _, p := range probes {
		if !p.usable() || p.watch == nil || p.sides[plan.Head] == nil {
			continue
		}
		for _, c := range p.cases {
			if c.Function(plan.Head) == p.name && c.Reach >= plan.Unreached && c.First[plan.Head] != nil && !c.Elsewhere {
				all = append(all, &pending{p, c.Name(), plan.Pace{First: c.First[plan.Head]}})
				counts[p]++
			}
		}
	}
	cores, allowed := runtime.GOMAXPROCS(0), f.Budget/3
	for p, count := range counts {
		// A ramp-up takes about half as long again as its last run, and one function has one core.
		if p.length = allowed * 2 / 3 / time.Duration(max(len(all)/cores, count)); p.remote {
			p.length /= 10 // no call that comes late can lead it to the change
		}
		p.length = min(max(p.length, leastProbe), plan.FullLength, f.Timeout/4)
	}

	setup := func(b *pending) time.Duration { return mostProbeRuns*b.pace.Setup() + b.pace.First.Lead }
	slices.SortStableFunc(all, func(a, b *pending) int { return cmp.Compare(setup(a), setup(b)) })
	byProbe, work := map[*probe][]*pending{}, map[*probe]time.Duration{}
	var total time.Duration
	for _, b := range all {
		cheap := setup(b) < 4*b.length
		switch {
		case b.pace.Lasted(b.length):
		case !cheap && (total+setup(b) > allowed*time.Duration(cores) || work[b.probe]+setup(b) > allowed):
			b.reach[b.benchmark] = plan.Timed // one iteration does not show that it is unreached
		default:
			byProbe[b.probe], work[b.probe], total = append(byProbe[b.probe], b), work[b.probe]+setup(b)+b.length, total+setup(b)
		}
	}
	return byProbe, work
}

func (f *Finder) probe(ctx context.Context, p *probe, all []*pending, alone bool) (troubled bool, _ error) {
	head := p.sides[plan.Head]
	for range mostProbeRuns {
		req, siblings := worker.Request{Runs: map[string]worker.Run{}, Skip: head.broken()}, head.wall()
		open := slices.DeleteFunc(slices.Clone(all), func(b *pending) bool {
			return b.pace.Lasted(p.length) || p.reach[b.benchmark] == plan.Timed || head.results[b.benchmark] == nil
		})
		if len(open) == 0 {
			break
		}
		for _, b := range open {
			req.Runs[b.benchmark], siblings = b.pace.Run(p.length), siblings-b.pace.First.Wall-b.pace.First.Lead
		}
		req.Siblings = alone || siblings < f.Budget/30
		f.Log.Tick("probing %s", p.name)
		outcome, err := f.Workers.Run(ctx, f.job(p, plan.Head, req))
		if err != nil {
			return false, err
		}
		if !alone && (outcome.Troubled() || len(outcome.Results) < len(open)) && (outcome.Crash == nil || !outcome.Crash.TimedOut) {
			return true, nil
		}
		f.learn(p, open, outcome)
	}
	return false, nil
}

func (f *Finder) learn(p *probe, probed []*pending, outcome *plan.Outcome) {
	head, whole, explained := p.sides[plan.Head], f.classify(p, outcome, outcome.Trace), false
	for _, b := range probed {
		if result := outcome.Results[b.benchmark]; result != nil {
			b.pace.Last, p.reach[b.benchmark] = result, min(p.reach[b.benchmark], f.classify(p, outcome, &result.Trace))
			if result.Trace.Timed {
				p.late[b.benchmark] = result.Iterations
			}
		} else if message := outcome.Problem(b.benchmark); message != "" && whole >= plan.Unreached {
			head.problems[b.benchmark], explained = problem{message, outcome.Crash != nil && outcome.Crash.TimedOut, whole}, true
			delete(head.results, b.benchmark)
			delete(p.reach, b.benchmark)
		}
	}
	for _, b := range probed {
		if outcome.Results[b.benchmark] == nil && !explained {
			p.reach[b.benchmark] = plan.Timed // the sampling will find out what is wrong
		}
	}
}
