package report

import (
	"fmt"
	"io"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/view/table"
	"github.com/tensorbench/tensorbench/results"
)

// stable reports whether a benchmark, compared with itself, could show a change of the threshold's size and showed none.
func stable(row results.Row, threshold float64) bool {
	return row.Detectable != nil && *row.Detectable <= threshold && row.Verdict != results.Regressed && row.Verdict != results.Improved
}

// Calibration writes what comparing a revision with itself has shown.
func Calibration(w io.Writer, c *results.Comparison, threshold float64, format Format) error {
	if format == JSON {
		return calibrationJSON(w, c, threshold)
	}
	p := &page{format: format}
	var failed []results.Row
	unstable := 0
	for _, rows := range groupBy(c.Benchmarks, func(r results.Row) string { return r.Package }) {
		t := &table.Table{Header: []string{"benchmark", "sec/op", "against itself", "can show", "pairs", ""}, Right: []int{1, 2, 3, 4}}
		for _, row := range rows {
			change, _ := changeCells(row)
			smallest, state := "-", "stable"
			if row.Detectable != nil && *row.Detectable <= widest {
				smallest = unsignedPercent(*row.Detectable)
			}
			if row.Verdict == results.Failed {
				state, failed = "failed", append(failed, row)
			} else if !stable(row, threshold) {
				state = "unstable"
				unstable++
			}
			t.Add(shortName(row.Name), optionalQuantity(row.Base, row.Unit), change, smallest, fmt.Sprint(row.N), state)
		}
		p.table(rows[0].Package, t)
	}
	p.warnings(c.Warnings)
	p.list(findings(&record.Record{Comparison: results.Comparison{Benchmarks: failed}}))
	summary := fmt.Sprintf("%d of %s can show a change of %.3g%% within this budget.",
		len(c.Benchmarks)-unstable-len(failed), plural(len(c.Benchmarks), "benchmark"), 100*threshold)
	if unstable > 0 {
		summary += " For the others, raise --budget, or give them a larger threshold in the policy file."
	}
	p.paragraph(summary)
	return p.writeTo(w)
}

// calibrationJSON writes the comparison's JSON, with a field stable in each row.
func calibrationJSON(w io.Writer, c *results.Comparison, threshold float64) error {
	type row struct {
		results.Row
		Stable bool `json:"stable"`
	}
	rows := []row{}
	for _, r := range c.Benchmarks {
		rows = append(rows, row{r, stable(r, threshold)})
	}
	return writeJSON(w, struct {
		*results.Comparison
		Benchmarks []row `json:"benchmarks"`
	}{c, rows})
}
