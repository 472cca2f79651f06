package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

func harmlessProject(t *testing.T) *project {
	t.Helper()
	p := newProject(t, map[string]string{"cost.go": costFile(1000), "shop_test.go": benchFile("", "func BenchmarkCalm(b *testing.B) { report(b, min(cost, 1)) }\n")})
	p.write(map[string]string{"cost.go": costFile(2000)})
	return p
}

func TestNoPassWithoutEvidence(t *testing.T) {
	t.Parallel()
	p := harmlessProject(t)
	o := p.gate("--budget=1ns").want(3)
	if row := o.row("BenchmarkCalm-2", "sec/op"); row.Bound != nil || row.RuleOut != 0.2 {
		t.Errorf("a row without samples is %+v", row)
	}
	saved := filepath.Join(t.TempDir(), "verdict.json")
	if err := os.WriteFile(saved, []byte(o.stdout), 0o644); err != nil {
		t.Fatal(err)
	}
	p.run("merge", saved).want(3, "no pass: example.com/shop BenchmarkCalm-2 has not ruled out", `ignore: ["BenchmarkCalm"]`)
	p.run("merge", "--rule-out=off", saved).want(0)
	p.gate("--budget=1ns", "--rule-out=off").want(0)
	p.write(map[string]string{".tensorbench.yaml": "version: 1\nbudget: 1ns\n"})
	p.gate().want(3)
	p.write(map[string]string{".tensorbench.yaml": "version: 1\nbudget: 1ns\nrule-out: off\n"})
	p.gate().want(0)
	p.gate("--rule-out=50%").want(3)
	p.gate("--rule-out=20").want(2, "percentage")
}

func TestMaxTimeEndsARunThatHangs(t *testing.T) {
	long(t)
	t.Parallel()
	p := newProject(t, map[string]string{"cost.go": costFile(1000), "shop_test.go": benchFile("time", `
func BenchmarkStuck(b *testing.B) { report(b, cost); time.Sleep(time.Hour) }
`)})
	p.write(map[string]string{"cost.go": costFile(1001)})
	p.gate("--max-time=25s", "--timeout=1h").want(3, "raise --max-time").wantVerdicts("sec/op", verdicts{"BenchmarkStuck-2": results.Inconclusive})
	p.gate("--max-time=1ms").want(2, "--max-time of 1ms was over")
}

func TestAThresholdGatesItsUnit(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"cost.go": costFile(1000), "shop_test.go": benchFile("", `
func BenchmarkCache(b *testing.B) { report(b, 1); b.ReportMetric(cost, "hits") }
`)})
	policy := func(more string) map[string]string {
		return map[string]string{"cost.go": costFile(500), ".tensorbench.yaml": "version: 1\nthresholds: [{unit: hits, threshold: 5%" + more + "}]\n"}
	}
	p.write(policy(""))
	p.gate().want(3, "add better: lower or better: higher")
	p.write(policy(", better: higher"))
	p.gate().want(1).wantVerdicts("hits", verdicts{"BenchmarkCache-2": results.Regressed})
}

func TestASkipOnBothSidesIsNamedAndAFlagCuresIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"cost.go": costFile(1000), "shop_test.go": benchFile("flag", `
var heavy = flag.Bool("heavy", false, "")

func BenchmarkWork(b *testing.B) {
	b.Run("light", func(b *testing.B) { report(b, 1) })
	b.Run("heavy", func(b *testing.B) {
		if !*heavy {
			b.Skip("give -heavy")
		}
		report(b, cost)
	})
}
`)})
	p.write(map[string]string{"cost.go": costFile(3000)})
	p.gate().want(0, "skipped on both sides, and so not tested: BenchmarkWork/heavy", "give -heavy")
	p.gate("--test-arg=-heavy").want(1, "--test-arg=-heavy")
	p.gate("--test-arg=-test.count=5").want(2, "the gate sets that flag itself")
	p.write(map[string]string{".tensorbench.yaml": "version: 1\ntest-args: [-heavy]\n"})
	p.gate().want(1)
}

func TestAValgrindThatDoesNotStartIsAnError(t *testing.T) {
	t.Parallel()
	p, tools := harmlessProject(t), t.TempDir()
	if err := os.WriteFile(filepath.Join(tools, "valgrind"), []byte("#!/bin/sh\necho failed to start tool >&2\nexit 1\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	p.env = []string{"PATH=" + tools + string(os.PathListSeparator) + os.Getenv("PATH")}
	p.gate("--counter=callgrind").want(2, "valgrind does not start", "failed to start tool")
}

// Reach reads object files and probes package testing, and turns use its private fields. A warning would say that a check of those has failed.
func TestGateWorksUnderTheOldestAndTheNewestGo(t *testing.T) {
	long(t)
	for _, toolchain := range []string{"go1.23.12", "go1.27.3"} {
		t.Run(toolchain, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, map[string]string{"go.mod": "module example.com/shop\n\ngo 1.23\n", "cost.go": costFile(1000), "shop_test.go": benchFile("", `
var never bool
var sink float64

//go:noinline
func work() (x float64) {
	for i := 0.0; i < cost; i++ {
		x += i * x
	}
	return x
}

func BenchmarkWork(b *testing.B)    { for range b.N { sink += work() } }
func BenchmarkDormant(b *testing.B) { if never { work() }; report(b, 1) }
`)})
			p.write(map[string]string{"cost.go": costFile(10_000)})
			p.env = []string{"GOTOOLCHAIN=" + toolchain}
			o := p.gate("--threshold=50%").want(1, `"toolchain": "`+toolchain)
			if row := o.row("BenchmarkDormant-2", "sec/op"); row.Evidence != results.Unreached || len(o.comparison().Warnings) > 0 {
				t.Errorf("the dormant one is %s, with the warnings %q", row.Evidence, o.comparison().Warnings)
			}
		})
	}
}
