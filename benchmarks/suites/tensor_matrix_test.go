package suites_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/tensorbench/tensorbench/benchmarks"
)

// The size of a matrix workload is the side n of its n x n matrices.
var (
	matrixSizes = benchmarks.Sizes(32, 128, 1024)
	matMulSizes = benchmarks.Sizes(32, 128, 256)
)

func sideOf(square []float64) int { return int(math.Sqrt(float64(len(square)))) }

func squareMatrix(data []float64) blas64.General {
	n := sideOf(data)
	return blas64.General{Rows: n, Cols: n, Stride: n, Data: data}
}

// defineProduct multiplies the square matrix x by y, which has as many rows and any number of columns.
func defineProduct(in operands, c *flopCounter) []float64 {
	n := sideOf(in.x)
	columns := len(in.y) / n
	for i := range n {
		for k := range n {
			for j := range columns {
				in.out[i*columns+j] = c.add(in.out[i*columns+j], c.mul(in.x[i*n+k], in.y[k*columns+j]))
			}
		}
	}
	return in.out
}

func defineTranspose(in operands, _ *flopCounter) []float64 {
	n := sideOf(in.x)
	for i, v := range in.x {
		in.out[i%n*n+i/n] = v
	}
	return in.out
}

func noFLOPs(int64) int64 { return 0 }

var (
	// Each of the n results takes n multiplications and n additions.
	matVecOp = tensorOp{
		shape:  func(n int) (int, int, int) { return n * n, n, n },
		flops:  func(n int64) int64 { return 2 * n * n },
		define: defineProduct,
		run: func(in operands) []float64 {
			n := len(in.y)
			blas64.Gemv(blas.NoTrans, 1, squareMatrix(in.x), blas64.Vector{N: n, Inc: 1, Data: in.y}, 0, blas64.Vector{N: n, Inc: 1, Data: in.out})
			return in.out
		},
	}

	// So does each of the n x n results.
	matMulOp = tensorOp{
		shape:  func(n int) (int, int, int) { return n * n, n * n, n * n },
		flops:  func(n int64) int64 { return 2 * n * n * n },
		define: defineProduct,
		run: func(in operands) []float64 {
			blas64.Gemm(blas.NoTrans, blas.NoTrans, 1, squareMatrix(in.x), squareMatrix(in.y), 0, squareMatrix(in.out))
			return in.out
		},
	}

	// T alone is only a view, so the copy is what moves the data.
	transposeOp = tensorOp{
		shape:  func(n int) (int, int, int) { return n * n, 0, n * n },
		flops:  noFLOPs,
		define: defineTranspose,
		run: func(in operands) []float64 {
			var src, dst mat.Dense
			src.SetRawMatrix(squareMatrix(in.x))
			dst.SetRawMatrix(squareMatrix(in.out))
			dst.Copy(src.T())
			return in.out
		},
	}

	// Creation allocates its result; out only gives the size. Zeros are written too.
	createZerosOp = tensorOp{
		shape:  func(n int) (int, int, int) { return 0, 0, n * n },
		flops:  noFLOPs,
		define: func(in operands, _ *flopCounter) []float64 { return in.out },
		run: func(in operands) []float64 {
			return mat.NewDense(sideOf(in.out), sideOf(in.out), nil).RawMatrix().Data
		},
	}

	createCopyOp = tensorOp{
		shape:  func(n int) (int, int, int) { return n * n, 0, n * n },
		flops:  noFLOPs,
		define: func(in operands, _ *flopCounter) []float64 { return in.x },
		run: func(in operands) []float64 {
			return mat.DenseCopyOf(mat.NewDense(sideOf(in.x), sideOf(in.x), in.x)).RawMatrix().Data
		},
	}
)

func BenchmarkMatVec(b *testing.B) { benchmarks.Run(b, matVecOp, matVecOp.options(matrixSizes)...) }
func BenchmarkMatMul(b *testing.B) { benchmarks.Run(b, matMulOp, matMulOp.options(matMulSizes)...) }

func BenchmarkTranspose(b *testing.B) {
	benchmarks.Run(b, transposeOp, transposeOp.options(matrixSizes)...)
}

func BenchmarkCreateZeros(b *testing.B) {
	benchmarks.Run(b, createZerosOp, createZerosOp.options(matrixSizes)...)
}

func BenchmarkCreateCopy(b *testing.B) {
	benchmarks.Run(b, createCopyOp, createCopyOp.options(matrixSizes)...)
}

func TestMatrixOps(t *testing.T) {
	t.Run("matvec", func(t *testing.T) { testTensorOp(t, matVecOp, matrixSizes, 960) })
	t.Run("matmul", func(t *testing.T) { testTensorOp(t, matMulOp, matMulSizes, 2400) })
	t.Run("transpose", func(t *testing.T) { testTensorOp(t, transposeOp, matrixSizes, 1600) })
	t.Run("zeros", func(t *testing.T) { testTensorOp(t, createZerosOp, matrixSizes, 800) })
	t.Run("copy", func(t *testing.T) { testTensorOp(t, createCopyOp, matrixSizes, 1600) })
}
