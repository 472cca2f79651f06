package history

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tensorbench/tensorbench/internal/analysis/trend"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

func TestASkippedRowIsStoredAsNoChangeAndNoValue(t *testing.T) {
	skip := Row{Value: math.NaN(), Paired: true}
	for name, c := range map[string]struct {
		from results.Row
		want Row
	}{
		"unreached":            {results.Row{Evidence: results.Unreached}, skip},
		"with a spot sample":   {results.Row{Evidence: results.Identical, Head: new(2.0)}, skip},
		"from before evidence": {results.Row{Head: new(2.0), Note: "the binaries are identical"}, skip},
		"measured, with a note": {
			results.Row{Evidence: results.Measured, Head: new(2.0), CI: &[2]float64{}, Note: "a remark"},
			Row{Value: 2, Paired: true},
		},
	} {
		c.from.Verdict, c.from.Change = results.Unchanged, new(0.0)
		run := FromRecord(&record.Record{Comparison: record.Sum([]results.Row{c.from}, nil), Run: &record.Run{Base: "b"}})
		if diff := cmp.Diff([]Row{c.want}, run.Rows, cmpopts.EquateNaNs()); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestASkippedBenchmarkStandsForItsUnitsAndSubBenchmarks(t *testing.T) {
	slower := trend.Increment{Size: math.Log(1.1), Error: 0.002}
	h := load(t, memoryStore{}, 40, func(n int, run *Run) {
		run.Base, run.BaseToolchain = "release", "go1.26"
		run.Rows = []Row{{Key: key("BenchmarkA", rule.Time), Value: math.NaN(), Paired: true}}
		if n >= 20 {
			run.Rows = []Row{
				{key("BenchmarkA/x/y", rule.Time), 1, true, slower},
				{key("BenchmarkA/x/y", "sec/row"), 1, true, slower},
				{key("BenchmarkAB", rule.Time), 1, true, slower},
			}
		}
	})
	var got []string
	for _, f := range h.Analyse(rule.DefaultThresholds()) {
		got = append(got, f.Name+" "+f.Unit+" "+f.Verdict+" at "+f.First)
	}
	if diff := cmp.Diff([]string{"BenchmarkA/x/y sec/op regressed at c20", "BenchmarkA/x/y sec/row regressed at c20"}, got); diff != "" {
		t.Error(diff)
	}
	if len(h.Series) != 3 {
		t.Errorf("%d series; BenchmarkA should have none of its own", len(h.Series))
	}
}
