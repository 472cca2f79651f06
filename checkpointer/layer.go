package checkpointer

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/tensorbench/tensorbench/internal/data/fanout"
	"github.com/tensorbench/tensorbench/internal/data/kernel/gradient"
)

const (
	// minSharedChunks is the least work that repays sharing it out.
	minSharedChunks = 2
	// Buffers of more than cacheBytes in all are taken not to stay in the cache.
	cacheBytes = 32 << 20
)

// layer is the running sum of one layer. Its values are finite while count > 0.
type layer[T Float] struct {
	name    string
	mu      sync.Mutex
	values  []T       // nil until a gradient is accepted
	squares []float64 // of each chunk of values
	count   int
	weight  float64
}

// create takes the layer's first gradient ever.
func (l *layer[T]) create(team *fanout.Team, grad []T, weight T) error {
	l.values, l.squares = make([]T, len(grad)), make([]float64, chunkCount(len(grad)))
	err := l.start(team, grad, weight, setChunk)
	if err != nil {
		l.values, l.squares = nil, nil
	}
	return err
}

// start takes the first gradient of a window. The buffer holds nothing to lose,
// so it is checked afterwards, at no cost.
func (l *layer[T]) start(team *fanout.Team, grad []T, weight T, op chunkOp) error {
	l.pass(team, grad, weight, op)
	if isFinite(total(l.squares)) {
		return nil
	}
	return l.check(grad, weight)
}

// extend takes a later gradient. Adding cannot be undone, so it looks first.
func (l *layer[T]) extend(team *fanout.Team, grad []T, weight T) error {
	if !l.pass(team, grad, weight, probeChunk) {
		if err := l.check(grad, weight); err != nil {
			return err
		}
	}
	l.pass(team, grad, weight, addChunk)
	return nil
}

type chunkOp int

const (
	setChunk    chunkOp = iota
	streamChunk         // set, around the cache
	probeChunk          // is adding sure to stay finite?
	addChunk
)

// pass applies op to every chunk, and reports whether all of them passed.
func (l *layer[T]) pass(team *fanout.Team, grad []T, weight T, op chunkOp) bool {
	if len(l.squares) < minSharedChunks { // this path does not allocate
		for i := range l.squares {
			if !l.apply(op, i, grad, weight) {
				return false
			}
		}
		return true
	}
	var failed atomic.Bool
	team.Do(len(l.squares), func(i int) {
		if !l.apply(op, i, grad, weight) {
			failed.Store(true)
		}
	})
	return !failed.Load()
}

func (l *layer[T]) apply(op chunkOp, i int, grad []T, weight T) bool {
	dst, src := chunkOf(l.values, i), chunkOf(grad, i)
	switch op {
	case setChunk:
		l.squares[i] = gradient.Set(dst, src, weight)
	case streamChunk:
		l.squares[i] = gradient.Stream(dst, src, weight)
	case addChunk:
		l.squares[i] = gradient.Add(dst, src, weight)
	case probeChunk:
		return math.Sqrt(l.squares[i])+math.Abs(float64(weight))*gradient.Bound(src) <= safeMagnitude[T]()
	}
	return true
}

// check is the exact and slow test of a gradient that looks suspect.
func (l *layer[T]) check(grad []T, weight T) error {
	for i, x := range grad {
		sum := T(weight * x) //nolint:unconvert // forbids fusing
		if l.count > 0 {
			sum += l.values[i]
		}
		switch {
		case !isFinite(float64(x)):
			return fmt.Errorf("layer %q: value %d is %w: %v", l.name, i, ErrNonFinite, x)
		case !isFinite(float64(sum)):
			return fmt.Errorf("layer %q: the sum at value %d would overflow %T: %w", l.name, i, x, ErrNonFinite)
		}
	}
	return nil
}
