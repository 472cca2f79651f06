package decide

import (
	"cmp"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

var ofTime = Design{Screening: 3, Confirming: 2, Checked: true}

// follow gives the row what it needs, until it is settled or has had so many pairs.
func follow(r rule.Rule, most int, draw func(need Need, layout int) stats.Pair) (result Result, pairs int) {
	test := &Test{Design: ofTime, Alpha: rule.Alpha}
	row := test.NewRow("unit", "", r)
	for ; row.Open() && pairs < most; pairs++ {
		need := row.Need()
		row.Add(Sample{Pair: draw(need, pairs%24), Layout: pairs % 24, Long: need == Check || need == Verify, Longer: need == Confirm})
		test.Look()
	}
	test.Close()
	return row.Result(), pairs
}

// world makes pairs for a head that is ratio times as slow.
type world struct {
	ratio       float64
	longRatio   float64 // if long runs show another
	setup       float64 // what the head pays once in a run, as a share of a short one
	layoutNoise float64
	extra       func(r *rand.Rand) float64 // a factor on each short run of the head
}

func (w world) run(r *rand.Rand, threshold float64) (Result, int) {
	var luck [24]float64
	for i := range luck {
		luck[i] = w.layoutNoise * r.NormFloat64()
	}
	return follow(rule.Rule{Gated: true, Threshold: threshold}, 48, func(need Need, layout int) stats.Pair {
		parts := map[Need]int{Screen: 1, Confirm: 4, Check: 20, Verify: 60}[need]
		ratio := w.ratio + w.setup/float64(parts)
		if need == Check || need == Verify {
			ratio = cmp.Or(w.longRatio, ratio)
		}
		extra := 0.0
		for i := 0; i < parts && w.extra != nil; i++ {
			extra += (w.extra(r) - 1) / float64(parts)
		}
		return stats.Pair{Base: 1, Head: ratio * (1 + extra) * math.Exp(luck[layout]+0.02*r.NormFloat64()), Iterations: float64(parts)}
	})
}

func (w world) shares(runs int, threshold float64) map[string]float64 {
	r, shares := rand.New(rand.NewPCG(1, 2)), map[string]float64{}
	for range runs {
		result, _ := w.run(r, threshold)
		shares[result.Verdict] += 1 / float64(runs)
	}
	return shares
}

func TestLooksSpendTheErrorRateExactly(t *testing.T) {
	for _, pairs := range []int{3, 4, 9, 100, 5000} {
		var l looks
		sum := 0.0
		for n := 4; n <= pairs; n++ {
			sum += l.due(n, false)
		}
		if last := l.due(pairs, true); math.Abs(sum+last-1) > 1e-12 || last < 0.5 {
			t.Errorf("after %d pairs the early looks have %v, and the last %v", pairs, sum, last)
		}
	}
}

func TestEarlyStoppingKeepsTheErrorRate(t *testing.T) {
	t.Parallel()
	// No threshold hides a false claim here.
	for _, layoutNoise := range []float64{0, 0.05} {
		if got := (world{ratio: 1, layoutNoise: layoutNoise}).shares(1000, 0); got[rule.Regressed] > rule.Alpha {
			t.Errorf("layout noise %v: verdicts on no change: %v", layoutNoise, got)
		}
	}
	if got := (world{ratio: 1.0301}).shares(2000, 0.03); got[rule.Unchanged] > rule.Alpha {
		t.Errorf("verdicts on a change just past the threshold: %v", got)
	}
}

func TestVerdicts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		world
		want, never string
	}{
		"slower":                          {world{ratio: 1.05}, rule.Regressed, rule.Unchanged},
		"faster":                          {world{ratio: 0.8}, rule.Improved, rule.Regressed},
		"the same":                        {world{ratio: 1}, rule.Unchanged, rule.Regressed},
		"a cache that stopped storing":    {world{ratio: 1, longRatio: 1000}, rule.Regressed, rule.Unchanged},
		"a periodic cost":                 {world{ratio: 1, longRatio: 1.2}, rule.Regressed, rule.Unchanged},
		"a cache that is slow to fill":    {world{ratio: 1.5, longRatio: 0.03}, rule.Improved, rule.Regressed},
		"more setup in the timer":         {world{ratio: 1, setup: 0.5}, "", rule.Regressed},
		"a little more setup in it":       {world{ratio: 1, setup: 0.05}, "", rule.Regressed},
		"a cost that few short pairs pay": {world{ratio: 1, extra: func(r *rand.Rand) float64 { return float64(1 + 4*(r.IntN(3)/2)) }}, "", rule.Unchanged},
	} {
		c.layoutNoise = 0.005
		if got := c.shares(400, 0.03); c.want != "" && got[c.want] < 0.95 || got[c.never] > 0.02 {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestStopsEarlyOnALargeChange(t *testing.T) {
	if result, pairs := (world{ratio: 2}).run(rand.New(rand.NewPCG(1, 2)), 0.03); result.Verdict != rule.Regressed || pairs > 7 {
		t.Errorf("%s after %d pairs", result.Verdict, pairs)
	}
}

func TestAnIntervalBelowTheThresholdIsNotSlower(t *testing.T) {
	heads := []float64{0.95, 0.99, 0.96, 0.98, 0.94, 1, 0.95, 0.99}
	result, pairs := follow(rule.Rule{Gated: true, Threshold: 0.03}, len(heads), func(_ Need, i int) stats.Pair {
		return stats.Pair{Base: 1, Head: heads[i], Iterations: 1}
	})
	if e := result.Estimate; result.Verdict != rule.Unchanged || e.Lo > -0.03 || pairs != 4 {
		t.Errorf("%s after %d pairs, within %+v", result.Verdict, pairs, e)
	}
}

func TestCounts(t *testing.T) {
	for name, c := range map[string]struct {
		short, long [2]float64
		most        int
		want        string
		head        float64
	}{
		"short pairs alone decide nothing": {[2]float64{0, 1}, [2]float64{0, 1}, 6, rule.Inconclusive, 1},
		"0 to 1":                           {[2]float64{0, 1}, [2]float64{0, 1}, 7, rule.Regressed, 1},
		"the figure is the long run's":     {[2]float64{706, 706}, [2]float64{704, 704}, 4, rule.Unchanged, 704},
		"a cache that fills once":          {[2]float64{0, 9}, [2]float64{0, 0}, 9, rule.Unchanged, 0},
		"one long pair does not overrule":  {[2]float64{3, 3}, [2]float64{3, 4}, 4, rule.Inconclusive, 4},
		"three fresh ones do":              {[2]float64{3, 3}, [2]float64{3, 4}, 7, rule.Regressed, 4},
	} {
		result, _ := follow(rule.For("allocs/op", benchtext.Unit{}, true, 0.03), c.most, func(need Need, _ int) stats.Pair {
			if need == Check || need == Verify {
				return stats.Pair{Base: c.long[0], Head: c.long[1], Iterations: 1e6}
			}
			return stats.Pair{Base: c.short[0], Head: c.short[1], Iterations: 1e4}
		})
		if result.Verdict != c.want || result.Estimate.Head != c.head {
			t.Errorf("%s: %+v", name, result)
		}
	}
}

// In one run of four, a pooled buffer has to be made again, on either side.
func TestAPoolIsNoExactCount(t *testing.T) {
	const runs = 4000
	r, alarms := rand.New(rand.NewPCG(1, 2)), 0
	draw := func() float64 { return 1000 + 110*float64(r.IntN(4)/3) }
	for range runs {
		result, _ := follow(rule.For("B/op", benchtext.Unit{}, true, 0.03), 24, func(Need, int) stats.Pair {
			return stats.Pair{Base: draw(), Head: draw(), Iterations: 1e4}
		})
		if result.Verdict == rule.Regressed {
			alarms++
		}
	}
	if alarms > runs/200 {
		t.Errorf("%d false alarms in %d runs", alarms, runs)
	}
}

// With one iteration a run, the runtime's own allocations show: a timer in half of the runs, and at times a thread.
func TestTheRuntimesStraysAreNoChange(t *testing.T) {
	const runs = 4000
	for added, want := range map[float64]string{0: rule.Unchanged, 64: rule.Regressed} {
		r, verdicts := rand.New(rand.NewPCG(1, 2)), map[string]int{}
		stray := func() float64 { return 16*float64(r.IntN(2)) + 5320*float64(r.IntN(30)/29) }
		for range runs {
			result, _ := follow(rule.For("B/op", benchtext.Unit{}, true, rule.DefaultThreshold), 32, func(Need, int) stats.Pair {
				return stats.Pair{Base: stray(), Head: added + stray(), Iterations: 1}
			})
			verdicts[result.Verdict]++
		}
		if runs-verdicts[want] > runs/400 {
			t.Errorf("with %v bytes added: %v", added, verdicts)
		}
	}
}

func TestFreshPairsClearASuspectWhoseLongPairIsFarBetter(t *testing.T) {
	result, pairs := follow(rule.Rule{Gated: true, Threshold: 0.03}, 100, func(need Need, i int) stats.Pair {
		head := 1.0
		if i < 3 {
			head = 1.05
		}
		if need == Check || need == Verify {
			head = 0.8
		}
		return stats.Pair{Base: 1, Head: head + 0.001*float64(i%2), Iterations: 1}
	})
	if result.Verdict == rule.Inconclusive || result.Verdict == rule.Regressed || pairs > 20 {
		t.Errorf("%s after %d pairs", result.Verdict, pairs)
	}
}

// The figures are like those of a client whose pool of buffers refills now and then.
func TestACountRegressesOnlyIfItsLongPairsSaySo(t *testing.T) {
	long := []stats.Pair{{Base: 11, Head: 41}, {Base: 36, Head: 34}, {Base: 40, Head: 15}, {Base: 20, Head: 22}}
	taken := 0
	result, _ := follow(rule.Rule{Gated: true, Memory: true, Threshold: 0.03, Floor: 16, Stray: 8 << 10}, 30, func(need Need, i int) stats.Pair {
		if need == Check || need == Verify {
			pair := long[taken%len(long)]
			taken, pair.Iterations = taken+1, 100_000
			return pair
		}
		return stats.Pair{Base: 1000, Head: 1100 + float64(i%3), Iterations: 5000}
	})
	if result.Verdict == rule.Regressed {
		t.Errorf("%+v", result.Estimate)
	}
}
