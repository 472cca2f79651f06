package format

import (
	"slices"

	"github.com/tensorbench/tensorbench/tensor"
)

// Array returns data as a tensor, after checking that a header's type and
// shape describe exactly that many bytes. Little-endian data is shared.
func Array(dtype tensor.DType, shape []int, data []byte, bigEndian bool) (tensor.Tensor, error) {
	size, err := tensor.ByteSize(dtype, shape...)
	if err != nil {
		return tensor.Tensor{}, Corruptf("header: %v", err)
	}
	if size > len(data) {
		return tensor.Tensor{}, Corruptf("truncated: the header promises %v%v, which is %d bytes, but only %d follow", dtype, shape, size, len(data))
	}
	if size < len(data) {
		return tensor.Tensor{}, Corruptf("the header promises %v%v, which is %d bytes, but %d follow", dtype, shape, size, len(data))
	}
	t, err := tensor.FromBytes(dtype, data, shape...)
	if err != nil {
		return tensor.Tensor{}, Corruptf("%v", err)
	}
	if bigEndian && dtype.Size() > 1 {
		t = t.Clone()
		for element := range slices.Chunk(t.Bytes(), dtype.Size()) {
			slices.Reverse(element)
		}
	}
	return t, nil
}
