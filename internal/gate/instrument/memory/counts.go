package memory

import (
	"context"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// leftover is a leak of goroutines or files that outlives the benchmark.
type leftover struct {
	verdict.Evidence
	sites []memprobe.Site
}

// countLeftovers counts the goroutines and files that a few iterations leave behind. That needs no sampler
// and little time, so it is done for all benchmarks first, and outside the budget: a busy machine cannot hide them.
func (in *Instrument) countLeftovers(ctx context.Context, trials []*trial, allowed time.Duration) error {
	const dearest, confirming = 2 * time.Second, 2
	for i, began := 0, time.Now(); i < len(trials) && time.Since(began) < allowed; i++ {
		t := trials[i]
		if !t.Comparable() || 3*(t.First[plan.Head].Wall+t.First[plan.Head].Lead)+2*memprobe.CountedOps*t.First[plan.Head].Timed > dearest {
			continue
		}
		in.Log.Tick("counting what %s leaves behind", t.Name())
		var found map[string]leftover
		for round := 0; round < confirming && (round == 0 || len(found) > 0); round++ {
			now, err := in.leftoversOf(ctx, t)
			if err != nil {
				return err
			}
			for unit := range now {
				if _, before := found[unit]; round > 0 && !before {
					delete(now, unit)
				}
			}
			found = now
		}
		// The rounds find a failure again, and say so.
		t.leftovers, t.failure = found, ""
	}
	return nil
}

// leftoversOf returns the units in which one pair of processes shows a regression. The base runs only if the head leaves something.
func (in *Instrument) leftoversOf(ctx context.Context, t *trial) (map[string]leftover, error) {
	var leaks [2]map[string]memprobe.Leak
	for _, side := range []int{plan.Head, plan.Base} {
		reports, err := in.probe(ctx, t, side, 0, 0, worker.MeasureLeftovers)
		if err != nil || len(reports) != 1 {
			return nil, err
		}
		r := reports[0].Leaks
		if leaks[side] = (map[string]memprobe.Leak{rule.LeakedGoroutines: r.Goroutines, rule.LeakedFiles: r.Files}); side == plan.Head && r.Goroutines.PerOp+r.Files.PerOp == 0 {
			return nil, nil
		}
	}
	found := map[string]leftover{}
	for unit, head := range leaks[plan.Head] {
		e := verdict.Evidence{Unit: unit, Rule: t.rule(t.Case, unit), Estimate: stats.Estimate{Base: leaks[plan.Base][unit].PerOp, Head: head.PerOp}.Point()}
		// Less than one in two iterations is left to the longer runs.
		if e.Estimate.N = 2; e.Rule.Judge(e.Estimate) == rule.Regressed && e.Estimate.Head-e.Estimate.Base >= 0.5 {
			found[unit] = leftover{e, head.Sites}
		}
	}
	return found, nil
}
