package benchmarks

import (
	"math/rand/v2"
	"testing"

	"github.com/tensorbench/tensorbench/tensor"
)

// Kernel is a workload made of plain functions, which get the [Point] of each sub-benchmark.
type Kernel[In, Out any] struct {
	setup func(testing.TB, Point) In
	run   func(In) Out
	work  func(Point) (bytes, flops int64)
	point Point
}

// Func returns the workload that times run on the input from setup.
func Func[In, Out any](setup func(tb testing.TB, at Point) In, run func(in In) Out) Kernel[In, Out] {
	return Kernel[In, Out]{setup: setup, run: run, work: func(Point) (_, _ int64) { return }}
}

// Counting returns k with the bytes that one call reads and writes, and its floating-point operations.
func (k Kernel[In, Out]) Counting(work func(at Point) (bytes, flops int64)) Kernel[In, Out] {
	k.work = work
	return k
}

// Setup implements [Benchmarkable].
func (k Kernel[In, Out]) Setup(tb testing.TB, size int) In { return k.setup(tb, k.at(size)) }

// Run implements [Benchmarkable].
func (k Kernel[In, Out]) Run(in In) (Out, error) { return k.run(in), nil }

// BytesAccessed implements [Benchmarkable].
func (k Kernel[In, Out]) BytesAccessed(size int) int64 {
	bytes, _ := k.work(k.at(size))
	return bytes
}

// FLOPs implements [Benchmarkable].
func (k Kernel[In, Out]) FLOPs(size int) int64 {
	_, flops := k.work(k.at(size))
	return flops
}

func (k Kernel[In, Out]) at(size int) Point {
	k.point.Size = size
	return k.point
}

// RandomTensor returns the same values for the same seed on any machine. Floats are drawn
// from the standard normal distribution, integers from 0 to 99. It panics on an impossible type or shape.
func RandomTensor(seed uint64, dtype tensor.DType, shape ...int) tensor.Tensor {
	t := tensor.Must(tensor.New(dtype, shape...))
	random := rand.New(rand.NewPCG(seed, 0))
	draw := random.NormFloat64
	switch {
	case dtype == tensor.Bool:
		draw = func() float64 { return float64(random.IntN(2)) }
	case !dtype.IsFloat():
		draw = func() float64 { return float64(random.IntN(100)) }
	}
	flat, block := tensor.Must(t.Reshape(t.Len())), make([]float64, min(t.Len(), 4096))
	for done := 0; done < t.Len(); done += len(block) {
		block = block[:min(len(block), t.Len()-done)]
		for i := range block {
			block[i] = draw()
		}
		tensor.Must(t, tensor.Copy(flat.Slice(done, done+len(block)), tensor.Vector(block)))
	}
	return t
}

// Random returns the values of a [RandomTensor] of n elements.
func Random[T tensor.Element](seed uint64, n int) []T {
	return tensor.MustValues[T](RandomTensor(seed, tensor.DTypeOf[T](), n))
}
