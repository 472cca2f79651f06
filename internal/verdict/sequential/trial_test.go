package sequential

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// world makes pairs for a head that is ratio times as slow.
type world struct {
	ratio       float64
	layoutNoise float64
	recorded    [][]float64                            // visits to draw the noise from, instead of simulating it
	extra       func(r *rand.Rand, layout int) float64 // a factor on each head sample
}

func noise(r *rand.Rand) float64 {
	value := 1 + 0.02*r.NormFloat64()
	if r.IntN(5) == 0 {
		value *= 1 + 0.6*r.Float64()
	}
	return value
}

func (w world) noisyPairs(r *rand.Rand) (pairs []stats.Pair) {
	if w.recorded == nil {
		for range 6 {
			pairs = append(pairs, stats.Pair{Base: noise(r), Head: noise(r), Iterations: 1})
		}
		return pairs
	}
	// Swapping the sides at random makes the truth exactly no change.
	sign := float64(2*r.IntN(2) - 1)
	for _, shift := range w.recorded[r.IntN(len(w.recorded))] {
		pairs = append(pairs, stats.Pair{Base: math.Exp(-sign * shift / 2), Head: math.Exp(sign * shift / 2), Iterations: 1})
	}
	return pairs
}

// run samples as the gate does, until the trial is done or 60 visits are spent.
func (w world) run(r *rand.Rand, threshold, alpha float64) (*Row, int) {
	var luck [layouts]float64
	for i := range luck {
		luck[i] = math.Exp(w.layoutNoise * r.NormFloat64())
	}
	row := &Row{Unit: rule.Time, Rule: rule.Rule{Gated: true, Threshold: threshold}, Alpha: alpha}
	trial, visits := &Trial{Rows: []*Row{row}}, 0
	for ; !trial.Done() && visits < 60; visits++ {
		if visits == 50 {
			if trial.Close(); trial.Done() {
				break
			}
		}
		layout := trial.NextLayout(0, math.MaxInt)
		pairs := w.noisyPairs(r)
		for i := range pairs {
			pairs[i].Head *= w.ratio * luck[layout]
			if w.extra != nil {
				pairs[i].Head *= w.extra(r, layout)
			}
		}
		trial.Visit(layout, map[string][]stats.Pair{rule.Time: pairs})
	}
	trial.Finish()
	return row, visits
}

func (w world) shares(runs int, threshold, alpha float64) map[string]float64 {
	r, shares := rand.New(rand.NewPCG(1, 2)), map[string]float64{}
	for range runs {
		row, _ := w.run(r, threshold, alpha)
		shares[row.Verdict] += 1 / float64(runs)
	}
	return shares
}

// rowAlpha is one row's part of the error rate in a suite of 20.
const rowAlpha = rule.Alpha / 20

func TestLooksSpendTheErrorRateExactly(t *testing.T) {
	sum := lastShare
	for visits := range 10_000 {
		sum += lookShare(visits)
	}
	if math.Abs(sum-1) > 1e-12 {
		t.Errorf("the shares add up to %v", sum)
	}
}

func TestEarlyStoppingKeepsTheErrorRate(t *testing.T) {
	// No threshold hides a false claim here, and the row has the whole error rate to itself.
	for _, layoutNoise := range []float64{0, 0.05} {
		got := world{ratio: 1, layoutNoise: layoutNoise}.shares(1000, 0, rule.Alpha)
		if got[rule.Regressed] > 0.005 {
			t.Errorf("layout noise %v: verdicts on no change: %v", layoutNoise, got)
		}
	}
	if got := (world{ratio: 1.0301}).shares(1000, 0.03, rule.Alpha); got[rule.Unchanged] > rule.Alpha/2 {
		t.Errorf("verdicts on a change just past the threshold: %v", got)
	}
}

func TestFindsChanges(t *testing.T) {
	for ratio, want := range map[float64]string{1.05: rule.Regressed, 0.9: rule.Improved, 1: rule.Unchanged} {
		if got := (world{ratio: ratio, layoutNoise: 0.005}).shares(200, 0.03, rowAlpha); got[want] < 0.95 {
			t.Errorf("ratio %v: %v", ratio, got)
		}
	}
}

func TestStopsEarlyOnALargeChange(t *testing.T) {
	row, visits := world{ratio: 2}.run(rand.New(rand.NewPCG(1, 2)), 0.03, rowAlpha)
	if row.Verdict != rule.Regressed || visits != FirstLook+ConfirmVisits {
		t.Errorf("%s after %d visits", row.Verdict, visits)
	}
}

func TestAChangeThatOtherLayoutsLackIsNoRegression(t *testing.T) {
	unlucky := world{ratio: 1, extra: func(_ *rand.Rand, layout int) float64 {
		if layout < searchLayouts {
			return 1.2
		}
		return 0.99
	}}
	if got := unlucky.shares(100, 0.03, rowAlpha); got[rule.Regressed] > 0.02 {
		t.Errorf("verdicts: %v", got)
	}
}

// So uneven a cost is slow to prove: many runs end inconclusive, but hardly any may pass it.
func TestACostThatFewSamplesPayIsNotTrimmedAway(t *testing.T) {
	rare := world{ratio: 1, extra: func(r *rand.Rand, _ int) float64 {
		if r.IntN(8) == 0 {
			return 5
		}
		return 1
	}}
	if got := rare.shares(200, 0.03, rowAlpha); got[rule.Regressed] < 0.5 || got[rule.Unchanged] > 0.01 {
		t.Errorf("verdicts: %v", got)
	}
}
