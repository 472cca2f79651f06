package source

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

const (
	maxFileBytes = 256 << 20
	// probes is how many values of a block the decoder sees from its start, and how many from all over it.
	probes = 16
)

// findDecoder shows the decoder values from the first block and the last, since a data set may be sorted by kind.
func (t *Table) findDecoder(c *column, inFiles bool, decoder Decoder) error {
	if decoder == nil || len(t.blocks) == 0 {
		return format.Unsupportedf("it holds raw bytes; images.Decode reads them if they are images")
	}
	use := func(value []byte, use func([]byte) error) error { return use(value) }
	if inFiles {
		use = withFile
	}
	var some [][]byte
	var unread error
	for _, b := range slices.Compact([]*block{t.blocks[0], t.blocks[len(t.blocks)-1]}) {
		var v Values
		if err := t.readBlock(b, c, &v); err != nil {
			return err
		}
		for row := range v.Ends {
			if spread := row%max(b.Rows/probes, 1) == 0; (row < probes || spread) && len(v.Row(row)) > 0 {
				err := use(v.Row(row), func(data []byte) error { some = append(some, bytes.Clone(data)); return nil })
				unread = cmp.Or(unread, err)
			}
		}
	}
	if len(some) == 0 {
		return cmp.Or(unread, format.Unsupportedf("its first values are all empty"))
	}
	d, err := decoder(c.Name, some)
	switch {
	case err != nil && inFiles:
		return err
	case err != nil:
		return format.Unsupportedf("%v", err)
	case d.Note != "":
		t.notef("column %q %s", c.Name, d.Note)
	}
	c.DType, c.Shape, c.decode = d.DType, d.Shape, d.Decode
	if inFiles {
		c.decode = func(dst, path []byte) error {
			return withFile(path, func(data []byte) error { return d.Decode(dst, data) })
		}
	}
	return nil
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func withFile(path []byte, use func(data []byte) error) error {
	file, err := os.Open(string(path))
	if err != nil {
		return err
	}
	defer file.Close()
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	if _, err := buffer.ReadFrom(io.LimitReader(file, maxFileBytes+1)); err != nil {
		return err
	}
	if buffer.Len() > maxFileBytes {
		err = format.Unsupportedf("it is larger than the limit of %d MiB", maxFileBytes>>20)
	} else {
		err = use(buffer.Bytes())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
