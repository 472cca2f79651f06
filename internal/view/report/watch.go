package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

// Turn writes one comparison of tensorbench watch: its verdict, and the rows that have not stayed as they were.
func Turn(w io.Writer, title string, r *record.Record, format Format) error {
	p := &page{format: format}
	summary := verdictCounts(r)
	if len(unfolded(r.Benchmarks)) == 0 {
		summary = noBenchmark(r) + " executes anything that changed"
	}
	p.headline(fmt.Sprintf("%s: %s", title, summary))
	moved := slices.DeleteFunc(slices.Clone(r.Benchmarks), func(row results.Row) bool {
		return row.Verdict == results.Unchanged || row.Verdict == results.Failed || !row.Gated && row.Verdict == results.Inconclusive
	})
	p.tables(moved)
	for _, f := range causes(r, failing(r.Benchmarks)) {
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

// Edit is what watch has found of one edit. It has a verdict or an error.
type Edit struct {
	Schema  int `json:"schema"`
	Edit    int `json:"edit"`
	Against int `json:"against"` // 0 is the start
	*record.Record
	Error string `json:"error,omitempty"`
	// SinceStart is left out where it would be the same, or a newer edit has come first.
	SinceStart *Edit `json:"since_start,omitempty"`
}

// EditLine writes one line of JSON.
func EditLine(w io.Writer, e *Edit) error { return json.NewEncoder(w).Encode(e) }
