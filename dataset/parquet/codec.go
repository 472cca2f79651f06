package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	pqformat "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

var errUnpackedSize = errors.New("it does not unpack to the size in its header")

// unpacker decompresses pages, never to more than the size that it is given.
type unpacker struct {
	buffer []byte
	zstd   *zstd.Decoder
}

// unpack returns bytes that are valid until its next call.
func (u *unpacker) unpack(codec pqformat.CompressionCodec, packed []byte, size int) ([]byte, error) {
	if codec == pqformat.Uncompressed {
		return packed, nil
	}
	if size == 0 {
		return nil, nil // a page of nulls has no values, and perhaps no stream for them
	}
	u.buffer = resize(u.buffer, size)
	n, err := u.fill(u.buffer[:size:size], codec, packed)
	switch {
	case errors.Is(err, format.ErrUnsupported):
		return nil, err
	case err != nil:
		return nil, format.Corruptf("its %v data is damaged: %v", codec, err)
	case n != size:
		return nil, format.Corruptf("%v", errUnpackedSize)
	}
	return u.buffer, nil
}

func (u *unpacker) fill(dst []byte, codec pqformat.CompressionCodec, packed []byte) (n int, err error) {
	switch codec {
	case pqformat.Snappy:
		if n, err = snappy.DecodedLen(packed); err == nil && n == len(dst) {
			_, err = snappy.Decode(dst, packed)
		}
		return n, err
	case pqformat.Zstd:
		if u.zstd == nil {
			// Without a reader, it starts no goroutine and needs no closing.
			if u.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
				return 0, err
			}
		}
		unpacked, err := u.zstd.DecodeAll(packed, dst[:0])
		return copy(dst, unpacked), err
	case pqformat.Gzip:
		r, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			return 0, err
		}
		return readExactly(dst, r)
	case pqformat.Brotli:
		return readExactly(dst, brotli.NewReader(bytes.NewReader(packed)))
	case pqformat.Lz4, pqformat.Lz4Raw:
		// Writers disagreed on whether the older of the two has Hadoop's frames.
		if codec == pqformat.Lz4 && unpackHadoopLZ4(dst, packed) {
			return len(dst), nil
		}
		return lz4.UncompressBlock(packed, dst)
	}
	return 0, format.Unsupportedf("its compression, %v (%d), is not read", codec, int(codec))
}

// readExactly reads on to the end, where a stream has its checksum.
func readExactly(dst []byte, r io.Reader) (int, error) {
	n, err := io.ReadFull(r, dst)
	if err != nil {
		return n, err
	}
	if _, err = io.ReadFull(r, make([]byte, 1)); err == nil {
		return n, errUnpackedSize
	} else if errors.Is(err, io.EOF) {
		return n, nil
	}
	return n, err
}

// unpackHadoopLZ4 reads blocks that each follow their two sizes.
func unpackHadoopLZ4(dst, packed []byte) bool {
	for c := (cursor{rest: packed}); len(c.rest) >= 8; {
		sizes := c.take(8)
		n, err := lz4.UncompressBlock(c.take(uint64(binary.BigEndian.Uint32(sizes[4:]))), dst)
		if err != nil || c.short || uint32(n) != binary.BigEndian.Uint32(sizes) {
			return false
		}
		dst = dst[n:]
	}
	return len(dst) == 0
}
