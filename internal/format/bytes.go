package format

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/mmap"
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

// Inflate reads all of r, a decompressor. The size that the file claims is
// believed only up to a usual ratio to the compressed size; beyond that, memory
// grows as data really arrives.
func Inflate(ctx context.Context, r io.Reader, compressed int, claimed uint64) ([]byte, error) {
	const usualRatio, step = 8, 4 << 20
	claimed = min(claimed, math.MaxInt/2)
	// The spare byte lets the last Read report the end without any growth.
	data := grow(nil, int(min(claimed, usualRatio*uint64(compressed)))+1)
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if len(data) == cap(data) {
			more := max(len(data), 4096)
			if left := int(claimed) + 1 - len(data); left > 0 {
				more = min(more, left)
			}
			data = grow(data, more)
		}
		n, err := r.Read(data[len(data):min(cap(data), len(data)+step)])
		data = data[:len(data)+n]
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, Corruptf("truncated: the compressed data ends early, after giving %d bytes", len(data))
		case errors.Is(err, io.EOF):
			return data, nil
		case err != nil:
			return nil, Corruptf("the compressed data is damaged after giving %d bytes: %v", len(data), err)
		}
	}
}

func grow(data []byte, more int) []byte {
	larger := make([]byte, 0, len(data)+more)
	mmap.AdviseHugePages(larger)
	return append(larger, data...)
}
