package gate

import (
	"context"

	"github.com/tensorbench/tensorbench/internal/gate/sample"
	"github.com/tensorbench/tensorbench/internal/gate/snapshot"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// Calibrate compares the working tree with itself, linked in other layouts, and
// spends the whole budget. It returns each benchmark's row of time, with Detectable set where it can be.
func Calibrate(ctx context.Context, opts Options) (c *results.Comparison, err error) {
	opts.All = true
	err = open(ctx, opts, snapshot.OfItself, func(ctx context.Context, g *gate) error {
		g.builder.Apart = true
		findings, err := g.measureWith(ctx, func(s *sampling) *sample.Sampler {
			sampler := s.timing(g.Budget)
			sampler.Exhaustive = true
			return sampler
		})
		var rows []results.Row
		for _, f := range findings {
			for i, row := range f.rows {
				if row.Unit != rule.Time {
					continue
				}
				if row.N > 0 {
					row.Detectable = rule.Rule{}.Detectable(f.readings[i].Estimate)
				}
				rows = append(rows, row)
			}
		}
		c = new(record.Sum(rows, g.log.Warnings()))
		return err
	})
	return c, err
}
