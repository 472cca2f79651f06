package parquet

import (
	"context"
	"hash/crc32"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// page is a header that agrees with the footer, and its body.
type page struct {
	pqformat.PageHeader
	offset int64
	body   []byte
	codec  pqformat.CompressionCodec
	count  int // of values, nulls included, or of a dictionary's entries
}

// listPages checks a column chunk's page headers against the footer and the
// file's size, so that nothing is allocated for a header that lies.
func listPages(data []byte, chunk *pqformat.ColumnMetaData, strings bool) (pages []page, err error) {
	at := chunk.DataPageOffset
	if dictionary := chunk.DictionaryPageOffset; 0 < dictionary && dictionary < at {
		at = dictionary
	}
	for left := chunk.NumValues; left != 0; {
		if at < 0 || at >= int64(len(data)) || left < 0 {
			return nil, format.Corruptf("the footer promises %d values, but the pages before offset %d hold %d", chunk.NumValues, at, chunk.NumValues-left)
		}
		p := page{offset: at, codec: chunk.Codec}
		c := cursor{rest: data[at:]}
		length, ok := structLength(c.rest)
		if !ok || thrift.Unmarshal(new(thrift.CompactProtocol), c.take(uint64(length)), &p.PageHeader) != nil {
			return nil, format.Corruptf("the page header at offset %d is damaged", at)
		}
		p.body = c.take(uint64(p.CompressedPageSize))
		at = int64(len(data) - len(c.rest))
		switch p.Type {
		case pqformat.DictionaryPage:
			p.count = int(p.DictionaryPageHeader.V.NumValues)
		case pqformat.DataPage:
			p.count = int(p.DataPageHeader.V.NumValues)
			left -= int64(p.count)
		case pqformat.DataPageV2:
			p.count = int(p.DataPageHeaderV2.V.NumValues)
			left -= int64(p.count)
		default:
			continue // the specification lets a reader pass over other kinds
		}
		// No encoding of a number and its levels comes near these bytes.
		const mostPerValue, padding = 32, 1 << 20
		size := int64(p.UncompressedPageSize)
		if c.short || p.count < 0 || size < 0 || size > chunk.TotalUncompressedSize || !strings && size > mostPerValue*int64(p.count)+padding ||
			p.Type == pqformat.DictionaryPage && int64(p.count) > 8*size {
			return nil, format.Corruptf("the page at offset %d claims more than its column holds", p.offset)
		}
		pages = append(pages, p)
	}
	return pages, nil
}

// pageDecoder holds the contents of one page after another.
type pageDecoder struct {
	unpacker
	valueDecoder                 // whose width is 0 for strings
	strings                      stringDecoder
	maxRepetition, maxDefinition int

	// A list of levels is empty if its greatest is 0. The definitions may also be if no value is null.
	repetitions, definitions []uint32
	values                   []byte // of those that are not null
}

// decode keeps a dictionary for the pages that follow, and sets the levels and values of any other page.
func (d *pageDecoder) decode(p page) error {
	if p.CRC != 0 && uint32(p.CRC) != crc32.ChecksumIEEE(p.body) {
		return format.Corruptf("its checksum does not match")
	}
	const scratchPerValue = 32
	if err := format.CheckFits(context.Background(), float64(p.UncompressedPageSize)+scratchPerValue*float64(p.count)); err != nil {
		return err
	}
	repetitions, definitions, values, err := d.sections(p)
	if err != nil {
		return err
	}
	if p.Type == pqformat.DictionaryPage && d.width == 0 {
		return d.strings.keepDictionary(p.count, values)
	} else if p.Type == pqformat.DictionaryPage {
		d.dictionary = resize(d.dictionary, p.count*d.width)
		return d.valueDecoder.decode(d.dictionary, pqformat.Plain, values)
	}
	if d.repetitions, _, err = decodeLevels(d.repetitions, repetitions, p.count, d.maxRepetition); err != nil {
		return err
	}
	var present int
	if c := (cursor{rest: definitions}); d.maxDefinition > 0 && c.uvarint() == uint64(p.count)<<1 && int(c.byte()) == d.maxDefinition {
		d.definitions, present = d.definitions[:0], p.count // one run says that there is no null
	} else if d.definitions, present, err = decodeLevels(d.definitions, definitions, p.count, d.maxDefinition); err != nil {
		return err
	}
	encoding := p.DataPageHeader.V.Encoding
	if p.Type == pqformat.DataPageV2 {
		encoding = p.DataPageHeaderV2.V.Encoding
	}
	if d.width == 0 {
		return d.decodeStrings(present, encoding, values)
	}
	d.values = resize(d.values, present*d.width)
	return d.valueDecoder.decode(d.values, encoding, values)
}

// sections unpacks a page. Version 2 compresses only the values, and has the levels' lengths in its header.
func (d *pageDecoder) sections(p page) (repetitions, definitions, values []byte, err error) {
	c, size := cursor{rest: p.body}, int(p.UncompressedPageSize)
	if v2 := p.DataPageHeaderV2.V; p.Type == pqformat.DataPageV2 {
		repetitions, definitions = c.take(uint64(v2.RepetitionLevelsByteLength)), c.take(uint64(v2.DefinitionLevelsByteLength))
		if size -= len(repetitions) + len(definitions); c.short || size < 0 {
			return nil, nil, nil, errShort
		}
		if v2.IsCompressed.Valid && !v2.IsCompressed.V {
			p.codec = pqformat.Uncompressed
		}
	}
	if c.rest, err = d.unpack(p.codec, c.rest, size); err != nil || p.Type != pqformat.DataPage {
		return repetitions, definitions, c.rest, err
	}
	levels := func(greatest int, encoding pqformat.Encoding) []byte {
		if greatest == 0 {
			return nil
		}
		if encoding != pqformat.RLE {
			err = unreadEncoding(encoding)
		}
		return c.prefixed()
	}
	repetitions = levels(d.maxRepetition, p.DataPageHeader.V.RepetitionLevelEncoding)
	definitions = levels(d.maxDefinition, p.DataPageHeader.V.DefinitionLevelEncoding)
	return repetitions, definitions, c.rest, err
}

// decodeLevels also counts the levels that are the greatest.
func decodeLevels(buffer []uint32, data []byte, n, greatest int) (levels []uint32, atGreatest int, err error) {
	if greatest == 0 {
		return nil, n, nil
	}
	levels = resize(buffer, n)
	err = decodeRuns(levels, data, bits.Len(uint(greatest)))
	for _, level := range levels {
		if level == uint32(greatest) {
			atGreatest++
		} else if level > uint32(greatest) {
			return nil, 0, errShort
		}
	}
	return levels, atGreatest, err
}
