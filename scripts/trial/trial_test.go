package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAnEditReachesTwentyBenchmarksAndSlowsThePlantedOnes(t *testing.T) {
	s := &subject{dir: t.TempDir(), repeats: readFile(t, "testdata/subject/repeats.go")}
	with := settings{bench: ".", slowdown: 5, plant: 4}
	targets, err := s.targets(with)
	if err != nil || len(targets) != 20 {
		t.Fatalf("targets %q, %v", targets, err)
	}
	var stamped, planted []string
	for _, m := range regexp.MustCompile(`func (\w+)\(.*\n\tStamp = edition\n`).FindAllStringSubmatch(readFile(t, "testdata/subject/work.go"), -1) {
		if s.reaches(m[1]) {
			stamped = append(stamped, m[1])
		}
	}
	for number := range uint64(5) {
		planted = append(planted, with.planted(targets, number)...)
	}
	if diff := cmp.Diff(targets, stamped) + cmp.Diff(targets, planted); diff != "" || s.reaches("Tiny") {
		t.Errorf("each target must hold the edition, and be planted once in five edits:\n%s", diff)
	}

	if err := s.edit(rand.New(rand.NewPCG(1, 0)), []string{"Dot", "Tree"}, 5); err != nil {
		t.Fatal(err)
	}
	changed := slices.DeleteFunc(strings.Split(readFile(t, s.dir, "repeats.go"), "\n"), func(line string) bool { return strings.Contains(s.repeats, line+"\n") })
	if len(changed) != 3 || !strings.HasPrefix(changed[0], "const edition = ") || changed[1] != "\trepeatsDot = 105" || changed[2] != "\trepeatsTree = 21" {
		t.Errorf("changed %q", changed)
	}
}

func TestTally(t *testing.T) {
	// run has ten reached rows, which start with those verdicts, and a skipped Tiny.
	run := func(verdicts ...results.Verdict) *record.Record {
		r := &record.Record{}
		for i := range 10 {
			r.Benchmarks = append(r.Benchmarks, results.Row{Name: fmt.Sprintf("BenchmarkW%d-2", i), Unit: "sec/op", Verdict: results.Unchanged})
			if i < len(verdicts) {
				r.Benchmarks[i].Verdict = verdicts[i]
			}
		}
		r.Benchmarks = append(r.Benchmarks, results.Row{Name: "BenchmarkTiny", Unit: "sec/op", Verdict: results.Unchanged, Evidence: results.Unreached})
		return r
	}
	sum := tally{percent: 5, reached: func(work string) bool { return work != "Tiny" }}
	sum.add(run(results.Regressed, results.Regressed), []string{"W0", "W1", "W2"})
	sum.add(run(results.Regressed, results.Inconclusive), nil)
	sum.add(run(results.Regressed, results.Inconclusive, results.Inconclusive), nil)
	skips := run(results.Inconclusive)
	skips.Benchmarks[1].Evidence = results.Unreached
	sum.add(skips, []string{"W1"})
	want := `  runs with a false alarm: 1 of 2 (50.0%)
  runs left out of that, with under 90% of rows of time decided: 2, of which 1 had one
  5% slowdowns that were named: 2 of 4 (50.0%)
  inconclusive rows of time: 4 of 40 (10.0%)
  wrongly skipped rows of time: 1 of 40 (2.5%)
  intervals that held the truth: 0 of 0
`
	if diff := cmp.Diff(want, sum.summary()); diff != "" {
		t.Error(diff)
	}
}

func TestTheGateGetsOnlyTheFlagsThatWereAskedFor(t *testing.T) {
	if flags := (settings{bench: "."}).gateFlags(); flags != nil {
		t.Error(flags)
	}
	if got := fmt.Sprint(settings{bench: "A", budget: time.Second, threshold: "5%"}.gateFlags()); got != "[--bench=A --budget=1s --threshold=5%]" {
		t.Error(got)
	}
}

func TestTheRecipeInterleavesTheSides(t *testing.T) {
	turn := 0
	texts, err := interleave(3, func(int) (string, error) { turn++; return fmt.Sprint(turn), nil })
	if err != nil || texts != [2]string{"135", "246"} {
		t.Errorf("%q, %v", texts, err)
	}
}

func TestBenchstatRows(t *testing.T) {
	rows, err := benchstatRows(`,sec/op,CI,sec/op,CI,vs base,P
A-2,1,0%,1.05,0%,+5.00%,p=0.000 n=10
B-2,1,0%,1.03,0%,+3.00%,p=0.000 n=10
C-2,1,9%,1.2,9%,~,p=0.300 n=10
geomean,1,,1.09,,+9.00%,
`, 0.03)
	var got []string
	for _, row := range rows {
		got = append(got, describe(row))
	}
	if diff := cmp.Diff([]string{"BenchmarkA-2 sec/op regressed +5.00%", "BenchmarkB-2 sec/op unchanged", "BenchmarkC-2 sec/op unchanged"}, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}
