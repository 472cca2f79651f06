package parquet

import (
	"encoding/json"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/source"
	"github.com/tensorbench/tensorbench/tensor"
)

const (
	mostTensorElements     = 1 << 28
	mostTransposedElements = 1 << 24
)

// readTensorType takes the shape of an arrow.fixed_shape_tensor, or says why it cannot.
func (h *hints) readTensorType(metadata string) (skipped string) {
	var stored struct{ Shape, Permutation []int }
	err := json.Unmarshal([]byte(metadata), &stored)
	elements, sizeErr := tensor.ByteSize(tensor.Uint8, stored.Shape...)
	if err != nil || sizeErr != nil || elements > mostTensorElements {
		return "it is an Arrow tensor whose shape is damaged, or too large"
	}
	if h.shape = stored.Shape; slices.IsSorted(stored.Permutation) {
		return ""
	}
	for axis := range stored.Shape {
		if !slices.Contains(stored.Permutation, axis) || len(stored.Permutation) != len(stored.Shape) || elements > mostTransposedElements {
			return "it is an Arrow tensor whose permutation is damaged, or too large"
		}
	}
	h.shape, h.transposition = nil, transposition{0}
	for _, axis := range stored.Permutation {
		stride, _ := tensor.ByteSize(tensor.Uint8, stored.Shape[axis+1:]...) // a part of a shape that fits
		var longer transposition
		for _, from := range h.transposition {
			for i := range min(stored.Shape[axis], elements) {
				longer = append(longer, from+i*stride)
			}
		}
		h.shape, h.transposition = append(h.shape, stored.Shape[axis]), longer
	}
	return ""
}

// A transposition has the place at which each element of a tensor is stored. It is empty if they are in order.
type transposition []int

// apply puts in order the elements, of size bytes each, of all the tensors in data.
func (t transposition) apply(data []byte, size int) {
	if len(t) == 0 {
		return
	}
	stored := make([]byte, len(t)*size)
	for ; len(data) >= len(stored); data = data[len(stored):] {
		copy(stored, data)
		for i, from := range t {
			copy(data[i*size:][:size], stored[from*size:])
		}
	}
}

func (t transposition) applyToLists(v *source.Values, size int) {
	if t.apply(v.Data, size); len(t) == 0 || len(v.Nulls) == 0 {
		return
	}
	isNull := make([]byte, len(v.Data)/size)
	for _, i := range v.Nulls {
		isNull[i] = 1
	}
	t.apply(isNull, 1)
	v.Nulls = v.Nulls[:0]
	for i, null := range isNull {
		if null == 1 {
			v.Nulls = append(v.Nulls, i)
		}
	}
}
