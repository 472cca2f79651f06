package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	pq "github.com/parquet-go/parquet-go"

	"github.com/tensorbench/tensorbench/internal/format"
	"github.com/tensorbench/tensorbench/tensor"
)

// column collects one leaf of the schema.
type column struct {
	name   string
	leaf   *pq.Column
	dtype  tensor.DType
	inList int // the definition level from which a value has a place in its innermost list

	data        []byte
	repetitions []byte // of each value, in a column of lists
	isNull      []bool // up to the last null
	count, rows int
	nulls       int

	result  tensor.Tensor
	skipped string // why there is no result
}

func (c *column) read(ctx context.Context, file *pq.File, data []byte) error {
	var promised, stored int64
	for _, group := range file.Metadata().RowGroups {
		chunk := &group.Columns[c.leaf.Index()].MetaData
		if err := checkPages(data, chunk); err != nil {
			return err
		}
		promised, stored = promised+chunk.NumValues, stored+chunk.TotalCompressedSize
	}
	// A run of equal values takes almost no space, so beyond a usual ratio the
	// memory is claimed only as values really arrive.
	const usualRatio = 16
	c.data = make([]byte, 0, min(promised*int64(c.dtype.Size()), usualRatio*min(stored, int64(len(data))))+8)
	values := make([]pq.Value, 512)
	for _, group := range file.RowGroups() {
		if err := c.readChunk(ctx, group.ColumnChunks()[c.leaf.Index()], values); err != nil || c.skipped != "" {
			return err
		}
	}
	if int64(c.count) != promised || int64(c.rows) != file.NumRows() {
		return format.Corruptf("the footer promises %d values in %d rows, but there are %d in %d", promised, file.NumRows(), c.count, c.rows)
	}
	shape := c.shape()
	if c.skipped != "" {
		return nil
	}
	var err error
	if c.result, err = format.Array(c.dtype, shape, c.data, false); err != nil || c.nulls == 0 {
		return err
	}
	return c.markNulls()
}

func (c *column) readChunk(ctx context.Context, chunk pq.ColumnChunk, values []pq.Value) error {
	if chunk.NumValues() == 0 {
		return nil
	}
	pages := chunk.Pages()
	defer pages.Close()
	for c.skipped == "" {
		if err := ctx.Err(); err != nil {
			return err
		}
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = c.readPage(page, values)
			pq.Release(page)
		}
		if err != nil {
			return format.Corruptf("after %d rows: %v", c.rows, err)
		}
	}
	return nil
}

func (c *column) readPage(page pq.Page, values []pq.Value) error {
	// Plain numbers without nulls or lists are already laid out as a tensor.
	if page.Dictionary() == nil && page.NumNulls() == 0 && c.inList == 0 && c.dtype.Size() >= 4 {
		decoded := page.Data()
		if data, _ := decoded.Data(); int64(len(data)) == page.NumValues()*int64(c.dtype.Size()) {
			c.data = append(c.data, data...)
			c.count, c.rows = c.count+int(page.NumValues()), c.rows+int(page.NumValues())
			return nil
		}
	}
	for reader := page.Values(); ; {
		n, err := reader.ReadValues(values)
		c.add(values[:n])
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if n == 0 {
			return io.ErrNoProgress
		}
	}
}

func (c *column) add(values []pq.Value) {
	size, present := c.dtype.Size(), c.leaf.MaxDefinitionLevel()
	for _, v := range values {
		if v.RepetitionLevel() == 0 {
			c.rows++
		}
		if c.inList > 0 {
			c.repetitions = append(c.repetitions, byte(v.RepetitionLevel()))
		}
		var bits uint64
		switch level := v.DefinitionLevel(); {
		case level < c.inList:
			if c.skipped == "" {
				c.skipped = fmt.Sprintf("row %d has a null or empty list", c.rows)
			}
		case level < present:
			c.isNull = append(append(c.isNull, make([]bool, c.count-len(c.isNull))...), true)
			c.nulls++
		case c.dtype == tensor.Float16:
			bits = uint64(binary.LittleEndian.Uint16(v.ByteArray()))
		default:
			bits = v.Uint64() // the stored bits, whatever the type
		}
		c.data = binary.LittleEndian.AppendUint64(c.data, bits)[:len(c.data)+size]
		c.count++
	}
}

// shape takes the lengths of the lists from the first row, and checks that all
// rows repeat them. A value's repetition level is the depth of the list in
// which it starts a new entry.
func (c *column) shape() []int {
	depth := c.leaf.MaxRepetitionLevel()
	shape := append([]int{c.rows}, make([]int, depth)...)
	if depth == 0 || c.rows == 0 {
		return shape
	}
	strides := slices.Repeat([]int{1}, depth+1) // values in one entry at each depth
	for level := range depth {
		strides[level] += slices.IndexFunc(append(c.repetitions[1:], 0), func(r byte) bool { return int(r) <= level })
	}
	row := 0
	for i, got := range append(c.repetitions, 0) {
		want := slices.IndexFunc(strides, func(stride int) bool { return i%stride == 0 })
		if int(got) != want {
			c.skipped = fmt.Sprintf("its lists differ in length, first in row %d", max(row, 1))
			return nil
		}
		if got == 0 {
			row++
		}
	}
	for level := range depth {
		if strides[level]%strides[level+1] != 0 {
			c.skipped = "its lists differ in length, first in row 1"
		}
		shape[level+1] = strides[level] / strides[level+1]
	}
	return shape
}

func (c *column) markNulls() error {
	flat, err := c.result.Reshape(c.count)
	if err == nil && !c.dtype.IsFloat() {
		flat, err = flat.To(tensor.Float64)
		if err == nil && slices.ContainsFunc(tensor.MustValues[float64](flat), func(v float64) bool { return math.Abs(v) >= 1<<53 }) {
			c.skipped = "it has nulls, which need float64, and integers too large for that"
		}
	}
	if err != nil {
		return err
	}
	nan := tensor.Must(tensor.Scalar(math.NaN()).To(flat.DType()))
	for i, null := range c.isNull {
		if null {
			copy(flat.Index(i).Bytes(), nan.Bytes())
		}
	}
	c.result, err = flat.Reshape(c.result.Shape()...)
	return err
}
