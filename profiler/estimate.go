package profiler

import (
	"fmt"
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
