package parquet

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	pq "github.com/parquet-go/parquet-go"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/tensor"
)

// column collects one leaf of the schema.
type column struct {
	name           string
	leaf           *pq.Column
	dtype          tensor.DType
	inList         int // the definition level from which a value has a place in its innermost list
	outerList      int // that from which its outermost list is not null
	binary, isText bool
	onlyNulls      bool // it has the type of that name
	hints

	chunks      [][]page
	data        []byte
	repetitions []byte // of each value, in a column of lists
	isNull      []bool // up to the last null
	count, rows int
	nulls       int

	result  tensor.Tensor
	skipped string // why there is no result
}

// promised is the number of values that the footer gives the column.
func (c *column) promised(file *pq.File) (values float64) {
	for _, group := range file.Metadata().RowGroups {
		values += float64(group.Columns[c.leaf.Index()].MetaData.NumValues)
	}
	return values
}

// findPages reads the page headers. It allocates nothing for the values.
func (c *column) findPages(file *pq.File, data []byte) error {
	for _, group := range file.Metadata().RowGroups {
		chunk := &group.Columns[c.leaf.Index()]
		switch {
		case chunk.FilePath != "":
			return format.Unsupportedf("its values are in another file, %q", chunk.FilePath)
		case len(chunk.EncryptedColumnMetadata) > 0:
			return format.Unsupportedf("it is encrypted")
		}
		pages, err := listPages(data, &chunk.MetaData, false)
		if err != nil {
			return err
		}
		c.chunks = append(c.chunks, pages)
	}
	return nil
}

func (c *column) read(ctx context.Context, file *pq.File) (err error) {
	if c.data, err = format.Allocate(ctx, int(c.promised(file))*c.dtype.Size()); err != nil {
		return err
	}
	c.data = c.data[:0]
	d := &pageDecoder{maxRepetition: c.leaf.MaxRepetitionLevel(), maxDefinition: c.leaf.MaxDefinitionLevel()}
	d.width = storedWidth(c.leaf)
	for _, pages := range c.chunks {
		d.dictionary = d.dictionary[:0]
		for _, p := range pages {
			if err := ctx.Err(); err != nil || c.skipped != "" {
				return err
			}
			if err := d.decode(p); errors.Is(err, format.ErrUnsupported) {
				return err
			} else if err != nil {
				return fmt.Errorf("the page at offset %d: %w", p.offset, err)
			}
			if p.Type != pqformat.DictionaryPage {
				c.add(d, p.count)
			}
		}
	}
	if c.skipped != "" {
		return nil
	}
	if int64(c.rows) != file.NumRows() || c.rows == 0 && c.count > 0 {
		return format.Corruptf("the footer promises %d rows, but there are %d", file.NumRows(), c.rows)
	}
	shape := c.shapeOf(c.leaf.MaxRepetitionLevel())
	if c.skipped != "" {
		return nil
	}
	if len(shape) == 2 && c.shape != nil {
		shape = append(shape[:1], c.shape...)
	}
	if c.result, err = format.Array(c.dtype, shape, c.data, false); err == nil && c.nulls > 0 {
		err = c.markNulls(ctx)
	}
	if err == nil {
		c.transposition.apply(c.result.Bytes(), c.result.DType().Size())
	}
	return err
}

// add appends the n values of the page that d holds.
func (c *column) add(d *pageDecoder, n int) {
	size, values := c.dtype.Size(), d.values
	whole := size == d.width && len(values) == n*size // no null, and no narrowing
	if whole {
		c.data = append(c.data, values...)
	}
	if whole && c.inList == 0 {
		c.count, c.rows = c.count+n, c.rows+n
		return
	}
	for i := range n {
		if c.inList == 0 || d.repetitions[i] == 0 {
			c.rows++
		}
		if c.inList > 0 {
			c.repetitions = append(c.repetitions, byte(d.repetitions[i]))
		}
		switch {
		case whole:
		case len(d.definitions) == 0 || int(d.definitions[i]) == d.maxDefinition:
			c.data, values = append(c.data, values[:size]...), values[d.width:]
		case int(d.definitions[i]) < c.inList:
			c.skipped = fmt.Sprintf("row %d has a null or empty list", c.rows)
			return
		default:
			c.isNull = append(append(c.isNull, make([]bool, c.count-len(c.isNull))...), true)
			c.data, c.nulls = append(c.data, make([]byte, size)...), c.nulls+1
		}
		c.count++
	}
}

// shapeOf takes the lengths of the lists from the first row, and checks that all
// rows repeat them. A value's repetition level is the depth of the list in
// which it starts a new entry.
func (c *column) shapeOf(depth int) []int {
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

func (c *column) markNulls(ctx context.Context) error {
	flat, err := c.result.Reshape(c.count)
	if err == nil && !c.dtype.IsFloat() {
		flat, err = widened(ctx, flat)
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

func widened(ctx context.Context, t tensor.Tensor) (tensor.Tensor, error) {
	if err := format.CheckFits(ctx, 8*float64(t.Len())); err != nil {
		return t, err
	}
	data, err := format.Allocate(ctx, 8*t.Len())
	if err != nil {
		return t, err
	}
	wide := tensor.Must(tensor.FromBytes(tensor.Float64, data, t.Len()))
	return wide, tensor.Copy(wide, t)
}
