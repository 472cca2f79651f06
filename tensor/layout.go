package tensor

import (
	"math/bits"
	"slices"
)

// layout is a tensor's type and its shape but for the first dimension, which
// follows from the length of the data. It never changes, so views share it and
// need not allocate.
type layout struct {
	dtype     DType
	inner     []int   // the dimensions after the first
	stride    int     // bytes in one entry of the first dimension
	emptyRows int     // the first dimension, where stride is 0
	entry     *layout // of one entry; nil for a scalar
}

var scalarLayouts, vectorLayouts [Float64 + 1]layout

func init() {
	for dtype := Bool; dtype <= Float64; dtype++ {
		scalarLayouts[dtype] = layout{dtype: dtype}
		vectorLayouts[dtype] = layout{dtype: dtype, stride: dtype.Size(), entry: &scalarLayouts[dtype]}
	}
}

func shaped(dtype DType, data []byte, shape []int) Tensor {
	if len(shape) == 0 {
		return Tensor{data, &scalarLayouts[dtype]}
	}
	l := &vectorLayouts[dtype]
	inner, outer := slices.Clone(shape[1:]), make([]layout, len(shape)-1)
	for i, dim := range slices.Backward(inner) {
		outer[i] = layout{dtype: dtype, inner: inner[i:], stride: dim * l.stride, entry: l}
		if l = &outer[i]; l.stride == 0 {
			l.emptyRows = shape[i]
		}
	}
	return Tensor{data, l}
}

// form returns the layout, also of the zero Tensor.
func (t Tensor) form() *layout {
	if t.layout == nil {
		return &scalarLayouts[0]
	}
	return t.layout
}

func (t Tensor) rows() int {
	if t.layout.stride == 0 {
		return t.layout.emptyRows
	}
	return len(t.data) / t.layout.stride
}

// hasRows reports whether there is a first dimension of at least n, without the
// cost of a division.
func (t Tensor) hasRows(n int) bool {
	l := t.form()
	overflow, size := bits.Mul(uint(n), uint(l.stride))
	return l.entry != nil && overflow == 0 && size <= uint(len(t.data)) && (l.stride > 0 || n <= l.emptyRows)
}
