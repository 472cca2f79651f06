package sequential

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// world makes pairs for a head that is ratio times as slow.
type world struct {
	ratio       float64
	longRatio   float64 // if long runs show another
	layoutNoise float64
	recorded    []float64                  // shifts to draw the noise from, instead of simulating it
	extra       func(r *rand.Rand) float64 // a factor on each short sample of the head
}

// A long pair costs this many short ones, and averages their noise.
const longCost = 5

func (w world) noise(r *rand.Rand) float64 {
	if w.recorded != nil {
		// Swapping the sides at random makes the truth exactly no change.
		return float64(2*r.IntN(2)-1) * w.recorded[r.IntN(len(w.recorded))]
	}
	if r.IntN(10) == 0 {
		return 0.08 * r.NormFloat64()
	}
	return 0.015 * r.NormFloat64()
}

// run samples as the gate does, until the row is settled or 60 short pairs are paid for.
func (w world) run(r *rand.Rand, threshold, alpha float64) (result Result, spent int) {
	var luck [24]float64
	for i := range luck {
		luck[i] = w.layoutNoise * r.NormFloat64()
	}
	row := &Row{Unit: rule.Time, Rule: rule.Rule{Gated: true, Threshold: threshold}, Alpha: alpha}
	trial := &Trial{Rows: []*Row{row}}
	for need := trial.Need(); need.Open && spent < 60; need = trial.Need() {
		length, cost, ratio := Short, 1, w.ratio
		if need.Long {
			if length, cost = Long, longCost; w.longRatio != 0 {
				ratio = w.longRatio
			}
		}
		layout := (trial.Rounds(length) + 11*int(length)) % len(luck)
		head := 0.0
		for range cost {
			extra := 1.0
			if w.extra != nil {
				extra = w.extra(r)
			}
			head += ratio * extra * math.Exp(luck[layout]+w.noise(r)) / float64(cost)
		}
		trial.Add(length, layout, map[string]stats.Pair{rule.Time: {Base: 1, Head: head, Iterations: 1}})
		spent += cost
	}
	trial.Close()
	if result = row.Result(); !result.Settled {
		result.Verdict = rule.Inconclusive
	}
	return result, spent
}

func (w world) shares(runs int, threshold, alpha float64) map[string]float64 {
	r, shares := rand.New(rand.NewPCG(1, 2)), map[string]float64{}
	for range runs {
		result, _ := w.run(r, threshold, alpha)
		shares[result.Verdict] += 1 / float64(runs)
	}
	return shares
}

// rowAlpha is one row's part of the error rate in a suite of 20.
const rowAlpha = rule.Alpha / 20

func TestLooksSpendTheErrorRateExactly(t *testing.T) {
	sum := 0.0
	for _, share := range lengthShare {
		sum += share * lastShare
		for pairs := range 10_000 {
			sum += share * lookShare(pairs)
		}
	}
	if math.Abs(sum-1) > 1e-12 {
		t.Errorf("the shares add up to %v", sum)
	}
}

func TestEarlyStoppingKeepsTheErrorRate(t *testing.T) {
	t.Parallel()
	// No threshold hides a false claim here, and the row has the whole error rate to itself.
	for _, layoutNoise := range []float64{0, 0.05} {
		got := world{ratio: 1, layoutNoise: layoutNoise}.shares(500, 0, rule.Alpha)
		if got[rule.Regressed] > rule.Alpha/2 {
			t.Errorf("layout noise %v: verdicts on no change: %v", layoutNoise, got)
		}
	}
	if got := (world{ratio: 1.0301}).shares(1000, 0.03, rowAlpha); got[rule.Unchanged] > rule.Alpha {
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
		"faster":                          {world{ratio: 0.9}, rule.Improved, rule.Unchanged},
		"the same":                        {world{ratio: 1}, rule.Unchanged, rule.Regressed},
		"a cache that stopped storing":    {world{ratio: 1, longRatio: 1000}, rule.Regressed, rule.Unchanged},
		"a periodic cost":                 {world{ratio: 1, longRatio: 1.2}, rule.Regressed, rule.Unchanged},
		"a cache that is slow to fill":    {world{ratio: 1.5, longRatio: 0.03}, rule.Improved, rule.Regressed},
		"more setup in the timer":         {world{ratio: 1.5, longRatio: 1}, "", rule.Regressed},
		"a little more setup in it":       {world{ratio: 1.05, longRatio: 1}, "", rule.Regressed},
		"a cost that few short pairs pay": {world{ratio: 1, extra: func(r *rand.Rand) float64 { return float64(1 + 4*(r.IntN(3)/2)) }}, "", rule.Unchanged},
	} {
		c.layoutNoise = 0.005
		if got := c.shares(200, 0.03, rowAlpha); c.want != "" && got[c.want] < 0.95 || got[c.never] > 0.02 {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestStopsEarlyOnALargeChange(t *testing.T) {
	result, spent := world{ratio: 2}.run(rand.New(rand.NewPCG(1, 2)), 0.03, rowAlpha)
	if result.Verdict != rule.Regressed || spent > 5+longCost {
		t.Errorf("%s for the price of %d pairs", result.Verdict, spent)
	}
}

func TestCounts(t *testing.T) {
	type pair struct {
		length     Length
		base, head float64
	}
	for name, c := range map[string]struct {
		pairs []pair
		want  string
		head  float64
	}{
		"short pairs alone decide nothing": {[]pair{{Short, 0, 1}, {Short, 0, 1}, {Short, 0, 1}, {Short, 0, 1}}, "", 0},
		"0 to 1 is decided at once":        {[]pair{{Short, 0, 1}, {Short, 0, 1}, {Long, 0, 1}}, rule.Regressed, 1},
		"the figure is the long run's":     {[]pair{{Short, 706, 706}, {Short, 709, 709}, {Long, 704, 704}}, rule.Unchanged, 704},
		"a cache that fills once":          {[]pair{{Short, 0, 9}, {Short, 0, 9}, {Long, 0, 0}, {Long, 0, 0}}, rule.Unchanged, 0},
		"one long pair does not overrule":  {[]pair{{Short, 3, 3}, {Short, 3, 3}, {Long, 3, 4}}, "", 0},
		"three do":                         {[]pair{{Short, 3, 3}, {Short, 3, 3}, {Long, 3, 4}, {Long, 3, 4}, {Long, 3, 4}}, rule.Regressed, 4},
	} {
		row := &Row{Unit: "allocs/op", Rule: rule.Rule{Gated: true, Threshold: 0.03, Floor: 1, Memory: true}, Alpha: rowAlpha}
		trial := &Trial{Rows: []*Row{row}}
		for layout, p := range c.pairs {
			trial.Add(p.length, layout, map[string]stats.Pair{row.Unit: {Base: p.base, Head: p.head, Iterations: 1}})
		}
		if got := row.Result(); got.Settled != (c.want != "") || got.Settled && (got.Verdict != c.want || got.Estimate.Head != c.head || row.Rule.Judge(got.Estimate) != c.want) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

// With one iteration a run, the runtime's own allocations show: a timer in half of the runs, and at times a thread.
func TestTheRuntimesStraysAreNoChange(t *testing.T) {
	const runs = 4000
	for added, want := range map[float64]string{0: rule.Unchanged, 64: rule.Regressed} {
		r, verdicts := rand.New(rand.NewPCG(1, 2)), map[string]int{}
		stray := func() float64 { return 16*float64(r.IntN(2)) + 5320*float64(r.IntN(30)/29) }
		for range runs {
			row := &Row{Unit: "B/op", Rule: rule.For("B/op", benchtext.Unit{}, true, rule.DefaultThreshold), Alpha: rowAlpha}
			trial := &Trial{Rows: []*Row{row}}
			for layout := 0; trial.Need().Open && layout < 16; layout++ {
				pairs := map[string]stats.Pair{row.Unit: {Base: stray(), Head: added + stray(), Iterations: 1}}
				trial.Add(Short, layout, pairs)
				trial.Add(Long, layout, pairs)
			}
			if result := row.Result(); result.Settled {
				verdicts[result.Verdict]++
			}
		}
		if runs-verdicts[want] > runs*rowAlpha {
			t.Errorf("with %v bytes added: %v", added, verdicts)
		}
	}
}
