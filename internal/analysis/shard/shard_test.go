package shard

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

func TestFromEnvironment(t *testing.T) {
	slurm := func(id, first, last, count, step int) string {
		return fmt.Sprintf("%[1]sID=%[2]d&%[1]sMIN=%[3]d&%[1]sMAX=%[4]d&%[1]sCOUNT=%[5]d&%[1]sSTEP=%[6]d", "SLURM_ARRAY_TASK_", id, first, last, count, step)
	}
	for env, want := range map[string]string{
		"CI_NODE_TOTAL=1":                             "none",
		slurm(0, 0, 3, 4, 1):                          "1/4",
		slurm(4, 1, 4, 4, 1):                          "4/4",
		slurm(8, 0, 12, 4, 4):                         "3/4",
		slurm(7, 1, 7, 3, 1):                          "the job array has gaps",
		"JOB_COMPLETION_INDEX=0&TENSORBENCH_SHARDS=3": "1/3",
		"JOB_COMPLETION_INDEX=3&TENSORBENCH_SHARDS=3": "there is no shard 4 of 3",
		"JOB_COMPLETION_INDEX=0":                      "set TENSORBENCH_SHARDS to its completions",
		"CI_NODE_INDEX=2&CI_NODE_TOTAL=2":             "2/2",
		"CI_NODE_INDEX=two&CI_NODE_TOTAL=2":           `CI_NODE_INDEX is "two"`,
	} {
		values, _ := url.ParseQuery(env)
		s, _, err := FromEnvironment(values.Get)
		got := "none"
		if err != nil {
			got = err.Error()
		} else if s != nil {
			got = fmt.Sprintf("%d/%d", s.Index, s.Count)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", env, got, want)
		}
	}
}

func part(index int, rows ...results.Row) Part {
	run := &record.Run{Base: "b", Head: "h", Shard: &record.Shard{Index: index, Count: 2, Plan: "p"}}
	return Part{fmt.Sprint(index, ".json"), &record.Record{Comparison: record.Sum(rows, []string{"once"}), Run: run}}
}

func TestMergeKeepsTheWorstVerdictAndOneRowForABrokenPackage(t *testing.T) {
	broken := results.Row{Package: "a", Verdict: results.Failed, Gated: true}
	slower := results.Row{Package: "b", Name: "BenchmarkB", Verdict: results.Regressed, Gated: true}
	merged, err := Merge([]Part{part(2, broken), part(1, slower, broken)})
	if err != nil || merged.Verdict != results.Failed || len(merged.Benchmarks) != 2 || len(merged.Warnings) != 1 || merged.Run.Shard != nil {
		t.Errorf("got %+v, %v", merged, err)
	}
}

func TestMergeRefusesWhatIsNotOneRun(t *testing.T) {
	for want, spoil := range map[string]func(*Part){
		"no shard ran a benchmark":      func(*Part) {},
		"its base is other":             func(p *Part) { p.Run.Base = "other" },
		"its head is other":             func(p *Part) { p.Run.Head = "other" },
		"the digest of its edits":       func(p *Part) { p.Run.Source = "other" },
		"its flags are --memory":        func(p *Part) { p.Run.Settings = "--memory" },
		"the same --durations":          func(p *Part) { p.Run.Shard.Plan = "other" },
		"its number of shards is 1":     func(p *Part) { p.Run.Shard = nil },
		"2.json is not from gate":       func(p *Part) { p.Run = nil },
		"it is in 1.json and in 2.json": func(p *Part) { p.Run.Shard.Index = 1 },
	} {
		second := part(2)
		spoil(&second)
		if _, err := Merge([]Part{part(1), second}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMergeKeepsTheWorseOfARepeatedRowWithItsDetails(t *testing.T) {
	row := func(verdict results.Verdict, evidence results.Evidence, gated bool) results.Row {
		return results.Row{Package: "a", Name: "BenchmarkA", Unit: "sec/op", Verdict: verdict, Evidence: evidence, Gated: gated}
	}
	worsening := []results.Row{
		row(results.Unchanged, results.Unreached, true),
		row(results.Improved, results.Measured, true),
		row(results.Unchanged, results.Measured, true),
		row(results.Failed, results.Measured, false), // waived
		row(results.Inconclusive, results.Measured, true),
		row(results.Regressed, results.Unreached, true), // over a limit
		row(results.Failed, results.Measured, true),
	}
	shard := func(index, rank int) Part {
		p := part(index, worsening[rank])
		p.Details = []record.Detail{{Key: record.KeyOf(worsening[rank]), Declared: &record.Place{Line: rank}}}
		return p
	}
	for i := range worsening {
		for j := range worsening {
			merged, err := Merge([]Part{shard(1, i), shard(2, j)})
			if err != nil {
				t.Fatal(err)
			}
			want := shard(1, max(i, j))
			if diff := cmp.Diff(want.Benchmarks, merged.Benchmarks) + cmp.Diff(want.Details, merged.Details); diff != "" {
				t.Errorf("rows %d and %d:\n%s", i, j, diff)
			}
		}
	}
}

func TestMergeSumsSecondsAndUnfinishedWork(t *testing.T) {
	left := func(n int, command string) *record.Unfinished {
		return &record.Unfinished{Benchmarks: n, Command: command}
	}
	for _, c := range []struct{ first, second, want *record.Unfinished }{
		{nil, nil, nil},
		{nil, left(2, "b"), left(2, "b")},
		{left(1, "a"), left(2, "a"), left(3, "a")},
		{left(1, "a"), left(2, "b"), left(3, "a; b")},
	} {
		first, second := part(1, results.Row{Verdict: results.Unchanged}), part(2)
		first.Run.Unfinished, first.Run.Seconds = c.first, map[string]float64{"a.BenchmarkA": 0.1}
		second.Run.Unfinished, second.Run.Seconds = c.second, map[string]float64{"a.BenchmarkA": 0.2, "a.BenchmarkB": 1}
		merged, err := Merge([]Part{second, first})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.want, merged.Run.Unfinished) + cmp.Diff(map[string]float64{"a.BenchmarkA": 0.3, "a.BenchmarkB": 1}, merged.Run.Seconds); diff != "" {
			t.Error(diff)
		}
	}
}

func TestMergeDropsTheReleasedWarningOfAPartialRun(t *testing.T) {
	second := part(2, results.Row{Verdict: results.Unchanged})
	second.Warnings = []string{
		"this is only shard 2 of 2, going by CI_NODE_INDEX: tensorbench merge gives the verdict of all, and --shard 1/1 runs everything here",
		"this is only shard talk",
	}
	merged, err := Merge([]Part{part(1), second})
	if err != nil || !cmp.Equal(merged.Warnings, []string{"once", "this is only shard talk"}) {
		t.Errorf("got %+v, %v", merged, err)
	}
}

func TestMergeListsWhatNoShardHasMeasured(t *testing.T) {
	function := func(name string, line int, tests ...string) record.Unmeasured {
		return record.Unmeasured{Function: name, Place: record.Place{File: "a.go", Line: line}, Tests: tests}
	}
	row := results.Row{Package: "a", Name: "BenchmarkA", Verdict: results.Unchanged, Gated: true}
	first, second := part(1, row), part(2, row)
	first.ChangedFunctions, first.Unmeasured = 3, []record.Unmeasured{function("a.F", 1), function("a.G", 5, "TestG")}
	second.ChangedFunctions, second.Unmeasured = 3, []record.Unmeasured{function("a.G", 5), function("a.H", 9)}
	merged, err := Merge([]Part{second, first})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]record.Unmeasured{function("a.G", 5, "TestG")}, merged.Unmeasured); diff != "" || merged.ChangedFunctions != 3 {
		t.Errorf("%d changed; unmeasured (-want +got):\n%s", merged.ChangedFunctions, diff)
	}
}
