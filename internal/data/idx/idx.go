// Package idx reads the IDX format of MNIST: two zero bytes, a type, a rank,
// then the dimensions and the elements, all big-endian.
//
// Package dataset gives it the mapped file. The dimensions are checked against the file's size before anything is allocated.
package idx

import (
	"encoding/binary"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/tensor"
)

var dtypes = map[byte]tensor.DType{
	0x08: tensor.Uint8, 0x09: tensor.Int8, 0x0b: tensor.Int16,
	0x0c: tensor.Int32, 0x0d: tensor.Float32, 0x0e: tensor.Float64,
}

// Matches reports whether file starts as an IDX file does.
func Matches(file []byte) bool {
	return len(file) >= 4 && file[0] == 0 && file[1] == 0 && dtypes[file[2]] != 0
}

// Parse returns the array in file. Elements of one byte are shared.
func Parse(file []byte) (tensor.Tensor, error) {
	if !Matches(file) {
		return tensor.Tensor{}, format.Corruptf("not an IDX file: it starts with % x", file[:min(4, len(file))])
	}
	shape := make([]int, file[3])
	start := 4 + 4*len(shape)
	if len(file) < start {
		return tensor.Tensor{}, format.Corruptf("truncated: the header needs %d bytes, but the file has %d", start, len(file))
	}
	for i := range shape {
		shape[i] = int(binary.BigEndian.Uint32(file[4+4*i:]))
	}
	return format.Array(dtypes[file[2]], shape, file[start:], true)
}
