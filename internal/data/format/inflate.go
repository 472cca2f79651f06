package format

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/klauspost/compress/gzip"

	"github.com/tensorbench/tensorbench/internal/sys/mmap"
)

// A gzip file does not say how large it will be. Past freeBytes, it may unpack
// to maxRatio times what has been read of it, so memory follows the file's size.
const (
	freeBytes = 128 << 20
	maxRatio  = 100
)

// Gunzip unpacks a gzip file.
func Gunzip(ctx context.Context, file []byte) ([]byte, error) {
	packed := bytes.NewReader(file)
	r, err := gzip.NewReader(packed)
	if err != nil {
		return nil, Corruptf("truncated or damaged gzip header: %v", err)
	}
	lastSize := binary.LittleEndian.Uint32(file[len(file)-4:]) // of the last member, and modulo 4 GiB
	return Inflate(ctx, &ratioGuard{Reader: r, packed: packed}, len(file), uint64(lastSize))
}

type ratioGuard struct {
	io.Reader
	packed   *bytes.Reader
	unpacked int64
}

func (g *ratioGuard) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	if g.unpacked += int64(n); g.unpacked > max(freeBytes, maxRatio*(g.packed.Size()-int64(g.packed.Len()))) {
		return n, Unsupportedf("it unpacks to more than the limit of %d MiB and %d times its size; unpack it first", freeBytes>>20, maxRatio)
	}
	return n, err
}

// Inflate reads all of r, a decompressor. The size that the file claims is
// believed only up to a usual ratio to the compressed size; beyond that, memory
// grows as data really arrives.
func Inflate(ctx context.Context, r io.Reader, compressed int, claimed uint64) ([]byte, error) {
	const usualRatio, step = 8, 4 << 20
	claimed = min(claimed, math.MaxInt/2)
	var data []byte
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if len(data) == cap(data) {
			more := max(len(data), usualRatio*compressed, 4096)
			// The spare byte lets the last Read report the end without any growth.
			if left := int(claimed) + 1 - len(data); left > 0 {
				more = min(more, left)
			}
			if err := CheckFits(ctx, float64(len(data)+more)); err != nil {
				return nil, err
			}
			larger, err := Allocate(ctx, len(data)+more)
			if err != nil {
				return nil, err
			}
			mmap.AdviseHugePages(larger)
			data = larger[:copy(larger, data)]
		}
		n, err := r.Read(data[len(data):min(cap(data), len(data)+step)])
		data = data[:len(data)+n]
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, Corruptf("truncated: the compressed data ends early, after giving %d bytes", len(data))
		case errors.Is(err, io.EOF):
			return data, nil
		case errors.Is(err, ErrUnsupported):
			return nil, err
		case err != nil:
			return nil, Corruptf("the compressed data is damaged after giving %d bytes: %v", len(data), err)
		}
	}
}
