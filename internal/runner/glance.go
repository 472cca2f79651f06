package runner

import (
	"context"
	"time"

	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// glance takes one sample of each benchmark that needs no comparing: it is new,
// or its binaries are identical. The figure is only shown, so it gets a small
// part of what is left of the budget, and a failure just leaves it out.
func (g *gate) glance(ctx context.Context) error {
	began := time.Now()
	deadline := began.Add(min(g.left(), g.Budget/10))
	for _, p := range g.packages {
		for _, b := range p.benchmarks {
			if b.added() && time.Until(deadline) > 3*b.firstCost() {
				b.glanced = g.glanceAt(ctx, b)
			}
		}
		p.stopWorkers()
	}
	g.spent += time.Since(began)
	return ctx.Err()
}

func (g *gate) glanceAt(ctx context.Context, b *benchmark) *benchtext.Benchmark {
	p := b.pkg
	if p.workers[head] == nil || p.workerLayout != 0 {
		p.stopWorkers()
		w, err := g.start(ctx, p.builds[head], 0, timingEnv()...)
		if err != nil {
			return nil
		}
		p.workers[head], p.workerLayout = w, 0
	}
	result := b.first[head]
	for range 2 { // the first estimate comes from one cold iteration
		n := min(max(2*sampleTime.Seconds()/max(value(result, rule.Time), 1e-9), 1), maxGlanceIterations)
		r, err := p.workers[head].request(ctx, worker.Request{Pattern: exactPattern(b.name), Sample: b.name, Iterations: int(n)})
		if result = r.Find(benchtext.ID{Name: printedName(b.name, p.procs)}); err != nil || result == nil {
			p.stopWorkers()
			return nil
		}
	}
	return result
}

// maxGlanceIterations bounds a benchmark that spends its time with the timer stopped.
const maxGlanceIterations = 10_000
