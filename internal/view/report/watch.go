package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

// Turn writes one comparison of tensorbench watch: its verdict, and the rows that have not stayed as they were.
func Turn(w io.Writer, title string, r *record.Record) error {
	p := &page{format: Text}
	summary := verdictCounts(r)
	if len(unfolded(r.Benchmarks)) == 0 {
		summary = "no benchmark executes anything that changed"
	}
	p.headline(fmt.Sprintf("%s: %s", title, summary))
	moved := slices.DeleteFunc(slices.Clone(r.Benchmarks), func(row results.Row) bool {
		return row.Verdict == results.Unchanged || row.Verdict == results.Failed || !row.Gated && row.Verdict == results.Inconclusive
	})
	for _, rows := range groupBy(moved, func(row results.Row) string { return row.Package }) {
		p.table(rows[0].Package, comparisonTable(rows))
	}
	for _, f := range causes(r) {
		if f.lead.Verdict == results.Failed {
			p.list([]item{f.item})
		}
	}
	p.warnings(r.Warnings)
	if len(r.Unmeasured) > 0 {
		p.list(coverage(r, mostUnder))
	}
	p.blocks = append(p.blocks, "")
	return p.writeTo(w)
}
