package ckptfile

import (
	"encoding/binary"
	"fmt"

	"github.com/klauspost/compress/zstd"
)

// A compressed tensor is one frame a block: a 4-byte length, then the block
// shuffled and compressed, or the block as it is if that is no longer.
const framePrefix = 4

// maxCodecs bounds the memory of compression on machines with many cores.
const maxCodecs = 16

// compressor is one goroutine's means of making frames.
type compressor struct {
	zstd     *zstd.Encoder
	shuffled []byte
}

// frame encodes block, whose elements are width bytes, reusing dst.
func (c *compressor) frame(dst, block []byte, width int) (_ []byte, err error) {
	if c.zstd == nil {
		// Exponent bytes seldom repeat in runs, so the gain is from entropy
		// coding, which the fastest level skips unless told otherwise.
		c.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true),
			zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(blockSize))
		if err != nil {
			return nil, err
		}
	}
	c.shuffled = resize(c.shuffled, len(block))
	shuffle(c.shuffled, block, width)
	dst = c.zstd.EncodeAll(c.shuffled, resize(dst, framePrefix+len(block))[:framePrefix])
	if len(dst)-framePrefix >= len(block) {
		dst = append(dst[:framePrefix], block...)
	}
	binary.LittleEndian.PutUint32(dst, uint32(len(dst)-framePrefix))
	return dst, nil
}

// decompressor is one goroutine's means of decoding frames.
type decompressor struct {
	zstd     *zstd.Decoder
	shuffled []byte
}

// expand fills block from the compressed body of its frame.
func (d *decompressor) expand(block, body []byte, width int) (err error) {
	if d.zstd == nil {
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(2*blockSize))
		if err != nil {
			return err
		}
	}
	if d.shuffled, err = d.zstd.DecodeAll(body, resize(d.shuffled, len(block))[:0]); err != nil {
		return err
	}
	if len(d.shuffled) != len(block) {
		return fmt.Errorf("it expands to %d bytes, not %d", len(d.shuffled), len(block))
	}
	unshuffle(block, d.shuffled, width)
	return nil
}

// resize returns n bytes of any content, reusing buf if it can.
func resize(buf []byte, n int) []byte {
	if cap(buf) < n {
		return make([]byte, n)
	}
	return buf[:n]
}
