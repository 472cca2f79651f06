package gate

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"github.com/tensorbench/tensorbench/internal/gate/bench/counter"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/sample"
	"github.com/tensorbench/tensorbench/internal/gate/snapshot"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// AnyCounter is the Options.Counter that takes the fastest one that works here.
const AnyCounter = counter.Auto

// chooseCounter fails if the one that is asked for does not work.
func (g *gate) chooseCounter(ctx context.Context) (err error) {
	if g.Counter != "" {
		g.Counter, err = counter.Choose(ctx, g.Counter)
	}
	return err
}

// Count counts the instructions of each benchmark in the working tree, in so many processes.
// It returns benchmark text, in which one that could not be counted has failed.
func Count(ctx context.Context, opts Options, repeats int) ([]byte, error) {
	var text bytes.Buffer
	opts.All, opts.NoPolicy = true, true
	err := open(ctx, opts, snapshot.OfItself, func(ctx context.Context, g *gate) error {
		g.builder.Verbatim = true
		findings, err := g.count(ctx, repeats)
		fmt.Fprintf(&text, "%s: %s\n", benchtext.CounterKey, g.Counter)
		for i, f := range findings {
			if i == 0 || f.Package != findings[i-1].Package {
				fmt.Fprintf(&text, "pkg: %s\n", f.Package.Path)
			}
			f.writeCounts(&text)
		}
		return err
	})
	return text.Bytes(), err
}

// count has no budget, and runs only the head.
func (g *gate) count(ctx context.Context, repeats int) ([]*finding, error) {
	for _, p := range g.catalog.Benchmarks {
		p.Targets[plan.Base], p.Total = nil, true
	}
	return g.measureWith(ctx, func(s *sampling) *sample.Sampler {
		sampler := s.counts(plan.Seconds(math.Inf(1)))
		sampler.Singles = repeats
		return sampler
	})
}

func (f *finding) writeCounts(out *bytes.Buffer) {
	for _, r := range f.readings {
		if r.Note != "" && (r.Unit == rule.Instructions || len(f.readings) == 1) && f.Name() != "" {
			writeFailure(out, f.printed, r.Note)
		}
		for _, group := range r.Groups {
			fmt.Fprintf(out, "%s\t%.0f", f.printed, group[0].Iterations)
			writeValue(out, group[0].Head, r.Unit)
			out.WriteString("\n")
		}
	}
}
