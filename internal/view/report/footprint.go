package report

import (
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/tensorbench/tensorbench/internal/analysis/footprint"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// Profile is the runs of one program, and the JSON of tensorbench profile.
type Profile struct {
	Schema  int                 `json:"schema"`
	Name    string              `json:"name"` // as a benchmark
	Command []string            `json:"command"`
	Limit   int64               `json:"limit,omitempty"`
	Runs    []*footprint.Result `json:"runs"`
}

func (p *Profile) describe(r *footprint.Result) item {
	size := func(bytes float64) string { return quantity(bytes, rule.ProcessPeak) }
	lines := []string{fmt.Sprintf("%s with mapped files; %s; at most %d %s at once",
		size(float64(r.PeakResident)), quantity(r.Seconds, rule.Time), r.Processes, byNumber(r.Processes, "process", "processes"))}
	switch {
	case r.Trend == nil:
		lines = append(lines, "trend: unknown, as the run was too short")
	case r.Growing:
		lines = append(lines, "trend: growing by "+size(*r.Trend)+" a second")
	default:
		lines = append(lines, "trend: no steady growth")
	}
	if r.Stopped {
		lines = append(lines, "it passed the limit of "+size(float64(p.Limit))+", and was stopped")
	} else if r.Exit != "" {
		lines = append(lines, "the program failed: "+r.Exit)
	}
	return item{"peak memory: " + size(float64(r.Peak)), strings.Join(lines, "\n")}
}

// Write gives the peak and the trend of each run.
func (p *Profile) Write(w io.Writer, format Format) error {
	if format == JSON {
		return writeJSON(w, p)
	}
	out := &page{format: format}
	for _, r := range p.Runs {
		out.list([]item{p.describe(r)})
	}
	return out.writeTo(w)
}

// Text writes benchmark text, a line for each run. One that did not end well is a failure there.
func (p *Profile) Text(w io.Writer) error {
	text := fmt.Sprintf("goos: %s\ngoarch: %s\n", runtime.GOOS, runtime.GOARCH)
	for _, r := range p.Runs {
		text += fmt.Sprintf("%s\t1\t%.0f ns/op\t%d %s", p.Name, 1e9*r.Seconds, r.Peak, rule.ProcessPeak)
		if r.Trend != nil {
			text += fmt.Sprintf("\t%.0f trend-B/min", 60**r.Trend)
		}
		if text += "\n"; r.Stopped || r.Exit != "" {
			text += fmt.Sprintf("--- FAIL: %s\n    %s\n", p.Name, strings.ReplaceAll(p.describe(r).detail, "\n", "\n    "))
		}
	}
	_, err := io.WriteString(w, text)
	return err
}

// HTML draws the memory of each run over time.
func (p *Profile) HTML(w io.Writer) error {
	r, page := &record.Record{}, Page{}
	var rows []results.Row
	for i, run := range p.Runs {
		row := results.Row{Package: strings.Join(p.Command, " "), Name: p.Name, Unit: rule.ProcessPeak, Head: new(float64(run.Peak)), N: 1, Verdict: results.Added, Gated: true}
		if len(p.Runs) > 1 {
			row.Name += fmt.Sprint("/run=", i+1)
		}
		if run.Stopped || run.Exit != "" {
			row.Verdict, row.Note = results.Failed, p.describe(run).detail
		} else {
			page.notes = append(page.notes, p.describe(run))
		}
		rows, r.Details = append(rows, row), append(r.Details, record.Detail{Key: record.KeyOf(row), Heap: &record.Sides[[2]float64]{Head: run.Curve}})
	}
	r.Comparison, page.Record = record.Sum(rows, nil), r
	return HTML(w, page)
}
