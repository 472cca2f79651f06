package main

import (
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

func switchFile(on bool) string {
	if on {
		return "package shop\n\nvar edited = true\n"
	}
	return "package shop\n\nvar edited = false\n"
}

// These times are real, and each effect is a hundredfold. The memo's begins only after thousands
// of iterations. The wait uses no core, and must not be taken for time that the machine has lost.
func TestGateTimesTheSteadyState(t *testing.T) {
	long(t)
	t.Parallel()
	p := newProject(t, map[string]string{"switch.go": switchFile(false), "shop_test.go": benchFile("time", `
func lookUp(b *testing.B, store bool) {
	var memo [4096]uint64
	for i := range b.N {
		key := i % len(memo)
		if memo[key] != 0 {
			continue
		}
		x := uint64(key) + 1
		for range 3000 {
			x = x*6364136223846793005 + 1
		}
		if store || x == 0 {
			memo[key] = x | 1
		}
	}
}

func BenchmarkMemoBroken(b *testing.B) { lookUp(b, !edited) }
func BenchmarkMemoAdded(b *testing.B)  { lookUp(b, edited) }

func BenchmarkWaits(b *testing.B) {
	for range b.N {
		if time.Now(); edited {
			time.Sleep(time.Millisecond)
		}
	}
}
`)})
	p.write(map[string]string{"switch.go": switchFile(true)})
	p.run("gate", "--format=json", ampleBudget, "--profiles", t.TempDir()).want(1).
		wantVerdicts("sec/op", verdicts{"BenchmarkMemoBroken-2": results.Regressed, "BenchmarkMemoAdded-2": results.Improved, "BenchmarkWaits-2": results.Regressed})
}

func TestGateAgreesWithGoTest(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"cost.go": costFile(1000), "shop_test.go": benchFile("math strings time", `
func BenchmarkSiblings(b *testing.B) {
	filled := 1.0
	b.Run("fill", func(b *testing.B) { time.Sleep(20 * time.Millisecond); filled = cost; report(b, 1) }) // dear enough to be left out
	b.Run("sum", func(b *testing.B) { time.Sleep(time.Duration(b.N) * time.Millisecond); report(b, filled) })
}

func BenchmarkPanicsLate(b *testing.B) {
	if cost > 1000 && b.N > 65536 {
		panic("the ring is full")
	}
	report(b, 1)
}

// Every two hundredth operation flushes, which no short run gets to.
func BenchmarkFlush(b *testing.B) {
	time.Sleep(time.Duration(b.N) * time.Millisecond)
	report(b, 1e6+(cost-1000)*1e5*float64(b.N/200)/float64(b.N))
}

// Its setup is inside the timer, and has doubled.
func BenchmarkSetup(b *testing.B) { report(b, 1000+1000*cost/float64(b.N)) }

func BenchmarkRows(b *testing.B)     { report(b, 0); b.ReportMetric(cost, "ns/row") }
func BenchmarkUngated(b *testing.B)  { report(b, 0); b.ReportMetric(cost, "hits") }
func BenchmarkInfinite(b *testing.B) { report(b, min(cost, 1)); b.ReportMetric(math.Inf(1), "rows/s") }
func BenchmarkLong(b *testing.B)     { b.Run(strings.Repeat("x", 2000), func(b *testing.B) { report(b, min(cost, 1)) }) }
`)})
	p.write(map[string]string{"cost.go": costFile(2000)})
	o := p.gate(ampleBudget).want(2, "the ring is full", "periodic cost", "nothing of BenchmarkUngated is gated", "rows/s of BenchmarkInfinite is not judged")
	for key, want := range map[[2]string]results.Verdict{
		{"Siblings/sum", "sec/op"}: results.Regressed,
		{"PanicsLate", "sec/op"}:   results.Failed,
		{"Flush", "sec/op"}:        results.Regressed,
		{"Setup", "sec/op"}:        results.Unchanged,
		{"Rows", "sec/row"}:        results.Regressed,
		{"Infinite", "sec/op"}:     results.Unchanged,
	} {
		if row := o.row("Benchmark"+key[0]+"-2", key[1]); row.Verdict != want {
			t.Errorf("%s is %s, want %s: %s", key, row.Verdict, want, row.Note)
		}
	}
}
