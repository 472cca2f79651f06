package report

import (
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/view/table"
	"github.com/tensorbench/tensorbench/results"
)

// Versus writes each variant of a benchmark as a ratio to the first.
func Versus(w io.Writer, v *record.Versus, format Format) error {
	if format == JSON {
		return writeJSON(w, v)
	}
	p := &page{format: format}
	var others []results.Row
	for _, rows := range groupBy(v.Rows, func(r record.VersusRow) string { return r.Package }) {
		t := &table.Table{Header: []string{"benchmark", "unit", "value", "against", "its value", "ratio", "interval", "n", ""}, Right: []int{2, 4, 5, 6, 7}}
		for _, row := range rows {
			others = append(others, row.Row)
			ratio, interval := "-", "-"
			switch {
			case row.Change != nil:
				ratio = times(*row.Change)
			case row.Base != nil && row.Head != nil && *row.Head == *row.Base:
				continue // neither allocates
			}
			if row.CI != nil {
				interval = times(row.CI[0]) + " to " + times(row.CI[1])
			}
			word := map[results.Verdict]string{results.Improved: "better", results.Regressed: "worse", results.Unchanged: "the same"}[row.Verdict]
			if word == "" || !row.Gated || row.Floor > 0 {
				word = verdictCell(row.Row)
			}
			t.Add(shortName(row.Name), row.Unit, optionalQuantity(row.Head, row.Unit), row.Against, optionalQuantity(row.Base, row.Unit), ratio, interval, fmt.Sprint(row.N), word)
		}
		p.table(rows[0].Package, t)
	}
	p.warnings(v.Warnings)
	for _, row := range failing(others) {
		if row.Verdict == results.Failed {
			p.list([]item{{findingTitle(row), row.Note}})
		}
	}
	p.list(unsettled(others))
	return p.writeTo(w)
}

// times words a change as a ratio, with three digits.
func times(change float64) string {
	ratio := max(1+change, 0)
	return strconv.FormatFloat(ratio, 'f', min(max(2-int(math.Floor(math.Log10(max(ratio, 1e-6)))), 0), 6), 64) + "x"
}
