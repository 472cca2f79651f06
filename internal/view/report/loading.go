package report

import (
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/tensorbench/tensorbench/internal/analysis/loading"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/view/table"
)

// Loading writes how fast the data loads, and ends with the best setting and the limit.
func Loading(w io.Writer, r *loading.Report, format Format) error {
	if format == JSON {
		return writeJSON(w, r)
	}
	seconds := func(s float64) string { return quantity(s, rule.Time) }
	bytes := func(n float64) string { return quantity(n, "B/op") }
	p := &page{format: format}
	const mostShown = 12
	types := strings.Join(r.Types[:min(len(r.Types), mostShown)], ", ")
	if more := len(r.Types) - mostShown; more > 0 {
		types += fmt.Sprintf(" and %d more", more)
	}
	p.list([]item{{fmt.Sprintf("%s: %s, opened in %s", r.Path, plural(r.Samples, "sample"), seconds(r.Open)), types}})
	t := &table.Table{Header: []string{"batch", "workers", "samples/s", "bytes/s", "first batch", "stalls", "longest wait", "peak", "buffers"}, Right: []int{0, 1, 2, 3, 4, 5, 6, 7, 8}}
	var rate float64
	for _, run := range r.Runs {
		if run.Setting == r.Best {
			rate = run.SamplesPerSecond
		}
		t.Add(fmt.Sprint(run.BatchSize), fmt.Sprint(run.Workers), quantity(run.SamplesPerSecond, "samples/s"), bytes(run.BytesPerSecond), seconds(run.FirstBatch),
			unsignedPercent(run.Stalls), seconds(run.LongestWait), bytes(float64(run.Peak)), bytes(float64(run.Theoretical)))
	}
	p.table("", t)
	p.warnings(r.Warnings)
	p.paragraph(fmt.Sprintf("On one core, a sample takes %s to read, %s to decode and %s to transform.", seconds(r.Stages.Reading), seconds(r.Stages.Decoding), seconds(r.Stages.Transforming)))
	p.headline(fmt.Sprintf("Best: batches of %d with %s, at %s samples a second. The limit is %s.", r.Best.BatchSize, plural(r.Best.Workers, "worker"), quantity(rate, "samples/s"), r.Limit))
	return p.writeTo(w)
}

// LoadingText writes benchmark text, a line for each round. An operation is one sample.
func LoadingText(w io.Writer, r *loading.Report) error {
	text := fmt.Sprintf("goos: %s\ngoarch: %s\n", runtime.GOOS, runtime.GOARCH)
	for _, run := range r.Runs {
		for _, rate := range run.Rounds {
			text += fmt.Sprintf("BenchmarkData/batch=%d/workers=%d\t1\t%.6g ns/op\t%.6g MB/s\n", run.BatchSize, run.Workers, 1e9/rate, rate*run.BytesPerSecond/run.SamplesPerSecond/1e6)
		}
	}
	_, err := io.WriteString(w, text)
	return err
}
