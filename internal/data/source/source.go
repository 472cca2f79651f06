// Package source reads the shards of one data set as samples, whatever their format.
//
// A format describes each shard's columns and blocks (this file). Open settles one field for each column
// from all shards together: its type, its classes, its longest sequence (schema.go, and a file for each kind). A block is then
// decoded when it is first needed, and kept in a bounded cache (cache.go), from which Read gathers rows (read.go).
package source

import (
	"context"
	"sync/atomic"

	"github.com/tensorbench/tensorbench/tensor"
)

// LengthSuffix ends the name of the field that holds a ragged field's lengths.
const LengthSuffix = "_length"

// Unlabelled is the class of a sample that has none.
const Unlabelled = -1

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
	Shape    []int // of a row of Numbers, or of Lists that are a flattened tensor
	HasNulls bool
	// OnlyNulls says that no value shows the type, so another shard may.
	OnlyNulls bool
	// Classes are the labels in the order that the shard gives them, if it does.
	Classes []string
	// Coded Text is stored as numbers of DType, each an index of Classes or Unlabelled.
	Coded bool
	// InFiles says that Bytes are the paths of the files that hold them.
	InFiles bool
	// Aside, if set, says why it is no field unless the user names it.
	Aside string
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
	// Sparse says that a column which it lacks is null.
	Sparse bool
	// Tensors, if the shard is in memory or mapped, holds each column of Numbers.
	Tensors map[string]tensor.Tensor
	Close   func() error // may be nil

	places atomic.Pointer[places]
}

// Block is rows that are decoded together.
type Block struct {
	Rows int
	// Size returns about the bytes of a decoded column.
	Size func(column int) int
	// Read fills v, and may reuse its memory. It may be called from several goroutines.
	Read func(column int, v *Values) error
}

// Field is one tensor of a sample.
type Field struct {
	Name  string
	DType tensor.DType
	Shape []int
}

// A Decoder looks at some values of a column, the first among them, and says how all are decoded.
type Decoder func(column string, some [][]byte) (Decoding, error)

// Decoding turns the bytes of a column into a field.
type Decoding struct {
	DType tensor.DType
	Shape []int
	Note  string
	// Decode may be called from several goroutines.
	Decode func(dst, data []byte) error
}

// Options say how shards are read.
type Options struct {
	Columns    []string // empty means all that can be read
	Types      map[string]tensor.DType
	Classes    map[string][]string // a column that holds labels; an empty list is found from the shards
	Sequences  map[string]int      // a column that is ragged, and its greatest length or 0
	CacheBytes int

	// Formats opens the files that have an extension such as ".parquet".
	Formats map[string]func(ctx context.Context, path string) (*Shard, error)
	// Decoder reads images. Images is what their package keeps between its options, and Decoded are the columns that those name.
	Decoder Decoder
	Images  any
	Decoded []string
	// OtherSplits opens the shards whose classes the data set shares. It may be nil.
	OtherSplits func() ([]*Shard, error)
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
