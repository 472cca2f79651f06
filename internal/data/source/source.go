// Package source reads the shards of one data set as samples, whatever their format.
//
// A format describes each shard's columns and blocks (this file). Open settles one field for each column
// from all shards together: its type, its classes, its longest sequence (schema.go). A block is then
// decoded when it is first needed, and kept in a bounded cache (cache.go), from which Read gathers rows (read.go).
package source

import (
	"context"

	"github.com/tensorbench/tensorbench/tensor"
)

// LengthSuffix ends the name of the field that holds a ragged field's lengths.
const LengthSuffix = "_length"

// Kind is what one row of a column holds.
type Kind int

// The kinds of column.
const (
	Numbers Kind = iota // a tensor of one shape
	Lists               // numbers, as many as there are
	Text
	Bytes
)

func (k Kind) String() string { return [...]string{"numbers", "lists", "text", "bytes"}[k] }

// Column is what one shard says of a column.
type Column struct {
	Name     string
	Kind     Kind
	DType    tensor.DType
	Shape    []int // of a row of Numbers
	HasNulls bool
	// Uncounted says that only the values can tell whether there are nulls.
	Uncounted bool
	// Even, if not 0, is the length that all lists would have if they were equally long.
	Even int
	// Skipped says why it cannot be read.
	Skipped string
}

// Shard is one file.
type Shard struct {
	Path    string
	Columns []Column
	Blocks  []Block
	Notes   []string
	// Tensors, if the shard is in memory or mapped, holds each column of Numbers.
	Tensors map[string]tensor.Tensor
	Close   func() error // may be nil
}

// Block is rows that are decoded together.
type Block struct {
	Rows int
	// Size returns about the bytes of a decoded column.
	Size func(column int) int
	// Read fills v, and may reuse its memory. It may be called from several goroutines.
	Read func(column int, v *Values) error
}

// Values is one column of one block.
type Values struct {
	Data []byte
	// Ends has the end of each row in Data, unless it holds Numbers.
	Ends []int
	// Nulls has the index of each missing number, for which Data has a zero.
	Nulls []int
	// NullRows has each row without its text or bytes.
	NullRows []int
	// Nesting is the shape of the first row, if that holds lists of lists.
	Nesting []int
	// Lent says that the memory is the shard's own, and must not be written.
	Lent bool
}

// Reset empties v, and keeps its memory.
func (v *Values) Reset() {
	if v.Lent {
		*v = Values{}
	}
	*v = Values{Data: v.Data[:0], Ends: v.Ends[:0], Nulls: v.Nulls[:0], NullRows: v.NullRows[:0]}
}

// Row returns the bytes of one row that has an end.
func (v *Values) Row(i int) []byte {
	if i == 0 {
		return v.Data[:v.Ends[0]]
	}
	return v.Data[v.Ends[i-1]:v.Ends[i]]
}

// InMemory returns a block of values that are already decoded.
func InMemory(rows int, columns []Values) Block {
	return Block{Rows: rows, Size: func(int) int { return 0 }, Read: func(column int, v *Values) error {
		*v = columns[column]
		v.Lent = true
		return nil
	}}
}

// Field is one tensor of a sample.
type Field struct {
	Name  string
	DType tensor.DType
	Shape []int
}

// A Decoder looks at a column's first value. If it knows that kind, it returns the field
// without its name, and the function that fills it. That may be called from several goroutines.
type Decoder func(first []byte) (field Field, decode func(dst, data []byte) error, err error)

// Options say how shards are read.
type Options struct {
	Columns    []string // empty means all that can be read
	Types      map[string]tensor.DType
	Classes    map[string][]string // a column that holds labels; an empty list is found from the shards
	Sequences  map[string]int      // a column that is ragged, and its greatest length or 0
	CacheBytes int

	// Formats opens the files that have an extension such as ".parquet".
	Formats map[string]func(ctx context.Context, path string) (*Shard, error)
	// Folder opens a folder that has no shards.
	Folder  func(ctx context.Context, dir string) (*Shard, error)
	Decoder Decoder
	// Own is for package dataset's further options.
	Own any
}

// NewOptions returns the defaults.
func NewOptions() Options {
	return Options{
		Types: map[string]tensor.DType{}, Classes: map[string][]string{}, Sequences: map[string]int{},
		Formats: map[string]func(context.Context, string) (*Shard, error){},
	}
}

// Option is public as dataset.SourceOption, so it shows nothing.
type Option struct{ apply func(*Options) error }

// NewOption lets the packages of formats make one.
func NewOption(apply func(*Options) error) Option { return Option{apply} }

// Apply does nothing for the zero Option.
func Apply(opt Option, to *Options) error {
	if opt.apply == nil {
		return nil
	}
	return opt.apply(to)
}
