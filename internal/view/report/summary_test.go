package report

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

// quietRecord has a benchmark for each bound. One of more than 3% is inconclusive.
func quietRecord(bounds ...float64) *record.Record {
	var rows []results.Row
	for i, bound := range bounds {
		row := results.Row{Package: "shop", Name: fmt.Sprint("Benchmark", i), Unit: "sec/op", Gated: true, Verdict: results.Unchanged, N: 5}
		row.Base, row.Head, row.Change, row.Bound = new(1.0), new(0.99+bound), new(bound-0.01), new(bound)
		switch {
		case bound > 0.03:
			row.Verdict, row.Note = results.Inconclusive, fmt.Sprint("too noisy: ", i)
		case bound < 0:
			row.Verdict = results.Improved
		}
		rows = append(rows, row)
	}
	return &record.Record{Comparison: record.Sum(rows, nil), Run: &record.Run{Head: "head"}}
}

func asText(w io.Writer, r *record.Record) error { return Comparison(w, r, Text, false) }

func TestTheFirstLineSaysWhatWasShown(t *testing.T) {
	for want, bounds := range map[string][]float64{
		"No slowdown in 4 benchmarks: 2 within 3%, and the others within 8%":                 {0.01, 0.022, 0.05, 0.071},
		"No slowdown in 2 benchmarks: all within 1%":                                         {0, 0.004},
		"No slowdown in 1 benchmark: improved":                                               {-0.6},
		"No slowdown in 2 benchmarks: 1 improved, and the other within 2%":                   {-0.6, 0.02},
		"Not known for all of 2 benchmarks: 1 could be much slower, and the other within 2%": {0.4, 0.02},
		"Nothing to measure: no benchmark executes anything that changed":                    {},
	} {
		if got, _, _ := strings.Cut(render(t, asText, quietRecord(bounds...)), "\n"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAQuietRunIsShortWhateverItHasToSay(t *testing.T) {
	r := quietRecord(-0.5, 0.01, 0.05, 0.06, 0.07, 0.3, 0.4, 0.5, 0.6, 0.7)
	r.Run.Narrowed, r.ChangedFunctions, r.Unmeasured = "--bench "+hostile, 60, make([]record.Unmeasured, 50)
	r.Dependencies = make([]record.Module, 30)
	for warnings := range 20 {
		text := render(t, asText, r)
		comment, _, _ := strings.Cut(render(t, Comment, r), "<details>")
		if strings.Count(text, "\n") > 15 || strings.Count(comment, "\n") >= 15 || !strings.Contains(text, "no pass: shop Benchmark5") {
			t.Fatalf("with %d warnings:\n%s\n%s", warnings, text, comment)
		}
		if warnings == 0 && (!strings.Contains(text, "Narrowed by --bench") || strings.Contains(text, "no benchmark executes")) {
			t.Errorf("it speaks of benchmarks that were left out:\n%s", text)
		}
		r.Warnings = append(r.Warnings, hostile)
	}
}
