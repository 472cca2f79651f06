package suites_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/tensorbench/tensorbench/benchmarks"
)

const float64Bytes = 8

// operands are the inputs of a tensor workload, and the room for its result.
type operands struct{ x, y, out []float64 }

func newOperands(x, y, out int) operands {
	random := rand.New(rand.NewPCG(1, 2))
	fill := func(n int) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = random.Float64() + 0.5
		}
		return values
	}
	return operands{fill(x), fill(y), make([]float64, out)}
}

// tensorOp is a workload on gonum, with its definition in plain loops.
type tensorOp struct {
	shape func(n int) (x, y, out int)
	flops func(n int64) int64
	run   func(in operands) []float64
	// define counts its arithmetic, which is how the stated FLOPs are tested.
	define func(in operands, count *flopCounter) []float64
}

func (op tensorOp) Setup(_ testing.TB, n int) operands { return newOperands(op.shape(n)) }
func (op tensorOp) Run(in operands) ([]float64, error) { return op.run(in), nil }
func (op tensorOp) FLOPs(n int) int64                  { return op.flops(int64(n)) }

func (op tensorOp) BytesAccessed(n int) int64 {
	x, y, out := op.shape(n)
	return float64Bytes * int64(x+y+out)
}

func (op tensorOp) options(sizes benchmarks.Option) []benchmarks.Option {
	return []benchmarks.Option{
		sizes,
		benchmarks.Check(func(in operands) []float64 { return op.define(in, new(flopCounter)) }, benchmarks.Close(1e-9, 0)),
	}
}

type flopCounter int64

func (c *flopCounter) add(a, b float64) float64 { *c++; return a + b }
func (c *flopCounter) mul(a, b float64) float64 { *c++; return a * b }

// In the first cache level, in the second, and beyond it.
var vectorSizes = benchmarks.Sizes(1<<10, 1<<14, 1<<20)

func elementwiseOp(run func(dst, x, y []float64) []float64, op func(*flopCounter, float64, float64) float64) tensorOp {
	return tensorOp{
		shape: func(n int) (int, int, int) { return n, n, n },
		flops: func(n int64) int64 { return n },
		run:   func(in operands) []float64 { return run(in.out, in.x, in.y) },
		define: func(in operands, c *flopCounter) []float64 {
			for i := range in.out {
				in.out[i] = op(c, in.x[i], in.y[i])
			}
			return in.out
		},
	}
}

// reductionOp folds inputs vectors into one number, with flopsEach operations an element.
func reductionOp(inputs int, flopsEach int64, run func(operands) float64, step func(c *flopCounter, in operands, i int, acc float64) float64) tensorOp {
	return tensorOp{
		shape: func(n int) (int, int, int) { return n, (inputs - 1) * n, 1 },
		flops: func(n int64) int64 { return flopsEach * n },
		run:   func(in operands) []float64 { in.out[0] = run(in); return in.out },
		define: func(in operands, c *flopCounter) []float64 {
			for i := range in.x {
				in.out[0] = step(c, in, i, in.out[0])
			}
			return in.out
		},
	}
}

var (
	addOp = elementwiseOp(floats.AddTo, (*flopCounter).add)
	mulOp = elementwiseOp(floats.MulTo, (*flopCounter).mul)

	// out = x + 2y: a multiplication and an addition an element.
	axpyOp = func() tensorOp {
		op := elementwiseOp(
			func(dst, x, y []float64) []float64 { return floats.AddScaledTo(dst, x, 2, y) },
			func(c *flopCounter, x, y float64) float64 { return c.add(x, c.mul(2, y)) })
		op.flops = func(n int64) int64 { return 2 * n }
		return op
	}()

	sumOp = reductionOp(1, 1,
		func(in operands) float64 { return floats.Sum(in.x) },
		func(c *flopCounter, in operands, i int, acc float64) float64 { return c.add(acc, in.x[i]) })

	// A comparison is no FLOP.
	maxOp = reductionOp(1, 0,
		func(in operands) float64 { return floats.Max(in.x) },
		func(_ *flopCounter, in operands, i int, acc float64) float64 { return math.Max(acc, in.x[i]) })

	dotOp = reductionOp(2, 2,
		func(in operands) float64 { return floats.Dot(in.x, in.y) },
		func(c *flopCounter, in operands, i int, acc float64) float64 {
			return c.add(acc, c.mul(in.x[i], in.y[i]))
		})
)

func BenchmarkAdd(b *testing.B)  { benchmarks.Run(b, addOp, addOp.options(vectorSizes)...) }
func BenchmarkMul(b *testing.B)  { benchmarks.Run(b, mulOp, mulOp.options(vectorSizes)...) }
func BenchmarkAxpy(b *testing.B) { benchmarks.Run(b, axpyOp, axpyOp.options(vectorSizes)...) }
func BenchmarkSum(b *testing.B)  { benchmarks.Run(b, sumOp, sumOp.options(vectorSizes)...) }
func BenchmarkMax(b *testing.B)  { benchmarks.Run(b, maxOp, maxOp.options(vectorSizes)...) }
func BenchmarkDot(b *testing.B)  { benchmarks.Run(b, dotOp, dotOp.options(vectorSizes)...) }

func TestVectorOps(t *testing.T) {
	for name, c := range map[string]struct {
		op        tensorOp
		bytesAt10 int64
	}{
		"add": {addOp, 240}, "mul": {mulOp, 240}, "axpy": {axpyOp, 240}, "sum": {sumOp, 88}, "max": {maxOp, 88}, "dot": {dotOp, 168},
	} {
		t.Run(name, func(t *testing.T) { testTensorOp(t, c.op, vectorSizes, c.bytesAt10) })
	}
}

func testTensorOp(t *testing.T, op tensorOp, sizes benchmarks.Option, bytesAt10 int64) {
	benchmarks.Test(t, op, op.options(sizes)...)
	if got := op.BytesAccessed(10); got != bytesAt10 {
		t.Errorf("BytesAccessed(10) = %d, want %d", got, bytesAt10)
	}
	for _, n := range []int{1, 7, 10} {
		var counted flopCounter
		op.define(op.Setup(t, n), &counted)
		if int64(counted) != op.FLOPs(n) {
			t.Errorf("FLOPs(%d) = %d, but the definition does %d", n, op.FLOPs(n), counted)
		}
	}
	// A workload that changed its inputs would do other work in each iteration.
	in, pristine := op.Setup(t, 10), op.Setup(t, 10)
	op.run(in)
	if !slices.Equal(in.x, pristine.x) || !slices.Equal(in.y, pristine.y) {
		t.Error("Run changed its inputs")
	}
}
