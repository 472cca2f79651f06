package suites_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/tensorbench/tensorbench/benchmarks"
)

// The size of a matrix workload is the side n of its n x n matrices.
var matrixSizes = benchmarks.Sizes(32, 128, 1024)

func sideOf(square []float64) int { return int(math.Sqrt(float64(len(square)))) }

func squareMatrix(data []float64) blas64.General {
	n := sideOf(data)
	return blas64.General{Rows: n, Cols: n, Stride: n, Data: data}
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
	t.Run("transpose", func(t *testing.T) { testTensorOp(t, transposeOp, matrixSizes, 1600) })
	t.Run("zeros", func(t *testing.T) { testTensorOp(t, createZerosOp, matrixSizes, 800) })
	t.Run("copy", func(t *testing.T) { testTensorOp(t, createCopyOp, matrixSizes, 1600) })
}
