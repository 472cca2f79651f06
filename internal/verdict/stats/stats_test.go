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
		"total 6x1":  paired(Total, 6, 1),
		"total 6x2":  paired(Total, 6, 2),
		"total 6x6":  paired(Total, 6, 6),
		"total 12x1": paired(Total, 12, 1),
		"total 24x6": paired(Total, 24, 6),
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

// The rows' true variances are drawn as Common takes them to be, with 6 degrees of freedom around 4.
func TestCommonFindsWhatRowsShare(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	chiSquare := func(freedom int) (sum float64) {
		for range freedom {
			z := r.NormFloat64()
			sum += z * z
		}
		return sum / float64(freedom)
	}
	var alike, apart []Spread
	for i := range 4000 {
		alike = append(alike, Spread{4 / chiSquare(6) * chiSquare(2), 2})
		apart = append(apart, Spread{math.Pow(10, float64(i%7)) * chiSquare(2), 2})
	}
	if got := Common(alike); math.Abs(got.Variance-4) > 0.4 || math.Abs(got.Freedom-6) > 1.5 {
		t.Errorf("got %+v, want a variance of 4 with 6 degrees of freedom", got)
	}
	if got := Common(apart); got.Freedom > 1 {
		t.Errorf("rows that differ by powers of ten lend each other %v degrees of freedom", got.Freedom)
	}
	if got := Common(alike[:3]); got.Freedom != 0 {
		t.Errorf("three rows give %+v", got)
	}
}
