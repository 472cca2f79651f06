package report

import (
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/internal/analysis/scaling"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

// hostile is markup, a formula and a command in each language that we write.
const hostile = "=1+1,\"</script><img src=x onerror=alert(1)>]]>%0A\x1b[2J\u202e\r\n::error::@you"

// largeRecord has so many benchmarks in sweeps of four. The last sweep went from linear to quadratic.
func largeRecord(benchmarks int) *record.Record {
	r := &record.Record{Run: &record.Run{Head: "head", Base: "base"}}
	rows := []results.Row{{Package: hostile, Name: hostile, Unit: hostile, Verdict: results.Failed, Gated: true, Note: hostile}}
	for i := range benchmarks {
		size := 1 << (2 * (i%4 + 1))
		for _, unit := range []string{"sec/op", "B/s", "peak-B"} {
			row := results.Row{Package: "shop", Name: fmt.Sprintf("BenchmarkSweep%03d/size=%d-2", i/4, size), Unit: unit, N: 9, Gated: unit != "B/s"}
			row.Base, row.Head, row.Verdict = new(float64(size)), new(float64(size)), results.Unchanged
			d := record.Detail{Key: record.KeyOf(row), Samples: record.SamplesOf([]float64{1, 2, 3}, []float64{2, 3, 4})}
			if i >= benchmarks-4 && unit == "sec/op" {
				row.Head, row.Verdict = new(float64(size*size)), results.Regressed
				d.Causes = []record.Cause{{Function: hostile, Place: record.Place{File: "a,b.go", Line: 7}, Own: true, Base: 1, Head: 2}}
			}
			if unit == "peak-B" {
				d.Heap = &record.Sides[[2]float64]{Head: [][2]float64{{0, 0}, {1, 4096}}}
			}
			row.Change = new(*row.Head / *row.Base - 1)
			row.CI = &[2]float64{*row.Change - 0.01, *row.Change + 0.01}
			rows, r.Details = append(rows, row), append(r.Details, d)
		}
	}
	r.Comparison, r.Scaling = record.Sum(rows, []string{hostile}), scaling.Sweeps(rows)
	return r
}

func render(t *testing.T, view func(io.Writer, *record.Record) error, r *record.Record) string {
	t.Helper()
	var out strings.Builder
	if err := view(&out, r); err != nil {
		t.Fatal(err)
	}
	if strings.ContainsAny(out.String(), "\x1b\u202e\r") {
		t.Errorf("a control character got through:\n%.2000q", &out)
	}
	return out.String()
}

func TestCommentAndSummaryFitAndKeepWhatMatters(t *testing.T) {
	r := largeRecord(8000)
	for limit, text := range map[int]string{65_536: render(t, Comment, r), 1 << 20: render(t, Summary, r)} {
		if len(text) > limit || len(text) < limit/2 {
			t.Errorf("%d bytes for a limit of %d", len(text), limit)
		}
		for _, want := range []string{"Verdict: failed", "| BenchmarkSweep1999/size=256-2 | sec/op |", "did not fit here"} {
			if !strings.Contains(text, want) {
				t.Errorf("%q is missing at a limit of %d", want, limit)
			}
		}
	}
	r.Benchmarks[0].Note = strings.Repeat("a long log\n", 1e5)
	if text := render(t, Comment, r); len(text) > 65_536 || !strings.Contains(text, "regressed: shop BenchmarkSweep1999") {
		t.Errorf("one long note left %d bytes", len(text))
	}
}

func TestCSVHasNoFormula(t *testing.T) {
	lines, err := csv.NewReader(strings.NewReader(render(t, CSV, largeRecord(4)))).ReadAll()
	if err != nil || len(lines) != 14 || !strings.HasPrefix(lines[1][1], "'=1+1,\"</script>") {
		t.Fatalf("%q, %v", lines, err)
	}
	if got := strings.Join(lines[2], " "); got != "shop BenchmarkSweep000/size=4-2 sec/op 4 16 3 2.99 3.01  9 regressed true   " {
		t.Error(got)
	}
}

func TestJUnitCountsGatedRows(t *testing.T) {
	var got junitCounts
	if err := xml.Unmarshal([]byte(render(t, JUnit, largeRecord(8))), &got); err != nil || got != (junitCounts{"tensorbench", 17, 4, 1, 0}) {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestEachAnnotationIsOneLine(t *testing.T) {
	r := largeRecord(4)
	lines := strings.Split(strings.TrimSpace(render(t, Annotations, r)), "\n")
	if len(lines) != 6 || !strings.HasPrefix(lines[1], "::error file=a%2Cb.go,line=7,title=BenchmarkSweep000/size=256-2 regressed::") || !strings.Contains(lines[0], "%250A") {
		t.Errorf("%q", lines)
	}
	r.Benchmarks = append(r.Benchmarks, largeRecord(8).Benchmarks[1:]...)
	r.Benchmarks = append(r.Benchmarks, largeRecord(12).Benchmarks[1:]...)
	if text := render(t, Annotations, r); strings.Count("\n"+text, "\n::error ") != 10 || !strings.Contains(text, "3 more problems") {
		t.Error(text)
	}
}

func TestARemovalIsAnnotatedOnceInEachPackage(t *testing.T) {
	var rows []results.Row
	for _, pkg := range []string{"a", "b"} {
		for _, unit := range []string{"sec/op", "B/op"} {
			rows = append(rows, results.Row{Package: pkg, Name: "BenchmarkX", Unit: unit, Verdict: results.Removed, Gated: true})
		}
	}
	want := "::error title=BenchmarkX removed::removed: a BenchmarkX\n::error title=BenchmarkX removed::removed: b BenchmarkX\n"
	if got := render(t, Annotations, &record.Record{Comparison: record.Sum(rows, nil)}); got != want {
		t.Errorf("got %q", got)
	}
}

func TestACommandTooLongForACommentIsLeftOutWhole(t *testing.T) {
	r := largeRecord(4)
	r.Run.Unfinished = &record.Unfinished{Benchmarks: 9000, Command: "tensorbench gate --bench " + strings.Repeat("BenchmarkA|", 9000)}
	text := render(t, Comment, r)
	if len(text) > 65_536 || strings.Contains(text, "--bench") || !strings.Contains(text, "(9000 reached benchmarks have no verdict; ") {
		t.Errorf("%.500s", text)
	}
	if !strings.Contains(render(t, Summary, r), r.Run.Unfinished.Command) {
		t.Error("the summary lacks the command")
	}
}

func TestThePageListsSkippedRowsLastAndWithoutFigures(t *testing.T) {
	rows := pageRows(&record.Record{Comparison: record.Sum([]results.Row{
		{Verdict: results.Unchanged, Evidence: results.Unreached, Change: new(0.0), Gated: true},
		{Verdict: results.Unchanged, Evidence: results.Measured},
	}, nil)})
	if got := strings.Join(rows[0].Cells, " "); got != "- - - - unchanged, unreached -" || rows[0].Urgency <= rows[1].Urgency || rows[0].Skipped == "" || rows[1].Skipped != "" {
		t.Errorf("%+v", rows)
	}
}
