package parquet

import (
	"bytes"
	"encoding/binary"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// checkFooter walks the footer without keeping any of it. The decoder allocates
// the length that a list claims, which can be more than all memory.
func checkFooter(data []byte) error {
	switch {
	case bytes.HasPrefix(data, []byte("PARE")):
		return format.Unsupportedf("the file is encrypted")
	case !bytes.HasPrefix(data, []byte("PAR1")):
		return format.Corruptf("not a Parquet file: it starts with %q", data[:min(4, len(data))])
	case len(data) < 12 || !bytes.HasSuffix(data, []byte("PAR1")):
		return format.Corruptf("truncated: the file ends after %d bytes, without its footer", len(data))
	}
	end := int64(len(data) - 8)
	size := int64(binary.LittleEndian.Uint32(data[end:]))
	if size > end {
		return format.Corruptf("the footer claims %d bytes of a file of %d", size, len(data))
	}
	if _, ok := structLength(data[end-size : end]); !ok {
		return format.Corruptf("the footer is damaged")
	}
	return nil
}

// structLength measures a struct in Thrift's compact protocol. It fails unless
// each list and string is as long as it claims, and the nesting is shallow.
func structLength(data []byte) (length int, ok bool) {
	c := cursor{rest: data}
	c.skipThrift(thriftStruct, 0)
	return len(data) - len(c.rest), !c.short
}

// The types of the compact protocol.
const (
	thriftTrue = iota + 1
	thriftFalse
	thriftByte
	thriftInt16
	thriftInt32
	thriftInt64
	thriftDouble
	thriftBinary
	thriftList
	thriftSet
	_ // maps, which Parquet does not use
	thriftStruct
)

func (c *cursor) skipThrift(kind byte, depth int) {
	const maxDepth = 64
	if depth > maxDepth {
		c.fail()
		return
	}
	switch kind {
	case thriftTrue, thriftFalse, thriftByte:
		c.take(1)
	case thriftInt16, thriftInt32, thriftInt64:
		c.uvarint()
	case thriftDouble:
		c.take(8)
	case thriftBinary:
		c.take(c.uvarint())
	case thriftList, thriftSet:
		head := c.byte()
		count := uint64(head >> 4)
		if count == 15 {
			count = c.uvarint()
		}
		for ; count > 0 && !c.short; count-- {
			c.skipThrift(head&15, depth+1)
		}
	case thriftStruct:
		for head := c.byte(); head != 0; head = c.byte() {
			if head>>4 == 0 {
				c.uvarint() // the field's number
			}
			if kind := head & 15; kind != thriftTrue && kind != thriftFalse { // a field's head holds those
				c.skipThrift(kind, depth+1)
			}
		}
	default:
		c.fail()
	}
}
