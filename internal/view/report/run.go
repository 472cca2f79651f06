package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/analysis/scaling"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
	"github.com/tensorbench/tensorbench/internal/view/table"
	"github.com/tensorbench/tensorbench/results"
)

// Run writes the medians of one run, with a column for each unit.
func Run(w io.Writer, out *benchtext.Output, format Format) error {
	if format == JSON {
		return runJSON(w, out)
	}
	p := &page{format: format}
	for _, group := range groupBy(out.Benchmarks, func(b *benchtext.Benchmark) string { return b.Package }) {
		p.table(group[0].Package, runTable(group, standardUnits()))
		// Benchmarks with the same further units share tables, so that none is too wide or mostly empty.
		for _, alike := range groupBy(group, extraUnits) {
			for units := range slices.Chunk(shownUnits(alike), unitsInATable) {
				p.table("", runTable(alike, units))
			}
		}
	}
	if t := growthTable(scaling.Sweeps(record.OfRun(out).Benchmarks), false); t != nil {
		p.table("", t)
	}
	var failures []item
	for _, f := range out.Failures {
		failures = append(failures, item{"failed: " + strings.TrimSpace(f.Package+" "+f.Name), f.Message})
	}
	p.list(failures)
	return p.writeTo(w)
}

const unitsInATable = 5

func standardUnits() []string {
	return []string{rule.Time, rule.Instructions, "B/s", "FLOP/s", "B/op", "allocs/op"}
}

func extraUnits(b *benchtext.Benchmark) string {
	var units []string
	for _, s := range b.Series {
		if !slices.Contains(standardUnits(), s.Unit) {
			units = append(units, s.Unit)
		}
	}
	return strings.Join(units, " ")
}

// shownUnits leaves out leaked goroutines and files, and native memory, where none of the benchmarks has any.
func shownUnits(alike []*benchtext.Benchmark) []string {
	return slices.DeleteFunc(strings.Fields(extraUnits(alike[0])), func(unit string) bool {
		return (strings.HasPrefix(unit, "leaked-") || unit == rule.PeakNative) && unit != rule.LeakedBytes && !slices.ContainsFunc(alike, func(b *benchtext.Benchmark) bool {
			return slices.ContainsFunc(b.Find(unit).Values, func(v float64) bool { return v != 0 })
		})
	})
}

func runTable(benchmarks []*benchtext.Benchmark, units []string) *table.Table {
	units = slices.DeleteFunc(slices.Clone(units), func(unit string) bool {
		return !slices.ContainsFunc(benchmarks, func(b *benchtext.Benchmark) bool { return b.Find(unit) != nil })
	})
	t := &table.Table{Header: append([]string{"benchmark"}, units...)}
	for i := range units {
		t.Right = append(t.Right, i+1)
	}
	for _, b := range benchmarks {
		cells := []string{b.Name}
		for _, unit := range units {
			cells = append(cells, runCell(b.Find(unit)))
		}
		t.Add(cells...)
	}
	return t
}

// runCell shows the median and, for time, how far the farthest sample is from it.
func runCell(s *benchtext.Series) string {
	if s == nil || len(s.Values) == 0 {
		return "-"
	}
	median := stats.Median(s.Values)
	cell := quantity(median, s.Unit)
	if s.Unit == rule.Time && len(s.Values) > 1 && median != 0 {
		spread := max(slices.Max(s.Values)-median, median-slices.Min(s.Values))
		cell += fmt.Sprintf(" ±%2.0f%%", 100*spread/math.Abs(median))
	}
	return cell
}

// runJSON writes the medians and samples of one run.
func runJSON(w io.Writer, out *benchtext.Output) error {
	type row struct {
		Package string    `json:"package"`
		Name    string    `json:"name"`
		Unit    string    `json:"unit"`
		Median  float64   `json:"median"`
		N       int       `json:"n"`
		Samples []float64 `json:"samples"`
	}
	type failure struct {
		Package string `json:"package"`
		Name    string `json:"name"`
		Note    string `json:"note"`
	}
	doc := struct {
		Schema     int             `json:"schema"`
		Verdict    results.Verdict `json:"verdict"`
		Warnings   []string        `json:"warnings"`
		Benchmarks []row           `json:"benchmarks"`
		Failures   []failure       `json:"failures"`
		Scaling    []record.Sweep  `json:"scaling,omitempty"`
	}{schema, results.Passed, []string{}, []row{}, []failure{}, scaling.Sweeps(record.OfRun(out).Benchmarks)}
	for _, b := range out.Benchmarks {
		for _, s := range b.Series {
			if s.NonFinite > 0 {
				doc.Warnings = append(doc.Warnings, fmt.Sprintf("left out %d non-finite %s values of %s", s.NonFinite, s.Unit, b.Name))
			}
			if len(s.Values) > 0 {
				doc.Benchmarks = append(doc.Benchmarks, row{b.Package, b.Name, s.Unit, stats.Median(s.Values), len(s.Values), s.Values})
			}
		}
	}
	for _, f := range out.Failures {
		doc.Verdict, doc.Failures = results.Failed, append(doc.Failures, failure{f.Package, f.Name, f.Message})
	}
	return writeJSON(w, doc)
}
