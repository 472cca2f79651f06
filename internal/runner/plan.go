package runner

import (
	"context"
	"math"
	"time"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/sequential"
)

const (
	// A short sample shares the machine's mood with its partner.
	sampleTime    = 1500 * time.Microsecond
	maxIterations = 1e9
	pairsPerVisit = 8

	// A long sample covers this many operations and collections, if the budget allows.
	longIterations  = 150
	longCollections = 3
	// A long series starts once so many long pairs look worse. That is before the first look.
	worseProbes = sequential.FirstLook - 2
)

// plan is how a series is sampled.
type plan struct {
	iterations int
	pairs      int // of a visit
	warmUp     bool
	long       int // the iterations of a long sample; 0 if a usual one is long enough
	longCost   time.Duration
	// slices, if there are any, replace the pairs of whole runs.
	slices, sliceIterations int
}

// timing is what a pair of n iterations took, in seconds.
type timing struct {
	n        float64
	timed    [2]float64
	wall     [2]float64
	bytes    float64 // allocated by an iteration
	headroom float64
}

func (v *visit) time(ctx context.Context, n float64) (timing, error) {
	samples, err := v.pair(ctx, int(n))
	t := timing{n: math.Floor(n)}
	for side, s := range samples {
		t.timed[side], t.wall[side] = value(s.result, rule.Time)*t.n, s.wall.Seconds()
		t.bytes, t.headroom = max(t.bytes, value(s.result, "B/op")), max(t.headroom, float64(s.Headroom))
	}
	return t, err
}

// perIteration is the slower side's cost of one more iteration. The wall clock
// counts too, since a benchmark may stop its timer in the loop.
func (t timing) perIteration(one timing) float64 {
	cost := 1e-10
	for side := range 2 {
		cost = max(cost, t.timed[side]/t.n)
	}
	untimed := min(t.wall[base]-one.wall[base], t.wall[head]-one.wall[head]) / t.n
	if untimed > 2*cost {
		return untimed
	}
	return cost
}

// calibrate chooses the sample length. Its own samples only warm the processes up.
func (v *visit) calibrate(ctx context.Context) error {
	one, err := v.time(ctx, 1)
	if err != nil {
		return err
	}
	limit := max(v.share/50, sampleTime).Seconds()
	if one.wall[base]+one.wall[head] < 2*limit { // the first run of a process is cold
		if one, err = v.time(ctx, 1); err != nil {
			return err
		}
	}
	// A sample should not be shorter than the setup that it pays for.
	setup := min(one.wall[base]-one.timed[base], one.wall[head]-one.timed[head])
	target := min(max(sampleTime.Seconds(), setup), limit)
	// Setup that is inside the timer must be outweighed, or it is what gets measured.
	first := min(one.timed[base], one.timed[head])

	last := one
	for last.n < maxIterations && v.remaining().Seconds() > 4*(last.wall[base]+last.wall[head]) {
		cost := last.perIteration(one)
		took := cost * last.n
		if took >= target/2 && (last.n > 1 && took >= 3*first || took > 2*limit) {
			break
		}
		if last, err = v.time(ctx, min(max(target/cost, 4*last.n), 100*last.n, maxIterations)); err != nil {
			return err
		}
	}

	cost := last.perIteration(one)
	n := target / cost
	if last.n > 1 {
		slope := max((min(last.timed[base], last.timed[head])-first)/(last.n-1), cost/10)
		n = max(n, min(8*(first-slope)/slope, limit/cost))
	}
	n = min(max(math.Round(n), 1), maxIterations)
	pairCost := 2 * (setup + n*cost)
	v.plan = plan{iterations: int(n), pairs: pairsPerVisit, warmUp: n*cost < limit}
	// Layouts and processes tell more than further pairs in one of them.
	for v.plan.pairs > 1 && float64(v.plan.pairs)*pairCost > max(v.share/24, 2*v.startTime, min(v.share/8, 40*time.Millisecond)).Seconds() {
		v.plan.pairs = max(v.plan.pairs-2, 1)
	}
	// A long sample warms itself up, and a pair that is thrown away would cost as much as the visit.
	v.plan.warmUp = v.plan.warmUp && (v.plan.pairs > 2 || n*cost < 4*sampleTime.Seconds())

	if v.planSlices(setup, cost); v.plan.slices > 0 {
		n = float64(v.plan.sliceIterations)
	}

	long := float64(longIterations)
	if last.bytes > 0 {
		// An iteration's share of the collector is negligible if a collection is that far away.
		if perCollection := last.headroom / last.bytes; perCollection*cost < (v.share / 8).Seconds() {
			long = max(long, longCollections*perCollection)
		}
	}
	if long = min(long, (v.share/24).Seconds()/cost, maxIterations); long > 2*n {
		v.plan.long, v.plan.longCost = int(long), time.Duration(2*(setup+long*cost)*float64(time.Second))
	}
	return nil
}

// probe takes a long pair in each of the first visits. Short samples start from a
// fresh setup and a collected heap, so they can miss a cost that comes with every
// hundredth operation or with a collection. Long pairs that keep looking worse get a series of their own.
func (v *visit) probe(ctx context.Context) error {
	row := v.row(rule.Time)
	if v.plan.long == 0 || row == nil || !row.Rule.Gated || v.plan.longCost > v.remaining() {
		return nil
	}
	n := v.plan.long + v.random.IntN(v.plan.long/4+1)
	samples, err := v.pair(ctx, n)
	pair, ok := pairOf(samples, rule.Time, n)
	if err != nil || !ok || pair.Base <= 0 {
		return err
	}
	if pair.Head/pair.Base > 1+row.Rule.Threshold {
		v.worse++
	} else {
		v.notWorse++
	}
	// One pair may be noise, but a first one that looks fine is believed if another is dear.
	cleared := v.notWorse > 1 || v.worse == 0 && v.plan.longCost > v.share/25
	if !cleared && v.worse < worseProbes {
		return nil
	}
	if !cleared && v.Suspicion().Size == 0 && !v.calibrating {
		v.long = &series{benchmark: v.benchmark, plan: plan{iterations: v.plan.long, pairs: 1}, visitCost: v.plan.longCost}
		v.long.suspicion = sequential.Suspicion{Size: pair.Head/pair.Base - 1, Chance: 1}
		// No look has been taken yet, so the two series can split the row's error rate.
		row.Alpha /= 2
		v.long.Rows = []*sequential.Row{{Unit: row.Unit, Rule: row.Rule, Alpha: row.Alpha}}
	}
	v.plan.long = 0
	return nil
}

func (s *series) row(unit string) *sequential.Row {
	for _, row := range s.Rows {
		if row.Unit == unit {
			return row
		}
	}
	return nil
}
