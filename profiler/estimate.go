package profiler

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/profiler/internal/sizes"
)

// ErrOverflow is wrapped by the error of an estimate that does not fit in an int64.
var ErrOverflow = sizes.ErrOverflow

// TensorBytes is the size of a dense tensor. No dimensions make a scalar.
func TensorBytes(elementSize int, shape ...int) (int64, error) {
	if elementSize < 1 {
		return 0, fmt.Errorf("the element size is %d: it must be at least 1", elementSize)
	}
	var a sizes.Arithmetic
	total := int64(elementSize)
	if slices.Contains(shape, 0) {
		total = 0
	}
	for _, n := range shape {
		total = a.Mul(total, a.Size("a dimension", int64(n)))
	}
	if a.Err != nil {
		return 0, fmt.Errorf("shape %v: %w", shape, a.Err)
	}
	return total, nil
}

// ParameterBytes is the size of a set of tensors.
func ParameterBytes(elementSize int, shapes ...[]int) (int64, error) {
	var a sizes.Arithmetic
	var total int64
	for i, shape := range shapes {
		n, err := TensorBytes(elementSize, shape...)
		if err != nil {
			return 0, fmt.Errorf("parameter %d: %w", i, err)
		}
		if total = a.Sum(total, n); a.Err != nil {
			return 0, fmt.Errorf("parameters 0 to %d: %w", i, a.Err)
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
	return fmt.Sprintf("%s: parameters %s, gradients %s, optimizer state %s, activations %s", sizes.Format(e.Total),
		sizes.Format(e.Parameters), sizes.Format(e.Gradients), sizes.Format(e.OptimizerState), sizes.Format(e.Activations))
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
	var a sizes.Arithmetic
	element, state := int64(m.ElementSize), a.Size("the state size", int64(m.StateSize))
	if state == 0 {
		state = element
	}
	e := Estimate{
		Parameters:     a.Mul(count, element),
		Gradients:      a.Mul(count, element),
		OptimizerState: a.Mul(a.Mul(count, int64(m.Optimizer)), state),
		Activations:    a.Mul(a.Mul(plan.Peak, a.Size("the batch size", int64(batch))), element),
	}
	if e.Total = a.Sum(e.Parameters, e.Gradients, e.OptimizerState, e.Activations); a.Err != nil {
		return Estimate{}, fmt.Errorf("training with batches of %d: %w", batch, a.Err)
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
		return 0, fmt.Errorf("%w of %s: a batch of 1 needs %v", ErrOverBudget, sizes.Format(budget), one)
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
