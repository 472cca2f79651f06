package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tensorbench/tensorbench/internal/sys/mmap"
	"github.com/tensorbench/tensorbench/tensor"
)

// File is the contents of a data file.
//
// Its tensors may be views of the file mapped into memory. They, and datasets
// made of them, must not be used after [File.Close]; clone what has to outlive
// it. Writing to them never changes the file.
type File struct {
	Path     string
	Format   string            // "npy", "npz", "safetensors", "idx", "csv" or "parquet"
	Columns  []Column          // in file order; a lone unnamed array is called "data"
	Skipped  []Skipped         // columns that cannot be tensors
	Notes    []string          // choices made while reading, such as a title passed over
	Metadata map[string]string // of a safetensors file

	index   []Column // pandas' index, which only its name finds
	regions []*mmap.Region
	closed  closedFlag
}

// closedFlag is no atomic.Bool, since programs copy a File.
type closedFlag struct{ closed uint32 }

func (c *closedFlag) set()         { atomic.StoreUint32(&c.closed, 1) }
func (c *closedFlag) Closed() bool { return atomic.LoadUint32(&c.closed) != 0 }

// Skipped names a column that cannot be a tensor, and says why.
type Skipped struct {
	Name   string
	Reason string
}

// Close releases the file. Its datasets then give errors that wrap [io/fs.ErrClosed].
func (f *File) Close() error {
	f.Columns, f.index = nil, nil
	f.closed.set()
	return f.unmap()
}

func (f *File) unmap() (err error) {
	for _, region := range f.regions {
		err = errors.Join(err, region.Close())
	}
	return err
}

// Tensor returns the named column.
func (f *File) Tensor(name string) (tensor.Tensor, error) {
	for _, columns := range [][]Column{f.Columns, f.index} {
		if i := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name }); i >= 0 {
			return columns[i].Tensor, nil
		}
	}
	if i := slices.IndexFunc(f.Skipped, func(s Skipped) bool { return s.Name == name }); i >= 0 {
		return tensor.Tensor{}, fmt.Errorf("%s: %w: column %q: %s", f.Path, ErrUnsupported, name, f.Skipped[i].Reason)
	}
	var names []string
	for _, c := range f.Columns {
		names = append(names, c.Name)
	}
	return tensor.Tensor{}, fmt.Errorf("%s: %w: column %q; there are %s", f.Path, ErrNotFound, name, someOf(names))
}

// Dataset returns the named columns as a dataset. With no names it takes all,
// and fails if any was skipped, so that none goes missing unnoticed.
func (f *File) Dataset(names ...string) (Dataset, error) {
	columns, err := f.choose(names)
	if err != nil {
		return nil, err
	}
	ds, err := FromTensors(columns...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	ds.(*tensors).lenders = []lender{&f.closed}
	return ds, nil
}

// Matrix copies the named columns of a table, each a vector, side by side into
// one tensor of shape [rows, columns] and the given type. With no names it
// takes all, as [File.Dataset] does.
func (f *File) Matrix(dtype tensor.DType, names ...string) (tensor.Tensor, error) {
	columns, err := f.choose(names)
	if err != nil {
		return tensor.Tensor{}, err
	}
	if len(columns) == 0 {
		return tensor.Tensor{}, fmt.Errorf("%s: %w", f.Path, invalidf("there are no columns"))
	}
	rows := columns[0].Tensor.Len()
	for _, c := range columns {
		if c.Tensor.Rank() != 1 || c.Tensor.Len() != rows {
			return tensor.Tensor{}, fmt.Errorf("%s: %w", f.Path, invalidf("column %q is %v, not a vector of %d", c.Name, c.Tensor, rows))
		}
	}
	matrix, err := tensor.New(dtype, rows, len(columns))
	if err != nil {
		return tensor.Tensor{}, err
	}
	// A block of rows at a time, so that the scattered writes stay in cache.
	const blockRows = 256
	block, size := tensor.Must(tensor.New(dtype, blockRows)), dtype.Size()
	for start := 0; start < rows; start += blockRows {
		n := min(blockRows, rows-start)
		dst, src := matrix.Slice(start, start+n).Bytes(), block.Bytes()
		for j, c := range columns {
			if err := tensor.Copy(block.Slice(0, n), c.Tensor.Slice(start, start+n)); err != nil {
				return tensor.Tensor{}, err
			}
			for i := range n {
				copy(dst[(i*len(columns)+j)*size:], src[i*size:][:size])
			}
		}
	}
	return matrix, nil
}

func (f *File) choose(names []string) ([]Column, error) {
	if len(names) == 0 && len(f.Skipped) > 0 {
		for _, s := range f.Skipped {
			names = append(names, s.Name)
		}
		return nil, fmt.Errorf("%s: %w: %s cannot be tensors (%q: %s); name the columns that you want",
			f.Path, ErrUnsupported, someOf(names), names[0], f.Skipped[0].Reason)
	}
	if len(names) == 0 {
		return f.Columns, nil
	}
	columns := make([]Column, len(names))
	for i, name := range names {
		t, err := f.Tensor(name)
		if err != nil {
			return nil, err
		}
		columns[i] = Column{name, t}
	}
	return columns, nil
}

func someOf(names []string) string {
	const shown = 20
	list := strings.Trim(fmt.Sprintf("%q", names[:min(len(names), shown)]), "[]")
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > shown:
		return fmt.Sprintf("%s and %d more", list, len(names)-shown)
	}
	return list
}
