package decide

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

func noisy(r *rand.Rand, ratio float64) func(Need, int) stats.Pair {
	return func(Need, int) stats.Pair {
		return stats.Pair{Base: 1, Head: ratio * math.Exp(0.02*r.NormFloat64()), Iterations: 1}
	}
}

func TestEachVerdictWaitsForThePrecision(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	precise := rule.Rule{Gated: true, Threshold: 0.03, Goals: rule.Goals{Precision: 0.01}}
	for ratio, want := range map[float64]string{0.7: rule.Improved, 1: rule.Unchanged, 1.3: rule.Regressed} {
		const runs = 200
		covered := 0
		for range runs {
			got, pairs := follow(precise, 400, noisy(r, ratio))
			e := got.Estimate
			if got.Verdict != want || pairs == 400 || max(e.Head-e.Base-e.Lo, e.Hi-e.Head+e.Base) > 0.01*e.Base {
				t.Fatalf("a ratio of %v is %s after %d pairs: %+v", ratio, got.Verdict, pairs, e)
			}
			if e.Lo <= (ratio-1)*e.Base && (ratio-1)*e.Base <= e.Hi {
				covered++
			}
		}
		if covered < 0.9*runs {
			t.Errorf("%d of %d intervals hold the ratio %v", covered, runs, ratio)
		}
	}
}

func TestAGainIsClaimedOnlyIfItIsSure(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	wanting := rule.Rule{Gated: true, Threshold: 0.03, Goals: rule.Goals{Gain: 0.1}}
	claims := func(ratio float64) (n int) {
		for range 400 {
			if got, _ := follow(wanting, 48, noisy(r, ratio)); wanting.Gains(got.Estimate) {
				n++
			}
		}
		return n
	}
	if short, past := claims(0.9001), claims(0.88); short > 20 || past < 380 {
		t.Errorf("of 400 runs, %d claim a gain just short of 10%%, and %d one of 12%%", short, past)
	}
}

// Overtime ends with the proof, so the last look must then have the precision.
func TestAProvenRowIsPrecise(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	goals := rule.Goals{Gain: 0.01, Precision: 0.01}
	for range 100 {
		test := &Test{Design: ofTime, Alpha: rule.Alpha}
		row := test.NewRow("unit", "", rule.Rule{Gated: true, Threshold: 0.03, RuleOut: 0.2, Goals: goals})
		for range 9 {
			test.NewRow("other", "", rule.Rule{Gated: true})
		}
		for layout := 0; layout == 0 || !row.Proven(); layout++ {
			row.Add(Sample{Pair: noisy(r, 0.9)(Screen, 0), Layout: layout, Long: row.Need() == Check})
			test.Look()
		}
		if test.Close(); !goals.IsPrecise(row.Result().Estimate) {
			t.Fatalf("got %+v", row.Result().Estimate)
		}
	}
}
