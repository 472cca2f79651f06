package checkpointer

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/ckptfile"
	"github.com/tensorbench/tensorbench/internal/data/kernel/gradient"
	"github.com/tensorbench/tensorbench/tensor"
)

// Gradients are the combined and clipped gradients of one window.
type Gradients[T Float] struct {
	Layers        []Gradient[T] // those that were pending, in name order
	Norm          float64       // global L2 norm
	UnclippedNorm float64       // the same before clipping
}

// Gradient is the result for one layer.
type Gradient[T Float] struct {
	Name   string
	Values []T
	Norm   float64
}

// Reduce combines and clips the pending gradients in place, stores nothing, and
// starts a new window. Each layer's Values are the accumulator's own buffer:
// they are valid until the next call that adds to that layer.
//
// With nothing pending it returns [ErrNothingPending]. After any error, what was
// pending still is.
func (a *Accumulator[T]) Reduce() (Gradients[T], error) {
	a.window.Lock()
	defer a.window.Unlock()
	pending := a.pending()
	result, err := a.reduce(pending, true)
	if err == nil {
		endWindow(pending)
	}
	return result, err
}

// Flush is like [Accumulator.Reduce], but saves the result as a checkpoint with
// one vector a layer. It returns new memory, which the caller owns. If the save
// fails, what was pending still is, bit for bit. Adding waits for a flush.
func (a *Accumulator[T]) Flush(ctx context.Context, opts ...SaveOption) (*Checkpoint, error) {
	a.window.Lock()
	defer a.window.Unlock()
	pending := a.pending()
	result, err := a.reduce(pending, false)
	if err != nil {
		return nil, err
	}
	l := newLabels(a.accumulated.Load(), opts)
	l.gradient = &ckptfile.Gradient{Norm: result.Norm, UnclippedNorm: result.UnclippedNorm, LayerNorms: map[string]float64{}}
	tensors := make(map[string]tensor.Tensor, len(pending))
	for _, g := range result.Layers {
		tensors[g.Name], l.gradient.LayerNorms[g.Name] = tensor.Vector(g.Values), g.Norm
	}
	info, err := a.Store().save(ctx, tensors, l)
	if err != nil {
		return nil, err
	}
	endWindow(pending)
	return &Checkpoint{info, tensors}, nil
}

func endWindow[T Float](pending []*layer[T]) {
	for _, l := range pending {
		l.count, l.weight = 0, 0
	}
}

// reduce finds every error before it writes a value.
func (a *Accumulator[T]) reduce(pending []*layer[T], inPlace bool) (Gradients[T], error) {
	divisors, unclipped, err := a.plan(pending)
	if err != nil {
		return Gradients[T]{}, err
	}
	result := Gradients[T]{Layers: make([]Gradient[T], len(pending)), UnclippedNorm: unclipped}
	squares := make([][]float64, len(pending))
	type task struct{ layer, chunk int }
	var tasks []task
	work := 0
	for i, l := range pending {
		result.Layers[i], squares[i] = Gradient[T]{Name: l.name, Values: l.values}, l.squares
		if inPlace && divisors[i].value() == 1 {
			continue
		}
		if !inPlace {
			result.Layers[i].Values, squares[i] = make([]T, len(l.values)), make([]float64, len(l.squares))
		}
		work += len(l.values)
		for chunk := range l.squares {
			tasks = append(tasks, task{i, chunk})
		}
	}
	run := func(i int) {
		l, chunk := tasks[i].layer, tasks[i].chunk
		squares[l][chunk] = divide(chunkOf(result.Layers[l].Values, chunk), chunkOf(pending[l].values, chunk), divisors[l])
	}
	if work < minSharedChunks*chunkLen {
		for i := range tasks {
			run(i)
		}
	} else {
		a.team.Do(len(tasks), run)
	}

	norms := make([]float64, len(pending))
	for i := range result.Layers {
		norms[i] = normFrom(total(squares[i]), result.Layers[i].Values)
		result.Layers[i].Norm = norms[i]
	}
	result.Norm = scaledNorm(norms)
	return result, nil
}

// plan returns what to divide each sum by, so that one pass both averages and
// clips. It reads no values: adding left the sums of their squares.
func (a *Accumulator[T]) plan(pending []*layer[T]) (divisors []divisor, unclipped float64, err error) {
	if len(pending) == 0 {
		return nil, 0, ErrNothingPending
	}
	divisors = make([]divisor, len(pending))
	norms := make([]float64, len(pending))
	for i, l := range pending {
		weight := l.weight
		if a.opts.Mode == Sum || weight == 0 {
			weight = 1
		}
		divisors[i] = newDivisor(weight)
		norms[i] = normFrom(total(l.squares), l.values) / math.Abs(weight)
	}
	unclipped = scaledNorm(norms)
	if !isFinite(unclipped) {
		greatest := pending[slices.Index(norms, slices.Max(norms))]
		return nil, 0, fmt.Errorf("the global norm overflows float64, most of all in layer %q: %w", greatest.name, ErrNonFinite)
	}
	clip := a.opts.ClipNorm
	for i, l := range pending {
		if clip > 0 && unclipped > clip {
			divisors[i] = divisors[i].times(unclipped, clip)
		}
		// Weights that nearly cancel make the mean larger than the sum.
		overflows := func(x T) bool { return !isFinite(float64(T(divisors[i].into(float64(x))))) }
		if norms[i] > safeMagnitude[T]() && slices.ContainsFunc(l.values, overflows) {
			return nil, 0, fmt.Errorf("layer %q: dividing by the weight %v would overflow %T: %w", l.name, l.weight, T(0), ErrNonFinite)
		}
	}
	return divisors, unclipped, nil
}

// divisor is fraction × 2^exponent. A weight times a norm over a limit can be
// outside the range of float64 when the result of dividing by it is not.
type divisor struct {
	fraction float64
	exponent int
}

func newDivisor(x float64) (d divisor) {
	d.fraction, d.exponent = math.Frexp(x)
	return d
}

// times returns d × above / below.
func (d divisor) times(above, below float64) divisor {
	a, b := newDivisor(above), newDivisor(below)
	return divisor{d.fraction * a.fraction / b.fraction, d.exponent + a.exponent - b.exponent}
}

func (d divisor) value() float64 { return math.Ldexp(d.fraction, d.exponent) }

// into returns x / d.
func (d divisor) into(x float64) float64 {
	fraction, exponent := math.Frexp(x)
	return math.Ldexp(fraction/d.fraction, exponent-d.exponent)
}

// divide sets dst to src / d and returns the sum of dst's squares.
func divide[T Float](dst, src []T, d divisor) float64 {
	if -1000 < d.exponent && d.exponent < 1000 {
		return gradient.Divide(dst, src, d.value())
	}
	for i, x := range src {
		dst[i] = T(d.into(float64(x)))
	}
	return gradient.Set(dst, dst, 1)
}
