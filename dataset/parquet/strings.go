package parquet

import (
	"slices"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// stringDecoder reads the pages of a column of text or bytes. Its values last until the next page.
type stringDecoder struct {
	values, dictionary [][]byte
	entries, joined    []byte
	// left is the bytes that the column may still give. A dictionary or shared prefixes let a few bytes stand for many.
	left int
}

func (s *stringDecoder) reset(unpacked int) {
	const expansion, free = 16, 1 << 30
	s.dictionary, s.left = s.dictionary[:0], max(expansion*unpacked, free)
}

func (s *stringDecoder) keepDictionary(n int, data []byte) error {
	s.entries = append(s.entries[:0], data...)
	err := s.plain(n, s.entries)
	s.dictionary = append(s.dictionary[:0], s.values...)
	return err
}

func (s *stringDecoder) plain(n int, data []byte) error {
	c := cursor{rest: data}
	for s.values = s.values[:0]; len(s.values) < n && !c.short; {
		s.values = append(s.values, c.prefixed())
	}
	if c.short {
		return errShort
	}
	return nil
}

func (d *pageDecoder) decodeStrings(n int, encoding pqformat.Encoding, data []byte) (err error) {
	s, c := &d.strings, &cursor{rest: data}
	switch s.values = s.values[:0]; {
	case n == 0:
	case encoding == pqformat.Plain:
		err = s.plain(n, data)
	case encoding == pqformat.PlainDictionary || encoding == pqformat.RLEDictionary: //nolint:staticcheck // older files have it
		d.indices = resize(d.indices, n)
		if width := int(c.byte()); width > 32 || decodeRuns(d.indices, c.rest, width) != nil || int(slices.Max(d.indices)) >= len(s.dictionary) {
			return errShort
		}
		for _, index := range d.indices {
			s.values = append(s.values, s.dictionary[index])
		}
	case encoding == pqformat.DeltaLengthByteArray, encoding == pqformat.DeltaByteArray:
		d.numbers = resize(d.numbers, 2*n)
		prefixes, lengths := d.numbers[:n], d.numbers[n:]
		if clear(prefixes); encoding == pqformat.DeltaByteArray && decodeDeltas(prefixes, c) != nil || decodeDeltas(lengths, c) != nil {
			return errShort
		}
		err = s.join(prefixes, lengths, c)
	default:
		return unreadEncoding(encoding)
	}
	for _, value := range s.values {
		s.left -= len(value)
	}
	if err == nil && s.left < 0 {
		return errExpands
	}
	return err
}

var errExpands = format.Unsupportedf("one row group of it unpacks to more than the limit of 1 GiB and 16 times its size")

// join puts the start of the value before in front of each suffix.
func (s *stringDecoder) join(prefixes, lengths []uint64, c *cursor) error {
	var previous []byte
	s.joined = s.joined[:0]
	for i, length := range lengths {
		shared, suffix := int(uint32(prefixes[i])), c.take(uint64(uint32(length)))
		switch start := len(s.joined); {
		case c.short || shared > len(previous):
			return errShort
		case start > s.left:
			return errExpands
		case shared == 0:
			previous = suffix
		default:
			s.joined = append(append(s.joined, previous[:shared]...), suffix...)
			previous = s.joined[start:]
		}
		s.values = append(s.values, previous)
	}
	return nil
}
