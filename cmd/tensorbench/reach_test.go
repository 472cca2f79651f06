package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/internal/gate/reach/reachtest"
	"github.com/tensorbench/tensorbench/results"
)

func TestGateSkipsNothingThatAnEditSlows(t *testing.T) {
	long(t)
	t.Parallel()
	for seed := range uint64(2) {
		c := reachtest.Generate(seed)
		p := newProject(t, c.Base)
		p.write(c.Head)
		// The budget need not settle a row, only keep it from passing.
		o := p.gate("--budget=4s")
		for name, kind := range c.Kinds {
			row := o.row(name+"-2", "sec/op")
			slowed, untouched := slices.Contains(c.Slowed, name), slices.Contains(c.Untouched, name) && kind != "sibling"
			if slowed && row.Verdict != results.Regressed && row.Verdict != results.Inconclusive ||
				!slowed && row.Verdict == results.Regressed || untouched && row.Evidence != results.Unreached {
				t.Errorf("seed %d: %s, after an edit of the kind %s, is %s and %s: %s", seed, name, kind, row.Verdict, row.Evidence, row.Note)
			}
		}
	}
}

func TestGateSaysWhatEachRowRestsOn(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"cost.go":             costFile(1000),
		"other/other_test.go": benchFile("", "func BenchmarkOther(b *testing.B) { report(b, 1) }\n"),
		"shop_test.go": benchFile("", `
var never bool

//go:noinline
func read() float64 { return cost }

func BenchmarkFar(b *testing.B)     { report(b, 1) }
func BenchmarkDormant(b *testing.B) { if never { read() }; report(b, 1) }
func BenchmarkSetup(b *testing.B)   { read(); b.ResetTimer(); report(b, 1) }
func BenchmarkBroken(b *testing.B)  { if never { read() }; b.Fatal("no GPU") }

// Its own code has changed, and it was entered before the timer was reset.
func BenchmarkInlined(b *testing.B) { b.ResetTimer(); report(b, min(cost, 1)) }
`),
	})
	p.write(map[string]string{"cost.go": costFile(2000)})
	want := map[string]results.Evidence{
		"Other": results.Identical, "Far": results.Unreached, "Dormant": results.Unreached, "Setup": results.Measured, "Inlined": results.Measured,
	}
	for _, probed := range []string{"running 4 top-level", "running 3 top-level"} { // the second run remembers the dormant one
		o := p.gate().want(0, probed, "BenchmarkBroken of example.com/shop is not tested")
		for name, evidence := range want {
			if row := o.row("Benchmark"+name+"-2", "sec/op"); row.Evidence != evidence || row.Verdict != results.Unchanged {
				t.Errorf("%s is %s and %s, want unchanged and %s", name, row.Verdict, row.Evidence, evidence)
			}
		}
	}
	if row := p.gate("--all", "--bench=Far").want(0).row("BenchmarkFar-2", "sec/op"); row.Evidence != results.Measured {
		t.Errorf("with --all, the evidence is %s", row.Evidence)
	}

	saved := t.TempDir()
	p.gate("--bench=Far", "--save", saved).want(0)
	p.run("compare", "--format=json", filepath.Join(saved, "base.txt"), filepath.Join(saved, "head.txt")).
		want(0, `"unreached"`).wantVerdicts("sec/op", verdicts{"BenchmarkFar-2": results.Unchanged})
}

func TestGateFollowsAChangeOutOfTheBinary(t *testing.T) {
	t.Parallel()
	changing := func(cost int) map[string]string {
		return map[string]string{
			"nested/cost.go":   costFile(cost),
			"cmd/tool/main.go": fmt.Sprintf("package main\n\nfunc main() { print(%d) }\n", cost),
		}
	}
	p := newProject(t, map[string]string{
		"nested/go.mod":       "module example.com/nested\n\ngo 1.24\n",
		"nested/shop_test.go": benchFile("", "func BenchmarkNested(b *testing.B) { report(b, cost) }\n"),
		"shop_test.go": benchFile("os os/exec path/filepath strconv", `
func BenchmarkTool(b *testing.B) {
	tool := filepath.Join(os.TempDir(), "tool")
	if _, err := os.Stat(tool); err != nil {
		exec.Command("go", "build", "-trimpath", "-o", tool, "./cmd/tool").Run()
	}
	out, err := exec.Command(tool).CombinedOutput()
	ns, _ := strconv.ParseFloat(string(out), 64)
	if err != nil {
		b.Fatal(err, string(out))
	}
	report(b, ns)
}
`),
	})
	p.write(changing(1000))
	p.commit()
	p.write(changing(2000))
	p.write(map[string]string{"go.work": "go 1.24\n\nuse .\nuse ./nested\n"})
	p.gate(ampleBudget).want(1).wantVerdicts("sec/op", verdicts{"BenchmarkNested-2": results.Regressed, "BenchmarkTool-2": results.Regressed})
	if o := p.gate("--budget=1ns", "./nested").want(3, "BenchmarkNested"); strings.Contains(o.stdout, "BenchmarkTool") {
		t.Errorf("more than the named package was gated:\n%s", o.stdout)
	}
}
