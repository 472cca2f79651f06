// Package tensor provides a typed, shaped buffer.
//
// A [Tensor] is a small value that refers to its elements, as a slice does:
// copying it, or taking a view with [Tensor.Index], [Tensor.Slice] or
// [Tensor.Reshape], shares them. Elements are contiguous, in row-major order
// and in the byte order of the processor, which must be little-endian.
//
// Functions that take a shape or a type return an error, since those often
// come from files. An index out of range panics, as it does on a slice.
//
// The package does no arithmetic. Use [Values] to reach the elements as a Go
// slice, or package gonumview to reach them as a gonum matrix.
package tensor
