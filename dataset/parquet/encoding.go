package parquet

import (
	"encoding/binary"
	"slices"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/data/source"
)

// The decoders here are told how many values to give, and allocate nothing by
// what a page claims. Those of parquet-go do, so one damaged byte can cost gigabytes.

var errShort = format.Corruptf("it holds fewer values than its header says, or is damaged")

func resize[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }

// unpackBits fills dst from numbers of width bits, the lowest bit first.
func unpackBits[T uint32 | uint64](dst []T, packed []byte, width int) bool {
	if width > 64 || int64(len(dst))*int64(width) > 8*int64(len(packed)) {
		return false
	}
	mask := uint64(1)<<width - 1
	done := 0
	// Eight numbers of up to 16 bits, as a dictionary's indices are, take width bytes, and come from two loads.
	step, half, odd := uint(width)&31, width/2, uint(width)%2*4
	for from := packed; width <= 16 && done+8 <= len(dst) && half+8 <= len(from); done, from = done+8, from[width:] {
		low, high, eight := binary.LittleEndian.Uint64(from), binary.LittleEndian.Uint64(from[half:])>>odd, (*[8]T)(dst[done:])
		eight[0], eight[4], low, high = T(low&mask), T(high&mask), low>>step, high>>step
		eight[1], eight[5], low, high = T(low&mask), T(high&mask), low>>step, high>>step
		eight[2], eight[6] = T(low&mask), T(high&mask)
		eight[3], eight[7] = T(low>>step&mask), T(high>>step&mask)
	}
	for i := done; i < len(dst); i++ {
		bit := uint64(i) * uint64(width)
		from, shift := packed[bit/8:], bit%8
		if len(from) < 9 {
			var padded [9]byte
			copy(padded[:], from)
			from = padded[:]
		}
		dst[i] = T((binary.LittleEndian.Uint64(from)>>shift | uint64(from[8])<<(64-shift)) & mask)
	}
	return true
}

// decodeRuns fills dst from the hybrid of repeated and bit-packed runs.
func decodeRuns(dst []uint32, data []byte, width int) error {
	for c := (cursor{rest: data}); len(dst) > 0; {
		head := c.uvarint()
		length := min(head>>1, 1<<31)
		var run []uint32
		if head&1 == 1 {
			run = dst[:min(8*length, uint64(len(dst)))]
			c.short = !unpackBits(run, c.takeUpTo(length*uint64(width)), width)
		} else {
			run = dst[:min(length, uint64(len(dst)))]
			value := uint32(c.littleEndian((width + 7) / 8))
			for i := range run {
				run[i] = value
			}
		}
		if dst = dst[len(run):]; c.short || width > 32 {
			return errShort
		}
	}
	return nil
}

// decodeDeltas fills dst from DELTA_BINARY_PACKED, and leaves c behind it.
func decodeDeltas(dst []uint64, c *cursor) error {
	blockSize, miniblocks, total, value := c.uvarint(), c.uvarint(), c.uvarint(), c.zigzag()
	if c.short || total != uint64(len(dst)) || miniblocks == 0 || blockSize > 1<<31 || blockSize/miniblocks == 0 || blockSize/miniblocks%8 != 0 {
		return errShort
	}
	for dst = dst[copy(dst, []uint64{value}):]; len(dst) > 0; {
		least := c.zigzag()
		for _, width := range c.take(miniblocks) {
			deltas := dst[:min(blockSize/miniblocks, uint64(len(dst)))]
			if len(deltas) == 0 {
				break // the widths of unused miniblocks can be anything
			}
			if !unpackBits(deltas, c.takeUpTo(blockSize/miniblocks*uint64(width)/8), int(width)) {
				return errShort
			}
			for i, delta := range deltas {
				value += least + delta
				deltas[i] = value
			}
			dst = dst[len(deltas):]
		}
		if c.short {
			return errShort
		}
	}
	return nil
}

// valueDecoder turns the values of a page into little-endian elements of the stored type.
type valueDecoder struct {
	width      int // bytes of an element; 1 for booleans, which are stored as bits
	dictionary []byte

	indices []uint32
	numbers []uint64
}

func (d *valueDecoder) decode(dst []byte, encoding pqformat.Encoding, data []byte) error {
	n, c := len(dst)/d.width, &cursor{rest: data}
	switch {
	case n == 0:
		return nil
	case encoding == pqformat.PlainDictionary || encoding == pqformat.RLEDictionary: //nolint:staticcheck // older files have it
		d.indices = resize(d.indices, n)
		if width := int(c.byte()); width > 32 || decodeRuns(d.indices, c.rest, width) != nil {
			return errShort
		}
		return d.lookUp(dst)
	case d.width == 1:
		return d.decodeBooleans(dst, encoding, c)
	case encoding == pqformat.Plain:
		if copy(dst, data) < len(dst) {
			return errShort
		}
		return nil
	case encoding == pqformat.ByteStreamSplit:
		if len(data) != len(dst) {
			return errShort
		}
		for stream := range d.width {
			for i, b := range data[stream*n:][:n] {
				dst[i*d.width+stream] = b
			}
		}
		return nil
	case encoding == pqformat.DeltaBinaryPacked && d.width >= 4:
		d.numbers = resize(d.numbers, n)
		err := decodeDeltas(d.numbers, c)
		for i, number := range d.numbers {
			if d.width == 4 {
				binary.LittleEndian.PutUint32(dst[4*i:], uint32(number))
			} else {
				binary.LittleEndian.PutUint64(dst[8*i:], number)
			}
		}
		return err
	case encoding == pqformat.DeltaByteArray && d.width == 2:
		return d.decodeSuffixes(dst, c)
	}
	return unreadEncoding(encoding)
}

func unreadEncoding(encoding pqformat.Encoding) error {
	return format.Unsupportedf("its encoding, %v (%d), is not read", encoding, int(encoding))
}

func (d *valueDecoder) lookUp(dst []byte) error {
	var ok bool
	switch d.width {
	case 1:
		ok = lookUp[[1]byte](dst, d.dictionary, d.indices)
	case 2:
		ok = lookUp[[2]byte](dst, d.dictionary, d.indices)
	case 4:
		ok = lookUp[[4]byte](dst, d.dictionary, d.indices)
	case 8:
		ok = lookUp[[8]byte](dst, d.dictionary, d.indices)
	}
	if !ok {
		return format.Corruptf("it refers to entry %d of a dictionary of %d", slices.Max(d.indices), len(d.dictionary)/d.width)
	}
	return nil
}

// lookUp moves whole elements, with one check of bounds each.
func lookUp[T any](dst, dictionary []byte, indices []uint32) bool {
	to, entries := source.Elements[T](dst)[:len(indices)], source.Elements[T](dictionary)
	for i, index := range indices {
		if uint(index) >= uint(len(entries)) {
			return false
		}
		to[i] = entries[index]
	}
	return true
}

func (d *valueDecoder) decodeBooleans(dst []byte, encoding pqformat.Encoding, c *cursor) error {
	d.indices = resize(d.indices, len(dst))
	switch {
	case encoding != pqformat.Plain && encoding != pqformat.RLE:
		return unreadEncoding(encoding)
	case encoding == pqformat.Plain && !unpackBits(d.indices, c.rest, 1), encoding == pqformat.RLE && decodeRuns(d.indices, c.prefixed(), 1) != nil:
		return errShort
	}
	for i, bit := range d.indices {
		dst[i] = byte(bit & 1)
	}
	return nil
}

// decodeSuffixes reads DELTA_BYTE_ARRAY: each element shares a prefix with the one before.
func (d *valueDecoder) decodeSuffixes(dst []byte, c *cursor) error {
	n := len(dst) / d.width
	d.numbers = resize(d.numbers, 2*n)
	prefixes, suffixes := d.numbers[:n], d.numbers[n:]
	if decodeDeltas(prefixes, c) != nil || decodeDeltas(suffixes, c) != nil {
		return errShort
	}
	var previous []byte
	for i := range n {
		element, shared := dst[i*d.width:][:d.width], uint32(prefixes[i])
		suffix := c.take(uint64(uint32(suffixes[i])))
		if c.short || shared > uint32(len(previous)) || int(shared)+len(suffix) != d.width {
			return errShort
		}
		copy(element[copy(element, previous[:shared]):], suffix)
		previous = element
	}
	return nil
}
