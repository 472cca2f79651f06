package parquet

import "encoding/binary"

// cursor reads bytes in order. Past their end it gives nothing and sets short,
// so that a decoder need check only once.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) fail() { c.rest, c.short = nil, true }

func (c *cursor) take(n uint64) (taken []byte) {
	if n > uint64(len(c.rest)) {
		c.fail()
		return nil
	}
	taken, c.rest = c.rest[:n], c.rest[n:]
	return taken
}

// takeUpTo is for the last run of a page, whose padding some writers leave out.
func (c *cursor) takeUpTo(n uint64) []byte { return c.take(min(n, uint64(len(c.rest)))) }

// littleEndian reads a number of up to 8 bytes.
func (c *cursor) littleEndian(size int) uint64 {
	var word [8]byte
	copy(word[:], c.take(uint64(size)))
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) byte() byte { return byte(c.littleEndian(1)) }

func (c *cursor) uvarint() uint64 {
	value, size := binary.Uvarint(c.rest)
	if size <= 0 {
		c.fail()
		return 0
	}
	c.rest = c.rest[size:]
	return value
}

func (c *cursor) zigzag() uint64 {
	value := c.uvarint()
	return value>>1 ^ -(value & 1)
}

// prefixed returns the section that follows its own length of 4 bytes.
func (c *cursor) prefixed() []byte { return c.take(c.littleEndian(4)) }
