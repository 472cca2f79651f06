package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"
	"testing"

	pq "github.com/parquet-go/parquet-go"

	"github.com/tensorbench/tensorbench/dataset"
)

// readWithLibrary decodes each page with parquet-go alone, and keeps nothing.
func readWithLibrary(data []byte) error {
	file, err := pq.OpenFile(bytes.NewReader(data), int64(len(data)), pq.SkipPageIndex(true), pq.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	for _, group := range file.RowGroups() {
		for _, chunk := range group.ColumnChunks() {
			pages := chunk.Pages()
			page, err := pages.ReadPage()
			for ; err == nil; page, err = pages.ReadPage() {
				pq.Release(page)
			}
			if pages.Close(); !errors.Is(err, io.EOF) {
				return err
			}
		}
	}
	return nil
}

// These inputs are why we check footers and pages ourselves. Once parquet-go passes, that code can go.
func TestTheLibraryAloneTrustsSizesInTheFile(t *testing.T) {
	page := slices.Clone(sample(t, "plain-v2.parquet"))
	copy(page[429:], "\xfe\xff\xff\x7f")     // a page's size
	footer := []byte("\x29\xfc\xff\xff\x7f") // a schema of two million elements
	for name, data := range map[string][]byte{
		"page":   page,
		"footer": slices.Concat([]byte("PAR1"), footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1")),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_ = readWithLibrary(data)
		runtime.ReadMemStats(&after)
		t.Logf("%s: parquet-go allocates %d MiB for a file of %d bytes", name, (after.TotalAlloc-before.TotalAlloc)>>20, len(data))
		if after.TotalAlloc-before.TotalAlloc < 100<<20 {
			t.Errorf("%s: parquet-go now checks this itself", name)
		}
		if err := readWithin(t, 1<<20, data); !errors.Is(err, dataset.ErrCorrupt) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
