package runner

import (
	"context"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// Calibrate compares the working tree with itself, linked in other layouts, and
// spends the whole budget. It returns each benchmark's row of time, with Detectable set where it can be.
func Calibrate(ctx context.Context, opts Options) (*results.Comparison, error) {
	g, err := newGate(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer g.close()
	g.calibrating = true
	if err := g.prepare(ctx); err != nil {
		return nil, err
	}
	if err := g.sample(ctx); err != nil {
		return nil, err
	}
	var rows []results.Row
	for _, p := range g.packages {
		if p.failure != "" {
			rows = append(rows, p.failedRow())
			continue
		}
		for _, b := range p.benchmarks {
			for _, row := range g.rows(b) {
				if row.Unit != rule.Time {
					continue
				}
				if row.N > 0 {
					row.Detectable = rule.Rule{}.Detectable(b.decisive(rule.Time).Estimate)
				}
				rows = append(rows, row)
			}
		}
	}
	return new(record.Sum(rows, g.warnings)), nil
}
