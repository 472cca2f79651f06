package ckptfile

import (
	"encoding/binary"
	"math"

	"github.com/tensorbench/tensorbench/internal/data/kernel/gradient"
	"github.com/tensorbench/tensorbench/tensor"
)

// greatest holds the bits of each type's greatest magnitude that is no NaN, in every lane of a word.
var greatest = map[tensor.DType]uint64{
	tensor.Float64: 0x7ff0000000000000, tensor.Float32: 0x7f8000007f800000,
	tensor.Float16: 0x7c007c007c007c00, tensor.BFloat16: 0x7f807f807f807f80,
	tensor.Float8E4M3: 0x7e7e7e7e7e7e7e7e, tensor.Float8E5M2: 0x7c7c7c7c7c7c7c7c,
}

// HoldsNaN reports whether data, which are elements of a type, hold one.
func HoldsNaN(dtype tensor.DType, data []byte) bool {
	limit, isFloat := greatest[dtype]
	if !isFloat || dtype == tensor.Float32 && allFinite(data) {
		return false
	}
	bits := 8 * dtype.Size()
	signs := math.MaxUint64 / (uint64(math.MaxUint64) >> (64 - bits)) << (bits - 1)
	// A magnitude past the limit carries into its lane's sign.
	room, carried := ^signs-limit, uint64(0)
	for ; len(data) >= 8; data = data[8:] {
		carried |= binary.LittleEndian.Uint64(data)&^signs + room
	}
	var last [8]byte
	copy(last[:], data)
	carried |= binary.LittleEndian.Uint64(last[:])&^signs + room
	return carried&signs != 0
}

// allFinite is the quick way for the usual type. It is false for data that are not aligned.
func allFinite(data []byte) bool {
	t, err := tensor.FromBytes(tensor.Float32, data, len(data)/4)
	return err == nil && gradient.Bound(tensor.MustValues[float32](t)) <= math.MaxFloat32
}
