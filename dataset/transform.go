package dataset

import (
	"math/rand/v2"

	"github.com/tensorbench/tensorbench/tensor"
)

// Transform changes one field of each sample. Give it to a loader with
// [Apply]. For one that keeps the type and shape, a [TransformFunc] is enough.
type Transform interface {
	// Bind is called once, when the loader is made. It checks the field that
	// comes in, and returns the field that goes out and the function that
	// makes it. The name cannot be changed.
	Bind(in Field) (out Field, apply TransformFunc, err error)
}

// TransformFunc fills dst from src, one sample of one field. dst holds stale
// values, and neither tensor may be kept. It may be called from several
// goroutines at once.
//
// For a run to be repeatable, all randomness must come from rng, which is
// seeded afresh for each sample.
type TransformFunc func(dst, src tensor.Tensor, rng *rand.Rand) error

// Bind makes f a [Transform] that keeps the field's type and shape.
func (f TransformFunc) Bind(in Field) (Field, TransformFunc, error) { return in, f, nil }

// Convert changes the element type by the rules of [tensor.Copy].
func Convert(dtype tensor.DType) Transform { return conversion{dtype} }

type conversion struct{ dtype tensor.DType }

func (c conversion) Bind(in Field) (Field, TransformFunc, error) {
	in.DType = c.dtype
	return in, func(dst, src tensor.Tensor, _ *rand.Rand) error { return tensor.Copy(dst, src) }, nil
}

// bindFunc adapts a function to the Transform interface.
type bindFunc func(in Field) (Field, TransformFunc, error)

func (f bindFunc) Bind(in Field) (Field, TransformFunc, error) { return f(in) }

// splitAxis returns the length of an axis, counted from the end if negative,
// and the number of elements between its entries.
func splitAxis(f Field, axis int) (length, stride int, err error) {
	if axis < -len(f.Shape) || axis >= len(f.Shape) {
		return 0, 0, invalidf("%v has no axis %d", f, axis)
	}
	if axis < 0 {
		axis += len(f.Shape)
	}
	return f.Shape[axis], product(f.Shape[axis+1:]), nil
}

func product(dims []int) int {
	n := 1
	for _, dim := range dims {
		n *= dim
	}
	return n
}
