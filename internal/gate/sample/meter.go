package sample

import (
	"context"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/decide"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// A Meter measures benchmarks in its own units. It schedules nothing, and decides nothing.
type Meter interface {
	Traits() Traits
	// Units returns those in which the benchmark gets a row. It is left out if there are none.
	Units(b *bench.Benchmark) []string
	// Price returns about how long that pair would take.
	Price(r Request) time.Duration
	// Measure takes one pair of each request, of one package, and returns them in the same order.
	// It should give up after limit, unless its benchmarks' own timeout is the limit.
	Measure(ctx context.Context, requests []Request, layout int, limit time.Duration) ([]Pair, error)
	// Describe adds to the evidence what only the meter knows.
	Describe(ctx context.Context, b *bench.Benchmark, e *plan.Evidence) error
}

// Traits is what the sampler must know of a meter.
type Traits struct {
	decide.Design
	// Layouts says that its figures depend on the link layout.
	Layouts bool
	// Batch is the most requests for one call of Measure. With OneFunction, they are of one top-level benchmark.
	Batch       int
	OneFunction bool
}

// Request asks for one pair.
type Request struct {
	*bench.Benchmark
	// Length is how long each side is to run, if the meter has a use for that. Long ones must show the steady state.
	Length time.Duration
	Long   bool
	// Open holds the units that still need a verdict. It is nil before the first pair.
	Open []string
}

// Pair is what came of a request. A new benchmark has figures only in the head.
type Pair struct {
	Figures []Figure
	// Length is how long a side has run, where that was more than was asked for.
	Length time.Duration
	// Like names the way in which it was measured. Rows of the same like have about the same noise.
	Like string
	// Rough says that it only sized the next pairs, and is no more than a hint.
	Rough bool
	// Last says that no more pairs can be had.
	Last    bool
	Failure string
}

// Figure is a pair in one unit.
type Figure struct {
	Unit string
	stats.Pair
	// Floor is the least change that this measurement can show, if it is above that of the unit.
	Floor float64
}
