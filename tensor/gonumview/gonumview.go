package gonumview

import (
	"fmt"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/tensorbench/tensorbench/tensor"
)

// Dense returns a matrix that shares the elements of t, a Float64 tensor of
// rank 2. Gonum has no 0 x n matrix, so t must not be empty.
func Dense(t tensor.Tensor) (*mat.Dense, error) {
	values, err := valuesOfRank[float64](t, 2)
	if err != nil {
		return nil, err
	}
	return mat.NewDense(t.Dim(0), t.Dim(1), values), nil
}

// VecDense returns a vector that shares the elements of t, a Float64 tensor
// of rank 1 that is not empty.
func VecDense(t tensor.Tensor) (*mat.VecDense, error) {
	values, err := valuesOfRank[float64](t, 1)
	if err != nil {
		return nil, err
	}
	return mat.NewVecDense(len(values), values), nil
}

// General32 returns a BLAS matrix that shares the elements of t, a Float32
// tensor of rank 2 that is not empty.
func General32(t tensor.Tensor) (blas32.General, error) {
	values, err := valuesOfRank[float32](t, 2)
	if err != nil {
		return blas32.General{}, err
	}
	return blas32.General{Rows: t.Dim(0), Cols: t.Dim(1), Stride: t.Dim(1), Data: values}, nil
}

// FromMatrix returns m as a Float64 tensor of rank 2. It shares the elements
// of a dense matrix whose rows are adjacent, and copies any other.
func FromMatrix(m mat.Matrix) (t tensor.Tensor, shared bool) {
	rows, cols := m.Dims()
	if rows == 0 || cols == 0 {
		return tensor.Must(tensor.New(tensor.Float64, rows, cols)), false
	}
	dense, shared := m.(mat.RawMatrixer)
	if !shared || rows > 1 && dense.RawMatrix().Stride != cols {
		dense, shared = mat.DenseCopyOf(m), false
	}
	return tensor.Must(tensor.FromSlice(dense.RawMatrix().Data[:rows*cols], rows, cols)), shared
}

// FromVector returns v as a Float64 tensor of rank 1. It shares the elements
// of a dense vector whose elements are adjacent, and copies any other.
func FromVector(v mat.Vector) (t tensor.Tensor, shared bool) {
	if dense, ok := v.(mat.RawVectorer); ok && dense.RawVector().Inc == 1 {
		return tensor.Vector(dense.RawVector().Data[:v.Len()]), true
	}
	values := make([]float64, v.Len())
	for i := range values {
		values[i] = v.AtVec(i)
	}
	return tensor.Vector(values), false
}

// FromGeneral32 returns m as a Float32 tensor of rank 2. It shares the
// elements if the rows are adjacent, and copies them otherwise.
func FromGeneral32(m blas32.General) (t tensor.Tensor, shared bool) {
	if m.Stride == m.Cols || m.Rows <= 1 {
		return tensor.Must(tensor.FromSlice(m.Data[:m.Rows*m.Cols], m.Rows, m.Cols)), true
	}
	values := make([]float32, 0, m.Rows*m.Cols)
	for row := range m.Rows {
		values = append(values, m.Data[row*m.Stride:][:m.Cols]...)
	}
	return tensor.Must(tensor.FromSlice(values, m.Rows, m.Cols)), false
}

func valuesOfRank[T tensor.Element](t tensor.Tensor, rank int) ([]T, error) {
	if t.Rank() != rank || t.Len() == 0 {
		return nil, fmt.Errorf("%w: gonum needs a tensor of rank %d that is not empty, not %v", tensor.ErrShape, rank, t)
	}
	return tensor.Values[T](t)
}
