package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestRankOfBoundMatchesTheMannWhitneyTable(t *testing.T) {
	// The tables give the largest U that is significant; the rank is one more.
	for _, c := range []struct {
		m, n  int
		alpha float64
		u     int
	}{{3, 3, 0.05, -1}, {4, 4, 0.05, 0}, {10, 10, 0.05, 23}, {10, 10, 0.01, 16}, {5, 20, 0.05, 20}, {20, 20, 0.05, 127}} {
		if got := rankOfBound(c.m, c.n, c.alpha); got != c.u+1 {
			t.Errorf("rankOfBound(%d, %d, %v) = %d, want %d", c.m, c.n, c.alpha, got, c.u+1)
		}
	}
}

func TestKthDifferenceMatchesSortingAllPairs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.OneOf(rapid.Float64Range(-1e9, 1e9), rapid.SampledFrom([]float64{0, 1, 2})), 1, 12)
		xs, ys := values.Draw(t, "xs"), values.Draw(t, "ys")
		slices.Sort(xs)
		slices.Sort(ys)
		var all []float64
		for _, x := range xs {
			for _, y := range ys {
				all = append(all, y-x)
			}
		}
		slices.Sort(all)
		k := rapid.IntRange(1, len(all)).Draw(t, "k")
		if got := kthDifference(xs, ys, k); got != all[k-1] {
			t.Fatalf("got %v, want %v", got, all[k-1])
		}
	})
}

func TestUnpairedLeavesItsArgumentsInOrder(t *testing.T) {
	base := []float64{4, 3, 2, 1}
	Unpaired(base, []float64{8, 7, 6, 5}, 0.05)
	if !slices.Equal(base, []float64{4, 3, 2, 1}) {
		t.Errorf("base became %v", base)
	}
}

func TestTotalIsAPairedTTest(t *testing.T) {
	// Differences 1, 2, 3, 6: mean 3, standard error 1.0801, t = 3.1824 at 3 degrees of freedom.
	var groups []Group
	for _, diff := range []float64{1, 2, 3, 6} {
		groups = append(groups, Group{{Base: 0, Head: diff, Iterations: 1}})
	}
	e := Total(groups, 0.05)
	if e.Head != 3 || math.Abs(e.Hi-6.4374) > 1e-3 || math.Abs(e.Lo+0.4374) > 1e-3 || math.Abs(e.P-0.0691) > 1e-3 {
		t.Errorf("got %+v", e)
	}
}

// noisy is like a shared machine: a sharp peak, and one sample in five up to 60% slower.
func noisy(r *rand.Rand) float64 {
	value := 1 + 0.02*r.NormFloat64()
	if r.IntN(5) == 0 {
		value *= 1 + 0.6*r.Float64()
	}
	return value
}

func TestIntervalsHoldTheTruth(t *testing.T) {
	const runs, ratio = 2000, 1.1
	paired := func(estimate func([]Group, float64) Estimate, layouts, pairs int) func(*rand.Rand) Estimate {
		return func(r *rand.Rand) Estimate {
			groups := make([]Group, layouts)
			for i := range groups {
				luck := math.Exp(0.02 * r.NormFloat64())
				for range pairs {
					groups[i] = append(groups[i], Pair{noisy(r), ratio * luck * noisy(r), 1})
				}
			}
			return estimate(groups, 0.05)
		}
	}
	for name, estimate := range map[string]func(*rand.Rand) Estimate{
		"typical 6x1":  paired(Typical, 6, 1),
		"typical 6x2":  paired(Typical, 6, 2),
		"typical 6x6":  paired(Typical, 6, 6),
		"typical 12x1": paired(Typical, 12, 1),
		"typical 24x6": paired(Typical, 24, 6),
		"total 6x6":    paired(Total, 6, 6),
		"unpaired": func(r *rand.Rand) Estimate {
			var base, head []float64
			for range 10 {
				base, head = append(base, noisy(r)), append(head, ratio*noisy(r))
			}
			return Unpaired(base, head, 0.05)
		},
	} {
		r, held := rand.New(rand.NewPCG(1, 2)), 0
		for range runs {
			if e := estimate(r); e.Lo <= (ratio-1)*e.Base && (ratio-1)*e.Base <= e.Hi {
				held++
			}
		}
		if share := float64(held) / runs; share < 0.93 || share > 0.99 {
			t.Errorf("%s: the 95%% interval held the truth in %.1f%% of runs", name, 100*share)
		}
	}
}

// A look in a suite of 20 has an error rate of about this, far out in the tails.
func TestTypicalHoldsASmallErrorRateWithFewPairs(t *testing.T) {
	const alpha, runs = 5e-4, 40_000
	r := rand.New(rand.NewPCG(1, 2))
	for _, pairs := range []int{minPairsToClip, 21} {
		missed := 0
		for range runs {
			groups := make([]Group, pairs)
			for i := range groups {
				groups[i] = Group{{Base: 1, Head: math.Exp(0.03 * r.NormFloat64()), Iterations: 1}}
			}
			if e := Typical(groups, alpha); e.Lo > 0 || e.Hi < 0 {
				missed++
			}
		}
		if missed > 2*alpha*runs {
			t.Errorf("with %d pairs, %d of %d intervals missed the truth", pairs, missed, runs)
		}
	}
}
