package profiler

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// ErrOverflow is wrapped by the error of an estimate that does not fit in an int64.
var ErrOverflow = errors.New("size overflows int64")

// arithmetic is on sizes, which are never negative. It keeps its first error.
type arithmetic struct{ err error }

func (a *arithmetic) size(what string, n int64) int64 {
	if n < 0 && a.err == nil {
		a.err = fmt.Errorf("%s is %d: it cannot be negative", what, n)
	}
	return max(n, 0)
}

func (a *arithmetic) fit(high, low uint64) int64 {
	if high == 0 && low <= math.MaxInt64 {
		return int64(low)
	}
	if a.err == nil {
		a.err = ErrOverflow
	}
	return 0
}

func (a *arithmetic) mul(x, y int64) int64 { return a.fit(bits.Mul64(uint64(x), uint64(y))) }

func (a *arithmetic) sum(terms ...int64) (total int64) {
	for _, term := range terms {
		total = a.fit(0, uint64(total)+uint64(term))
	}
	return total
}

// TensorBytes is the size of a dense tensor. No dimensions make a scalar.
func TensorBytes(elementSize int, shape ...int) (int64, error) {
	if elementSize < 1 {
		return 0, fmt.Errorf("the element size is %d: it must be at least 1", elementSize)
	}
	var a arithmetic
	total := int64(elementSize)
	if slices.Contains(shape, 0) {
		total = 0
	}
	for _, n := range shape {
		total = a.mul(total, a.size("a dimension", int64(n)))
	}
	if a.err != nil {
		return 0, fmt.Errorf("shape %v: %w", shape, a.err)
	}
	return total, nil
}

// ParameterBytes is the size of a set of tensors.
func ParameterBytes(elementSize int, shapes ...[]int) (int64, error) {
	var a arithmetic
	var total int64
	for i, shape := range shapes {
		n, err := TensorBytes(elementSize, shape...)
		if err != nil {
			return 0, fmt.Errorf("parameter %d: %w", i, err)
		}
		if total = a.sum(total, n); a.err != nil {
			return 0, fmt.Errorf("parameters 0 to %d: %w", i, a.err)
		}
	}
	return total, nil
}

// An Optimizer is known by the state that it keeps for each parameter.
type Optimizer int

const (
	SGD      Optimizer = iota // no state
	Momentum                  // SGD with one velocity
	Adam                      // two moments
)

// A Model is what decides the memory of training.
type Model struct {
	Parameters  [][]int // the shape of each
	ElementSize int     // bytes of a parameter, a gradient and an activation
	Optimizer   Optimizer
	StateSize   int     // bytes of one value of the optimizer's state; 0 is ElementSize
	Activations []int64 // for each layer, the elements of its output for one sample
	// Checkpointing chooses the activations that are kept. The zero value keeps all.
	Checkpointing Checkpointing
}

// An Estimate is the memory of training, in bytes. It leaves out scratch space and garbage.
type Estimate struct {
	Parameters, Gradients, OptimizerState, Activations, Total int64
}

func (e Estimate) String() string {
	return fmt.Sprintf("%s: parameters %s, gradients %s, optimizer state %s, activations %s", formatBytes(e.Total),
		formatBytes(e.Parameters), formatBytes(e.Gradients), formatBytes(e.OptimizerState), formatBytes(e.Activations))
}

// Estimate returns the memory of training with batches of the given size.
func (m Model) Estimate(batch int) (Estimate, error) {
	if m.ElementSize < 1 {
		return Estimate{}, fmt.Errorf("the element size is %d: it must be at least 1", m.ElementSize)
	}
	if m.Optimizer < SGD || m.Optimizer > Adam {
		return Estimate{}, fmt.Errorf("unknown optimizer %d", m.Optimizer)
	}
	count, err := ParameterBytes(1, m.Parameters...)
	if err != nil {
		return Estimate{}, err
	}
	plan, err := PlanCheckpoints(m.Activations, m.Checkpointing)
	if err != nil {
		return Estimate{}, err
	}
	var a arithmetic
	element, state := int64(m.ElementSize), a.size("the state size", int64(m.StateSize))
	if state == 0 {
		state = element
	}
	e := Estimate{
		Parameters:     a.mul(count, element),
		Gradients:      a.mul(count, element),
		OptimizerState: a.mul(a.mul(count, int64(m.Optimizer)), state),
		Activations:    a.mul(a.mul(plan.Peak, a.size("the batch size", int64(batch))), element),
	}
	if e.Total = a.sum(e.Parameters, e.Gradients, e.OptimizerState, e.Activations); a.err != nil {
		return Estimate{}, fmt.Errorf("training with batches of %d: %w", batch, a.err)
	}
	return e, nil
}

// MaxBatch returns the largest batch whose estimate is within budget. If not
// even one sample fits, the error wraps [ErrOverBudget].
func (m Model) MaxBatch(budget int64) (int, error) {
	one, err := m.Estimate(1)
	switch {
	case err != nil:
		return 0, err
	case one.Total > budget:
		return 0, fmt.Errorf("%w of %s: a batch of 1 needs %v", ErrOverBudget, formatBytes(budget), one)
	case one.Activations == 0:
		return 0, errors.New("the model has no activations, so memory sets no limit on its batch")
	}
	return int(min(1+(budget-one.Total)/one.Activations, math.MaxInt)), nil
}

// AccumulationSteps returns the fewest steps that reach a batch of target with
// micro-batches of at most maxBatch, and the least micro-batch that does so.
// The last step may be smaller.
func AccumulationSteps(target, maxBatch int) (steps, microBatch int, err error) {
	if target < 1 || maxBatch < 1 {
		return 0, 0, fmt.Errorf("the target batch is %d and the largest batch %d: both must be at least 1", target, maxBatch)
	}
	steps = (target-1)/maxBatch + 1
	return steps, (target-1)/steps + 1, nil
}
