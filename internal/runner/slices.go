package runner

import (
	"context"
	"math"

	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

const mostSlices = 32

// planSlices is for a setup that outlasts a short sample. All times are in seconds.
func (v *visit) planSlices(setup, perIteration float64) {
	if setup < 2*max(sampleTime.Seconds(), perIteration) || v.row(rule.Time) == nil || v.pkg.exclusive {
		return
	}
	iterations := min(max(math.Round(sampleTime.Seconds()/perIteration), 1), maxIterations/(2*mostSlices))
	v.plan.sliceIterations = int(iterations)
	// Timed work should outweigh what each visit pays before it.
	v.plan.slices = int(min(max(2*(setup+v.startTime.Seconds()/2)/(iterations*perIteration), pairsPerVisit), mostSlices))
	for v.plan.slices > 2 && 2*float64(v.plan.slices)*iterations*perIteration > max((v.share/24).Seconds(), 2*setup) {
		v.plan.slices--
	}
}

// slicedPairs runs the benchmark's function once on each side, and lets the two
// loops take turns. Each slice is a sample of time; other units have the whole run as their one sample.
// If the benchmark cannot be sliced, it drops that from the plan.
func (v *visit) slicedPairs(ctx context.Context) (map[string][]stats.Pair, error) {
	// The first slice only warms up: the other side's setup comes between its two samples.
	total := v.plan.sliceIterations
	last, err := v.askBoth(ctx, worker.Request{Iterations: total, Slice: true})
	if err != nil {
		return nil, err
	}
	var times []stats.Pair
	for last[base].Waiting && last[head].Waiting && len(times) < v.plan.slices && (len(times) == 0 || v.remaining() > 0) {
		n := v.jitter(v.plan.sliceIterations)
		next, err := v.pair(ctx, n)
		if err != nil {
			return nil, err
		}
		each := func(side int) float64 { return (next[side].Timed - last[side].Timed).Seconds() / float64(n) }
		times = append(times, stats.Pair{Base: each(base), Head: each(head), Iterations: float64(n)})
		last, total = next, total+n
	}

	var whole [2]sample
	for side := range whole {
		if last[side].Waiting {
			if whole[side], err = v.take(ctx, side, worker.Request{}); err != nil {
				return nil, err
			}
		}
		// A benchmark may report a time of its own, which only the end of its function shows.
		const rounding = 0.01
		if !last[side].Waiting || math.Abs(value(whole[side].result, rule.Time)*float64(total)/last[side].Timed.Seconds()-1) > rounding {
			v.plan.slices = 0
		}
	}
	pairs := map[string][]stats.Pair{}
	v.addPairs(pairs, whole, total)
	pairs[rule.Time] = times
	return pairs, nil
}
