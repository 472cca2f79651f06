package sample

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

var update = flag.Bool("update", false, "write the golden traces")

// Each trace shows every link and every batch of pairs, in order.
func TestTraces(t *testing.T) {
	for name, c := range map[string]struct {
		budget time.Duration
		fakes  []fake
	}{
		"unchanged":  {time.Minute, []fake{{name: "BenchmarkA"}, {name: "BenchmarkB/x"}, {name: "BenchmarkB/y"}}},
		"suspect":    {time.Minute, []fake{{name: "BenchmarkA"}, {name: "BenchmarkSlower", ratio: 2}}},
		"late-cost":  {time.Minute, []fake{{name: "BenchmarkLate", lateRate: 2}}},
		"warm-up":    {time.Minute, []fake{{name: "BenchmarkWarmsUp", ratio: 2, lateRate: 1}}},
		"noisy":      {10 * time.Second, []fake{{name: "BenchmarkA"}, {name: "BenchmarkNoisy", noise: 0.02}}},
		"dear":       {20 * time.Second, []fake{{name: "BenchmarkDear", op: 2 * time.Second}, {name: "BenchmarkA"}, {name: "BenchmarkB"}}},
		"new-broken": {time.Minute, []fake{{name: "BenchmarkNew", added: true}, {name: "BenchmarkBroken", fails: true}}},
	} {
		m := measure(t, 1, c.budget, c.fakes...)
		for _, f := range c.fakes {
			fmt.Fprintln(&m.trace, f.name, m.verdict(f.name))
		}
		path := "testdata/" + name + ".golden"
		if *update {
			if err := os.WriteFile(path, []byte(m.trace.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, _ := os.ReadFile(path)
		if diff := cmp.Diff(string(want), m.trace.String()); diff != "" {
			t.Errorf("%s (-want +got; -update rewrites it):\n%s", path, diff)
		}
	}
}

func TestOneAmongTwoThousand(t *testing.T) {
	t.Parallel()
	fakes := suite(2000, "BenchmarkWork/case%d", 0.05)
	fakes[1500].ratio = 3
	measure(t, 1, 20*time.Second, fakes...).want(t, "BenchmarkWork/case1500", rule.Regressed)
}

func TestLinksOnlyWhatItNeeds(t *testing.T) {
	if m := measure(t, 1, 20*time.Second, fake{name: "BenchmarkNoisy", noise: 0.5}); m.links != leastLayouts-1 {
		t.Errorf("%d links of a second each, in a budget of 20", m.links)
	}
}

func TestTheBudgetIsAHardLimit(t *testing.T) {
	for seed := range uint64(20) {
		if m := measure(t, seed, 5*time.Second, suite(30, "Benchmark%d", 0.2)...); m.budget.Left() < 0 {
			t.Fatalf("it has spent %v", m.budget.Spent)
		}
	}
}

func TestASlowBenchmarkSaysWhatItNeeds(t *testing.T) {
	m := measure(t, 1, time.Minute, fake{name: "BenchmarkSlow", op: 25 * time.Second}, fake{name: "BenchmarkQuick", ratio: 1.2, noise: 0.01})
	m.want(t, "BenchmarkQuick", rule.Regressed)
	m.want(t, "BenchmarkSlow", rule.Inconclusive)
	if e := m.evidence["BenchmarkSlow"]; !strings.Contains(e.Readings[0].Note, "--budget of about 10m") || e.Wants < 5*time.Minute {
		t.Errorf("it wants %v: %s", e.Wants, e.Readings[0].Note)
	}
}

func TestDearBenchmarksDoNotStarveTheOthers(t *testing.T) {
	fakes := suite(24, "BenchmarkFamily/large%d", 0.02)
	for i := range fakes {
		fakes[i].op = 3 * time.Second
	}
	m := measure(t, 1, time.Minute, append(fakes, fake{name: "BenchmarkQuick", ratio: 1.06, noise: 0.02}, fake{name: "BenchmarkSame", noise: 0.01})...)
	m.want(t, "BenchmarkQuick", rule.Regressed)
	m.want(t, "BenchmarkSame", rule.Unchanged)
}
