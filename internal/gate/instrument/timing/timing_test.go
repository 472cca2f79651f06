package timing

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

func suite(n int, format string, noise float64) (fakes []fake) {
	for i := range n {
		fakes = append(fakes, fake{name: fmt.Sprintf(format, i), noise: noise})
	}
	return fakes
}

func TestFivePercentAmongTwenty(t *testing.T) {
	t.Parallel()
	const runs = 20
	verdicts := map[bool]map[string]int{false: {}, true: {}}
	for seed := range uint64(runs) {
		fakes := suite(20, "Benchmark%d", 0.022)
		fakes[seed].ratio = 1.05
		m := measure(t, seed, time.Minute, fakes...)
		for i, f := range fakes {
			verdicts[i == int(seed)][m.rows[f.name+" "+rule.Time].Verdict]++
		}
	}
	if verdicts[true][rule.Regressed] < runs*95/100 || verdicts[false][rule.Unchanged] < runs*19*95/100 || verdicts[false][rule.Regressed] > 0 {
		t.Errorf("slowed: %v; the others: %v", verdicts[true], verdicts[false])
	}
}

func TestOneAmongTwoThousand(t *testing.T) {
	t.Parallel()
	fakes := suite(2000, "BenchmarkWork/case%d", 0.03)
	fakes[1500].ratio, fakes[1999].allocs = 3, [2]float64{0, 1}
	m := measure(t, 1, time.Minute, fakes...)
	m.want(t, "BenchmarkWork/case1500", rule.Regressed)
	if got := m.rows["BenchmarkWork/case1999 allocs/op"].Verdict; got != rule.Regressed {
		t.Errorf("0 to 1 allocs/op is %s", got)
	}
	if first := slices.Compact(slices.Sorted(slices.Values(m.order[:len(fakes)]))); len(first) != len(fakes) {
		t.Errorf("only %d were screened before any had a second pair", len(first))
	}
}

func TestOnlyWhatNeedsItsSiblingsPaysForThem(t *testing.T) {
	m := measure(t, 1, time.Minute,
		fake{name: "BenchmarkA/fill", op: 500 * time.Millisecond, reach: plan.Unreached},
		fake{name: "BenchmarkA/sum", ratio: 2, alone: 0.01},
		fake{name: "BenchmarkA/other", ratio: 1.1, noise: 0.03},
	)
	m.want(t, "BenchmarkA/sum", rule.Regressed)
	m.want(t, "BenchmarkA/other", rule.Regressed)
	if sum, other := m.evidence["BenchmarkA/sum"], m.evidence["BenchmarkA/other"]; !sum.NeedsSiblings || other.NeedsSiblings {
		t.Errorf("sum needs its siblings: %t; other: %t", sum.NeedsSiblings, other.NeedsSiblings)
	}
}

func TestAChangeInASiblingIsNotClearedByLeavingItOut(t *testing.T) {
	measure(t, 1, time.Minute,
		fake{name: "BenchmarkA/fill", op: 500 * time.Millisecond, reach: plan.Unreached},
		fake{name: "BenchmarkA/sum", ratio: 1.5, alone: 1, reach: plan.Setup},
	).want(t, "BenchmarkA/sum", rule.Regressed)
}

func TestLongRunsDecide(t *testing.T) {
	after := func(n int, early, late float64) func(int) float64 {
		return func(at int) float64 {
			if at < n {
				return early
			}
			return late
		}
	}
	fakes := suite(12, "Benchmark%d", 0.005)
	fakes[0].ratioAt, fakes[1].ratioAt, fakes[2].ratioAt = after(150_000, 1, 1.5), after(150_000, 1.5, 1), after(900_000, 1, 1.5)
	m := measure(t, 1, 90*time.Second, fakes...)
	m.want(t, "Benchmark0", rule.Regressed)
	m.want(t, "Benchmark1", rule.Unchanged)
	m.want(t, "Benchmark2", rule.Regressed)
	if warnings := m.log.Warnings(); len(warnings) > 0 {
		t.Errorf("all had full runs, but: %q", warnings)
	}

	m = measure(t, 1, 20*time.Second, suite(20, "Benchmark%d", 0.005)...)
	if warnings := strings.Join(m.log.Warnings(), "\n"); !strings.Contains(warnings, "took about 200ms") {
		t.Errorf("no word of the shortened runs: %q", warnings)
	}
}

func TestACountThatWobblesInLongRunsIsUnchanged(t *testing.T) {
	m := measure(t, 1, time.Minute, fake{name: "BenchmarkA", allocsAt: func(side, n int) float64 { return float64(3680 + side*min(n/100_000, 1)) }})
	if row := m.rows["BenchmarkA allocs/op"]; row.Verdict != rule.Unchanged {
		t.Errorf("%+v", row)
	}
}

func TestLinksOnlyWhatItNeeds(t *testing.T) {
	m := measure(t, 1, time.Minute, fake{name: "BenchmarkA", ratio: 2, noise: 0.002, allocs: [2]float64{0, 1}})
	if m.want(t, "BenchmarkA", rule.Regressed); m.links > 3 || m.budget.Spent > 5*time.Second {
		t.Errorf("%d links and %v for a doubling", m.links, m.budget.Spent)
	}
	if m = measure(t, 1, 20*time.Second, fake{name: "BenchmarkNoisy", noise: 0.5}); m.links > 11 {
		t.Errorf("%d links of a second each, in a budget of 20", m.links)
	}
}

func TestASlowBenchmarkSaysWhatItNeeds(t *testing.T) {
	m := measure(t, 1, time.Minute, fake{name: "BenchmarkSlow", op: 25 * time.Second}, fake{name: "BenchmarkQuick", ratio: 1.2, noise: 0.01})
	m.want(t, "BenchmarkQuick", rule.Regressed)
	m.want(t, "BenchmarkSlow", rule.Inconclusive)
	if note := m.rows["BenchmarkSlow sec/op"].Note; !strings.Contains(note, "--budget of about 10m") || m.evidence["BenchmarkSlow"].Wants < 5*time.Minute {
		t.Errorf("it wants %v: %s", m.evidence["BenchmarkSlow"].Wants, note)
	}
}

func TestSetupGetsACheapScreen(t *testing.T) {
	fakes := suite(40, "Benchmark%d", 0.01)
	for i := range fakes {
		fakes[i].reach = plan.Setup
	}
	fakes[7].ratio, fakes[8].reach = 1.1, plan.Unreached
	m := measure(t, 1, time.Minute, fakes...)
	m.want(t, "Benchmark7", rule.Regressed)
	m.want(t, "Benchmark9", rule.Unchanged)
	if m.budget.Spent > 20*time.Second || slices.Contains(m.order, "Benchmark8") || !m.evidence["Benchmark9"].Readings[0].Skipped {
		t.Errorf("spent %v; %+v", m.budget.Spent, m.evidence["Benchmark9"].Readings[0])
	}
}

func TestFailures(t *testing.T) {
	when := func(test func(side, n int, paired, siblings bool) bool) func(int, int, bool, bool) string {
		return func(side, n int, paired, siblings bool) string {
			if test(side, n, paired, siblings) {
				return "it broke"
			}
			return ""
		}
	}
	m := measure(t, 1, time.Minute,
		fake{name: "BenchmarkA/late", fails: when(func(side, n int, _, _ bool) bool { return side == plan.Head && n > 1<<19 })},
		fake{name: "BenchmarkA/fine"},
		fake{name: "BenchmarkPort", ratio: 2, fails: when(func(side, _ int, paired, _ bool) bool { return paired && side == plan.Base })},
		fake{name: "BenchmarkB/fill", op: time.Second, reach: plan.Unreached},
		fake{name: "BenchmarkB/sum", ratio: 2, fails: when(func(_, _ int, _, siblings bool) bool { return !siblings })},
	)
	for name, e := range m.evidence {
		if strings.Contains(e.Failure, "it broke") != (name == "BenchmarkA/late") {
			t.Errorf("%s has the failure %q", name, e.Failure)
		}
	}
	m.want(t, "BenchmarkA/fine", rule.Unchanged)
	m.want(t, "BenchmarkPort", rule.Regressed)
	m.want(t, "BenchmarkB/sum", rule.Regressed)
	if warnings := m.log.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "BenchmarkPort cannot run at once") {
		t.Errorf("warnings: %q", warnings)
	}
}

// As in roaring: the first pair of a late sub-benchmark runs all earlier ones, which takes longer than the budget.
func TestDearSiblingsDoNotStarveTheOthers(t *testing.T) {
	for _, reach := range []plan.Reach{plan.Setup, plan.Timed} {
		fakes := []fake{{name: "BenchmarkQuick", ratio: 1.4, noise: 0.02}, {name: "BenchmarkFamily/first", ratio: 1.4, noise: 0.02}}
		for i := range 12 {
			fakes = append(fakes,
				fake{name: fmt.Sprint("BenchmarkFamily/large", i), op: 3 * time.Second, reach: reach},
				fake{name: fmt.Sprint("BenchmarkFamily/small", i), reach: reach, noise: 0.02})
		}
		m := measure(t, 1, time.Minute, fakes...)
		m.want(t, "BenchmarkQuick", rule.Regressed)
		m.want(t, "BenchmarkFamily/first", rule.Regressed)
	}
}

func TestANoisyScreenWithDearSiblingsWaitsForTheTimedRows(t *testing.T) {
	for seed := range uint64(10) {
		fakes := []fake{{name: "BenchmarkTimed", ratio: 1.06, noise: 0.06}, {name: "BenchmarkFamily/fill", op: 2 * time.Second, reach: plan.Unreached}}
		for _, f := range suite(8, "BenchmarkFamily/case%d", 0.08) {
			f.reach = plan.Setup
			fakes = append(fakes, f)
		}
		measure(t, seed, time.Minute, fakes...).want(t, "BenchmarkTimed", rule.Regressed)
	}
}
