package checkpointer

import (
	"math"

	"github.com/tensorbench/tensorbench/tensor"
)

// chunkLen is the values in one parallel task. It is fixed, and the chunks' sums
// are added in order, so that no result depends on the number of cores.
const chunkLen = 32 << 10

func chunkCount(n int) int { return (n + chunkLen - 1) / chunkLen }

func chunkOf[T any](values []T, i int) []T {
	return values[i*chunkLen : min((i+1)*chunkLen, len(values))]
}

func total(sums []float64) (sum float64) {
	for _, s := range sums {
		sum += s
	}
	return sum
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func isSingle[T Float]() bool { return tensor.DTypeOf[T]() == tensor.Float32 }

// safeMagnitude is far enough below T's largest value to absorb any rounding.
func safeMagnitude[T Float]() float64 {
	if isSingle[T]() {
		return math.MaxFloat32 / 2
	}
	return math.MaxFloat64 / 2
}

// squaresAreSound reports whether a float64 sum of squares of T lost nothing to
// overflow or underflow. The squares of float32 values never do.
func squaresAreSound[T Float](squares float64) bool {
	return isSingle[T]() || 1e-280 <= squares && squares <= math.MaxFloat64
}

// normFrom returns the L2 norm of values, given the sum of their squares.
func normFrom[T Float](squares float64, values []T) float64 {
	if squaresAreSound[T](squares) {
		return math.Sqrt(squares)
	}
	return scaledNorm(values)
}

// scaledNorm is slow, but right over the whole range of float64.
func scaledNorm[T Float](values []T) float64 {
	greatest := 0.0
	for _, v := range values {
		greatest = max(greatest, math.Abs(float64(v)))
	}
	if greatest == 0 || !isFinite(greatest) {
		return greatest
	}
	_, exponent := math.Frexp(greatest)
	squares := 0.0
	for _, v := range values {
		scaled := math.Ldexp(float64(v), -exponent)
		squares += float64(scaled * scaled)
	}
	return math.Ldexp(math.Sqrt(squares), exponent)
}
