package results_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/results"
)

func read(t *testing.T, name, text string) *results.Set {
	t.Helper()
	set, err := results.Read(name, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func compare(t *testing.T, base, head string) *results.Comparison {
	t.Helper()
	c, err := results.Compare(read(t, "old", base), read(t, "new", head))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(c); err != nil { // it refuses NaN and Inf
		t.Fatal(err)
	}
	return c
}

// summary gives the verdict, and each gated row that is not unchanged.
func summary(c *results.Comparison) string {
	parts := []string{string(c.Verdict)}
	for _, row := range c.Benchmarks {
		if !row.Gated || row.Verdict == results.Unchanged {
			continue
		}
		part := fmt.Sprint(strings.TrimPrefix(row.Name, "Benchmark"), " ", row.Unit, " ", row.Verdict)
		if row.Change != nil {
			part += fmt.Sprintf(" %+.0f%%", 5*math.Round(20**row.Change))
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

func ten(line string) string { return strings.Repeat(line+"\n", 10) }

func TestCompare(t *testing.T) {
	for _, c := range []struct{ name, base, head, want, warning string }{
		{"time, B/s and FLOP/s are gated once",
			ten("BenchmarkA 1 100 ns/op 2 MB/s 2 FLOP/s"), ten("BenchmarkA 1 200 ns/op 1 MB/s 1 FLOP/s"),
			"regressed; A sec/op regressed +100%", ""},
		{"a Unit line on one side counts",
			ten("BenchmarkA 1 10 hits/op"), "Unit hits/op better=higher\n" + ten("BenchmarkA 1 5 hits/op"),
			"regressed; A hits/op regressed -50%", ""},
		{"an unknown unit is not gated", ten("BenchmarkA 1 1 ns/op 1 widgets"), ten("BenchmarkA 1 1 ns/op 9 widgets"), "passed", ""},
		{"an exact unit needs one sample",
			"Unit text-B assume=exact\nBenchmarkA 1 100 text-B\n", "BenchmarkA 1 110 text-B\n", "regressed; A text-B regressed +10%", ""},
		{"the peak's resolution is its floor",
			ten("BenchmarkA 1 1000 peak-B 4096 peak-resolution"), ten("BenchmarkA 1 5000 peak-B 4096 peak-resolution"), "passed", ""},
		{"a unit that vanished", ten("BenchmarkA 1 1 ns/op 8 B/op"), ten("BenchmarkA 1 1 ns/op"), "failed; A B/op removed", ""},
		{"a unit that is never a number", ten("BenchmarkA 1 1 rows/s"), ten("BenchmarkA 1 NaN rows/s"), "failed; A rows/s failed", ""},
		{"a unit that is no number on both sides", ten("BenchmarkA 1 1 ns/op +Inf rows/s"), ten("BenchmarkA 1 1 ns/op NaN rows/s"), "passed", "rows/s of BenchmarkA is not gated"},
		{"a time that is no number on both sides", ten("BenchmarkA 1 NaN ns/op"), ten("BenchmarkA 1 NaN ns/op"), "failed; A sec/op failed", ""},
		{"a benchmark's own unit of time", ten("BenchmarkA 1 100 ns/row"), ten("BenchmarkA 1 200 ns/row"), "regressed; A sec/row regressed +100%", ""},
		{"nothing gated", "pkg: a\n" + ten("BenchmarkA 1 1 widgets"), "pkg: a\n" + ten("BenchmarkA 1 9 widgets"), "passed", "nothing of a BenchmarkA is gated"},
		{"one sample that is no number", ten("BenchmarkA 1 1 rows/s"), ten("BenchmarkA 1 1 rows/s") + "BenchmarkA 1 +Inf rows/s\n", "passed", "non-finite"},
		{"another GOMAXPROCS", ten("BenchmarkA-4 1 100 ns/op"), ten("BenchmarkA 1 200 ns/op"), "regressed; A sec/op regressed +100%", "GOMAXPROCS differs"},
		{"-cpu lists stay apart",
			ten("BenchmarkA 1 200 ns/op") + ten("BenchmarkA-2 1 100 ns/op"), ten("BenchmarkA 1 200 ns/op") + ten("BenchmarkA-2 1 200 ns/op"),
			"regressed; A-2 sec/op regressed +100%", ""},
		{"a pasted side without its header", "pkg: a\n" + ten("BenchmarkA 1 1 ns/op"), ten("BenchmarkA 1 1 ns/op"), "passed", "only one side has a pkg line"},
		{"a printed key is no configuration", "rows: 5\n" + ten("BenchmarkA 1 1 ns/op"), "rows: 6\n" + ten("BenchmarkA 1 1 ns/op"), "passed", ""},
		{"bytes alone", ten("BenchmarkA 1 1 ns/op 100 B/op"), ten("BenchmarkA 1 1 ns/op 130 B/op"), "regressed; A B/op regressed +30%", ""},
		{"from zero", ten("BenchmarkA 1 0 allocs/op"), ten("BenchmarkA 1 1 allocs/op"), "regressed; A allocs/op regressed", ""},
		{"a rate", ten("BenchmarkA 1 100 rows/s"), ten("BenchmarkA 1 130 rows/s"), "passed; A rows/s improved +30%", ""},
		{"another processor", "cpu: a\n" + ten("BenchmarkA 1 1 ns/op"), "cpu: b\n" + ten("BenchmarkA 1 1 ns/op"), "passed", "cpu lines differ"},
		{"one name in two packages",
			"pkg: a\n" + ten("BenchmarkA 1 1 ns/op") + "pkg: b\n" + ten("BenchmarkA 1 2 ns/op"), "pkg: a\n" + ten("BenchmarkA 1 2 ns/op") + "pkg: b\n" + ten("BenchmarkA 1 2 ns/op"),
			"regressed; A sec/op regressed +100%", ""},
		{"a skip", ten("BenchmarkA 1 1 ns/op") + ten("BenchmarkB 1 1 ns/op"), "--- SKIP: BenchmarkA\n" + ten("BenchmarkB 1 1 ns/op"), "failed; A sec/op removed", ""},
		{"a late failure", ten("BenchmarkA 1 1 ns/op"), ten("BenchmarkA 1 1 ns/op") + "--- FAIL: BenchmarkA\nPASS\n", "failed; A sec/op failed", ""},
		{"a failure in the base", "--- FAIL: BenchmarkA\n", ten("BenchmarkA-2 1 1 ns/op"), "failed; A-2 sec/op failed", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := compare(t, c.base, c.head)
			if diff := cmp.Diff(c.want, summary(got)); diff != "" {
				t.Error(diff)
			}
			if warnings := strings.Join(got.Warnings, "\n"); !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
				t.Errorf("warnings %q, want %q", warnings, c.warning)
			}
		})
	}
}

func TestCompareRefuses(t *testing.T) {
	if _, err := results.Read("empty.txt", strings.NewReader("PASS\n")); !errors.Is(err, results.ErrNoBenchmarks) {
		t.Errorf("an empty run gave %v", err)
	}
	up, down := read(t, "up", "Unit x better=higher\nBenchmarkA 1 1 x\n"), read(t, "down", "Unit x better=lower\nBenchmarkA 1 1 x\n")
	if _, err := results.Compare(up, down); err == nil {
		t.Error("opposite directions were accepted")
	}
	if _, err := results.Compare(up, up, results.Threshold(math.NaN())); err == nil {
		t.Error("a NaN threshold was accepted")
	}
	if _, err := results.Compare(nil, up); err == nil {
		t.Error("a nil set was accepted")
	}
}

func TestManyNoisyRowsRarelyRaiseAFalseAlarm(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	run := func() string {
		var text strings.Builder
		for i := range 50 * 10 {
			fmt.Fprintf(&text, "BenchmarkN%d 1 %f ns/op\n", i/10, 1000*math.Exp(0.2*r.NormFloat64()))
		}
		return text.String()
	}
	alarms := 0
	for range 100 {
		if compare(t, run(), run()).Verdict == results.Regressed {
			alarms++
		}
	}
	if alarms > 5 { // without the correction, about 70
		t.Errorf("%d false alarms in 100 comparisons", alarms)
	}
}

func TestOnlyItsOwnRunVouchesForAnUnreachedBenchmark(t *testing.T) {
	const saved = "tensorbench-pairs: %d\n--- UNREACHED: BenchmarkA-2\n"
	for run, want := range []results.Verdict{results.Unchanged, results.Inconclusive} {
		rows := compare(t, fmt.Sprintf(saved, 0), fmt.Sprintf(saved, run)).Benchmarks
		if len(rows) != 1 || rows[0].Verdict != want {
			t.Errorf("got %+v, want one %s row", rows, want)
		}
	}
}

func TestCountedInstructions(t *testing.T) {
	text := func(counter string, count int) string {
		return counter + fmt.Sprintf("\nUnit instructions/op assume=exact\nBenchmarkA 1 %d instructions/op\n", count)
	}
	const perf, callgrind = "tensorbench-counter: perf", "tensorbench-counter: callgrind"
	for counters, want := range map[[2]string]results.Verdict{{perf, perf}: results.Regressed, {"", ""}: results.Passed, {perf, callgrind}: results.Passed} {
		c := compare(t, text(counters[0], 100), text(counters[1], 102))
		if warned := strings.Contains(strings.Join(c.Warnings, ""), "the same --counter"); c.Verdict != want || warned != (counters[0] != counters[1]) {
			t.Errorf("2%% more, counted by %q: %s, %q", counters, c.Verdict, c.Warnings)
		}
	}
}
