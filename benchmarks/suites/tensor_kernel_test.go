package suites_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/tensor"
)

type float interface{ float32 | float64 }

// matrices are the inputs of a kernel, and the room for its result.
type matrices struct{ a, b, out tensor.Tensor }

func (in matrices) clone() matrices { return matrices{in.a.Clone(), in.b.Clone(), in.out.Clone()} }

// inFloat64 is the reference of a kernel: its plain definition, rounded to the kernel's type at the end.
func inFloat64(atol float64, define func(in matrices, a, b, out []float64)) benchmarks.Option {
	return benchmarks.Check(func(in matrices) tensor.Tensor {
		wide := func(t tensor.Tensor) tensor.Tensor { return tensor.Must(t.To(tensor.Float64)) }
		out := tensor.Must(tensor.New(tensor.Float64, in.out.Shape()...))
		define(in, tensor.MustValues[float64](wide(in.a)), tensor.MustValues[float64](wide(in.b)), tensor.MustValues[float64](out))
		return tensor.Must(out.To(in.out.DType()))
	}, benchmarks.Close(1e-4, atol))
}

// byType runs the kernel of the inputs' type.
func byType(single func(in matrices, a, b, out []float32), double func(in matrices, a, b, out []float64)) func(matrices) tensor.Tensor {
	return func(in matrices) tensor.Tensor {
		if in.a.DType() == tensor.Float32 {
			single(in, tensor.MustValues[float32](in.a), tensor.MustValues[float32](in.b), tensor.MustValues[float32](in.out))
		} else {
			double(in, tensor.MustValues[float64](in.a), tensor.MustValues[float64](in.b), tensor.MustValues[float64](in.out))
		}
		return in.out
	}
}

var bothFloats = benchmarks.DTypes(tensor.Float32, tensor.Float64)

func newProduct(_ testing.TB, at benchmarks.Point) matrices {
	m, n, k := at.Int("m"), at.Int("n"), at.Int("k")
	return matrices{benchmarks.RandomTensor(1, at.DType, m, k), benchmarks.RandomTensor(2, at.DType, k, n), benchmarks.RandomTensor(3, at.DType, m, n)}
}

func countProduct(at benchmarks.Point) (bytes, flops int64) {
	m, n, k := int64(at.Int("m")), int64(at.Int("n")), int64(at.Int("k"))
	return int64(at.DType.Size()) * (m*k + k*n + m*n), 2 * m * n * k
}

func gemm[T float](multiply func(_, _ blas.Transpose, m, n, k int, _ T, a []T, _ int, b []T, _ int, _ T, c []T, _ int)) func(matrices, []T, []T, []T) {
	return func(in matrices, a, b, out []T) {
		m, n, k := in.out.Dim(0), in.out.Dim(1), in.a.Dim(1)
		multiply(blas.NoTrans, blas.NoTrans, m, n, k, 1, a, k, b, n, 0, out, n)
	}
}

func gemv[T float](multiply func(_ blas.Transpose, m, k int, _ T, a []T, _ int, x []T, _ int, _ T, y []T, _ int)) func(matrices, []T, []T, []T) {
	return func(in matrices, a, x, y []T) { multiply(blas.NoTrans, len(y), len(x), 1, a, len(x), x, 1, 0, y, 1) }
}

var (
	impl   gonum.Implementation
	matMul = benchmarks.Func(newProduct, byType(gemm(impl.Sgemm), gemm(impl.Dgemm))).Counting(countProduct)
	matVec = benchmarks.Func(newProduct, byType(gemv(impl.Sgemv), gemv(impl.Dgemv))).Counting(countProduct)

	checkProduct = inFloat64(1e-3, func(in matrices, a, b, out []float64) {
		n, k := in.out.Dim(1), in.a.Dim(1)
		for i := range out {
			for j := range k {
				out[i] += a[i/n*k+j] * b[j*n+i%n]
			}
		}
	})
	matMulOptions = []benchmarks.Option{
		benchmarks.Shapes("m,n,k", []int{32, 32, 32}, []int{128, 128, 128}, []int{256, 256, 256}, []int{8, 1024, 256}), bothFloats, benchmarks.Threads(1, 2), checkProduct,
	}
	matVecOptions = []benchmarks.Option{benchmarks.Shapes("m,n,k", []int{128, 1, 256}, []int{1024, 1, 512}), bothFloats, checkProduct}
)

func BenchmarkMatMul(b *testing.B) { benchmarks.Run(b, matMul, matMulOptions...) }
func BenchmarkMatVec(b *testing.B) { benchmarks.Run(b, matVec, matVecOptions...) }

func BenchmarkMatVecCold(b *testing.B) {
	benchmarks.Run(b, matVec, append(slices.Clone(matVecOptions), benchmarks.Cold(matrices.clone))...)
}

// newRows has a weight for each column.
func newRows(_ testing.TB, at benchmarks.Point) matrices {
	rows, width := at.Int("rows"), at.Int("width")
	return matrices{benchmarks.RandomTensor(1, at.DType, rows, width), benchmarks.RandomTensor(2, at.DType, width), benchmarks.RandomTensor(3, at.DType, rows, width)}
}

func countRows(flopsEach int64) func(benchmarks.Point) (bytes, flops int64) {
	return func(at benchmarks.Point) (_, _ int64) {
		elements := int64(at.Int("rows")) * int64(at.Int("width"))
		return 2 * elements * int64(at.DType.Size()), flopsEach * elements
	}
}

func softmaxRows[T float](in matrices, x, _, out []T) {
	for row := range slices.Chunk(x, in.a.Dim(1)) {
		most, sum := slices.Max(row), T(0)
		for i, v := range row {
			out[i] = T(math.Exp(float64(v - most)))
			sum += out[i]
		}
		for i := range row {
			out[i] /= sum
		}
		out = out[len(row):]
	}
}

const normEpsilon = 1e-5

func layerNormRows[T float](_ matrices, x, weights, out []T) {
	for row := range slices.Chunk(x, len(weights)) {
		var sum, squares T
		for _, v := range row {
			sum, squares = sum+v, squares+v*v
		}
		mean := sum / T(len(row))
		scale := T(1 / math.Sqrt(float64(squares/T(len(row))-mean*mean)+normEpsilon))
		for i, v := range row {
			out[i] = (v - mean) * scale * weights[i]
		}
		out = out[len(row):]
	}
}

var (
	softmax   = benchmarks.Func(newRows, byType(softmaxRows[float32], softmaxRows[float64])).Counting(countRows(4))
	layerNorm = benchmarks.Func(newRows, byType(layerNormRows[float32], layerNormRows[float64])).Counting(countRows(6))

	rowShapes      = benchmarks.Shapes("rows,width", []int{64, 64}, []int{64, 512}, []int{64, 4096})
	softmaxOptions = []benchmarks.Option{rowShapes, bothFloats, inFloat64(0, func(in matrices, x, _, out []float64) {
		width := in.a.Dim(1)
		for start := 0; start < len(x); start += width {
			logSum := floats.LogSumExp(x[start:][:width])
			for i := start; i < start+width; i++ {
				out[i] = math.Exp(x[i] - logSum)
			}
		}
	})}
	layerNormOptions = []benchmarks.Option{rowShapes, bothFloats, inFloat64(1e-5, func(_ matrices, x, weights, out []float64) {
		for start := 0; start < len(x); start += len(weights) {
			mean, variance := stat.PopMeanVariance(x[start:][:len(weights)], nil)
			for i, weight := range weights {
				out[start+i] = weight * (x[start+i] - mean) / math.Sqrt(variance+normEpsilon)
			}
		}
	})}
)

func BenchmarkSoftmax(b *testing.B)   { benchmarks.Run(b, softmax, softmaxOptions...) }
func BenchmarkLayerNorm(b *testing.B) { benchmarks.Run(b, layerNorm, layerNormOptions...) }

func TestKernels(t *testing.T) {
	t.Run("matmul", func(t *testing.T) { benchmarks.Test(t, matMul, matMulOptions...) })
	t.Run("matvec", func(t *testing.T) { benchmarks.Test(t, matVec, matVecOptions...) })
	t.Run("softmax", func(t *testing.T) { benchmarks.Test(t, softmax, softmaxOptions...) })
	t.Run("layernorm", func(t *testing.T) { benchmarks.Test(t, layerNorm, layerNormOptions...) })
}

// conversion copies between float32 and a smaller float, as peer_convert.py has PyTorch do.
func conversion(b *testing.B, widens bool) {
	benchmarks.Run(b, benchmarks.Func(func(_ testing.TB, at benchmarks.Point) matrices {
		wide, narrow := benchmarks.RandomTensor(1, tensor.Float32, at.Size), benchmarks.RandomTensor(1, at.DType, at.Size)
		if widens {
			return matrices{a: narrow, out: wide}
		}
		return matrices{a: wide, out: narrow}
	}, func(in matrices) error { return tensor.Copy(in.out, in.a) }).Counting(func(at benchmarks.Point) (_, _ int64) {
		return 6 * int64(at.Size), 0
	}), benchmarks.Sizes(1<<17, 1<<24), benchmarks.DTypes(tensor.BFloat16, tensor.Float16))
}

func BenchmarkNarrow(b *testing.B) { conversion(b, false) }
func BenchmarkWiden(b *testing.B)  { conversion(b, true) }
