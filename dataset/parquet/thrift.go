package parquet

import (
	"bytes"
	"encoding/binary"
	"strings"

	pq "github.com/parquet-go/parquet-go"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// readFooter walks the footer before the decoder sees it. That allocates the
// length that a list claims, which can be more than all memory.
func readFooter(data []byte) (*pq.File, error) {
	if err := checkEnds(data); err != nil {
		return nil, err
	}
	end := len(data) - 8
	c := cursor{rest: data[end-int(binary.LittleEndian.Uint32(data[end:])) : end]}
	if _, ok := structLength(c.rest); !ok {
		return nil, format.Corruptf("the footer is damaged")
	}
	var pairs []pqformat.KeyValue
	bare := c.withoutMetadata([]byte("PAR1"), "", &pairs)
	bare = append(binary.LittleEndian.AppendUint32(bare, uint32(len(bare)-4)), "PAR1"...)
	file, err := pq.OpenFile(bytes.NewReader(bare), int64(len(bare)), pq.SkipPageIndex(true), pq.SkipBloomFilters(true))
	if err != nil {
		return nil, format.Corruptf("%v", err)
	}
	file.Metadata().KeyValueMetadata = pairs
	return file, nil
}

// withoutMetadata copies a struct of the footer, with its lists of keys and values emptied, since the decoder refuses a key
// without a value, which the format allows. It stores the file's own in pairs. path is the fields that lead to the struct.
func (c *cursor) withoutMetadata(dst []byte, path string, pairs *[]pqformat.KeyValue) []byte {
	const fileMetadata, chunkMetadata = "\x05", "\x04\x01\x03\x08"
	for id := 0; !c.short; {
		start := c.rest
		copyRead := func() { dst, start = append(dst, start[:len(start)-len(c.rest)]...), c.rest }
		head := c.byte()
		if id += int(head >> 4); head == 0 {
			return append(dst, 0)
		} else if head>>4 == 0 {
			id = int(c.zigzag())
		}
		copyRead()
		switch field, kind := path+string(rune(id)), head&15; {
		case kind == thriftTrue || kind == thriftFalse:
		case kind == thriftList && (field == fileMetadata || field == chunkMetadata):
			if field == fileMetadata {
				*pairs = keysAndValues(*c)
			}
			c.skipThrift(kind, 0)
			dst = append(dst, thriftStruct)
		case kind == thriftStruct && strings.HasPrefix(chunkMetadata, field):
			dst = c.withoutMetadata(dst, field, pairs)
		case kind == thriftList && strings.HasPrefix(chunkMetadata, field) && c.rest[0]&15 == thriftStruct:
			count := c.listLength()
			for copyRead(); count > 0; count-- {
				dst = c.withoutMetadata(dst, field, pairs)
			}
		default:
			c.skipThrift(kind, 0)
			copyRead()
		}
	}
	return dst
}

func (c *cursor) listLength() uint64 {
	const long = 15 // the length follows
	if count := uint64(c.byte() >> 4); count != long {
		return count
	}
	return c.uvarint()
}

// keysAndValues reads a list of structs that each have one or two strings.
func keysAndValues(c cursor) (pairs []pqformat.KeyValue) {
	const nextString = 0x18
	for count := c.listLength(); count > 0 && !c.short; count-- {
		var texts []string
		for c.byte() == nextString {
			texts = append(texts, string(c.take(c.uvarint())))
		}
		if len(texts) == 2 {
			pairs = append(pairs, pqformat.KeyValue{Key: texts[0], Value: texts[1]})
		}
	}
	return pairs
}

// metadataOf returns a value of the footer's metadata.
func metadataOf(file *pq.File, key string) (string, bool) {
	for _, pair := range file.Metadata().KeyValueMetadata {
		if pair.Key == key {
			return pair.Value, true
		}
	}
	return "", false
}

func checkEnds(data []byte) error {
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
