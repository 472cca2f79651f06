package parquet

import (
	"bytes"
	"encoding/binary"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/tensorbench/tensorbench/internal/format"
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
	reader := new(thrift.CompactProtocol).NewReaderFromBytes(data[end-size : end])
	if err := thrift.NewDecoder(reader).Decode(new(struct{})); err != nil {
		return format.Corruptf("the footer is damaged: %v", err)
	}
	return nil
}

// checkPages compares a column chunk's page headers with the footer and the
// file's size. The decoder allocates what a header claims, so a header that
// lies must be caught first.
func checkPages(data []byte, chunk *pqformat.ColumnMetaData) error {
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		start = chunk.DictionaryPageOffset
	}
	size := chunk.TotalCompressedSize
	if start < 0 || size < 0 || size > int64(len(data))-start {
		return format.Corruptf("the footer puts %d bytes at offset %d of a file of %d", size, start, len(data))
	}
	values := chunk.NumValues
	for at, end := start, start+size; at < end && values > 0; {
		var header pqformat.PageHeader
		reader := new(thrift.CompactProtocol).NewReaderFromBytes(data[at:end])
		if err := thrift.NewDecoder(reader).Decode(&header); err != nil {
			return format.Corruptf("the page header at offset %d: %v", at, err)
		}
		count := int64(header.DataPageHeader.V.NumValues) + int64(header.DataPageHeaderV2.V.NumValues)
		next := at + int64(reader.BytesRead()) + int64(header.CompressedPageSize)
		unpacked := int64(header.UncompressedPageSize)
		if header.CompressedPageSize < 0 || next > end || count < 0 || count > values ||
			unpacked > chunk.TotalUncompressedSize || int64(header.DictionaryPageHeader.V.NumValues) > 8*unpacked {
			return format.Corruptf("the page at offset %d claims more than its column holds", at)
		}
		at, values = next, values-count
	}
	if values != 0 {
		return format.Corruptf("the footer promises %d values, but the pages hold %d", chunk.NumValues, chunk.NumValues-values)
	}
	return nil
}
