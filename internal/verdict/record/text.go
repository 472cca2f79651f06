package record

import (
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
	"github.com/tensorbench/tensorbench/results"
)

// OfRun makes a record of one run's benchmark text. Nothing is compared, so each row is added, or failed.
func OfRun(out *benchtext.Output) *Record {
	r := &Record{}
	var rows []results.Row
	for _, b := range out.Benchmarks {
		for _, s := range b.Series {
			if len(s.Values) == 0 {
				continue
			}
			row := results.Row{Package: b.Package, Name: b.Name, Unit: s.Unit, Head: new(stats.Median(s.Values)), N: len(s.Values), Verdict: results.Added}
			row.Gated = rule.For(s.Unit, out.Units[s.Unit], b.Find(rule.Time) != nil, 0).Gated
			rows = append(rows, row)
			if samples := SamplesOf(nil, s.Values); samples != nil && row.Gated {
				r.Details = append(r.Details, Detail{Key: KeyOf(row), Samples: samples})
			}
		}
	}
	for _, f := range out.Failures {
		rows = append(rows, results.Row{Package: f.Package, Name: f.Name, Unit: rule.Time, Verdict: results.Failed, Gated: true, Note: f.Message})
	}
	r.Comparison = Sum(rows, nil)
	return r
}

// AddSamples gives the rows of a comparison of two texts their samples.
func (r *Record) AddSamples(base, head *benchtext.Output) {
	for _, row := range r.Benchmarks {
		var values [2][]float64
		for side, out := range []*benchtext.Output{base, head} {
			if s := out.Find(benchtext.ID{Package: row.Package, Name: row.Name}).Find(row.Unit); s != nil {
				values[side] = s.Values
			}
		}
		if samples := SamplesOf(values[0], values[1]); samples != nil && row.Gated {
			r.Details = append(r.Details, Detail{Key: KeyOf(row), Samples: samples})
		}
	}
}
