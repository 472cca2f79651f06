package dataset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/tensor"
)

var (
	// ErrNotFound is wrapped by errors about a field, column or sample that
	// does not exist.
	ErrNotFound = errors.New("not found")
	// ErrInvalid is wrapped by errors about arguments that make no sense, or
	// do not fit each other.
	ErrInvalid = errors.New("invalid argument")
	// ErrCorrupt is wrapped by errors about a file or saved state that is
	// truncated, malformed or ambiguous.
	ErrCorrupt = format.ErrCorrupt
	// ErrUnsupported is wrapped by errors about well-formed input that this
	// package does not read, such as pickled objects or a column of text.
	ErrUnsupported = format.ErrUnsupported
)

// Dataset is a numbered collection of samples. Each sample holds one tensor
// for each field. The length and the fields must not change.
type Dataset interface {
	// Len returns the number of samples.
	Len() int
	// Fields describes the tensors of one sample.
	Fields() []Field
	// Read fills dst, which has one tensor for each field, with the sample at
	// index. The tensors hold stale values and must not be kept or replaced.
	// Read may be called from several goroutines at once.
	Read(ctx context.Context, index int, dst []tensor.Tensor) error
}

// Field describes one tensor of a sample.
type Field struct {
	Name  string
	DType tensor.DType
	Shape []int // of one sample; empty for a scalar
}

// String returns the name, type and shape, such as "image uint8[28 28]".
func (f Field) String() string { return fmt.Sprintf("%s %v%v", f.Name, f.DType, f.Shape) }

func (f Field) equal(g Field) bool {
	return f.Name == g.Name && f.DType == g.DType && slices.Equal(f.Shape, g.Shape)
}

// rows returns a tensor for n samples of f.
func (f Field) rows(n int) (tensor.Tensor, error) {
	t, err := tensor.New(f.DType, append([]int{n}, f.Shape...)...)
	if err != nil {
		return t, fmt.Errorf("field %q: %w", f.Name, err)
	}
	return t, nil
}

// Get returns the sample at index in new tensors, one for each field.
func Get(ctx context.Context, ds Dataset, index int) ([]tensor.Tensor, error) {
	if err := checkIndex(index, ds.Len()); err != nil {
		return nil, err
	}
	var sample []tensor.Tensor
	for _, field := range ds.Fields() {
		t, err := field.rows(1)
		if err != nil {
			return nil, err
		}
		sample = append(sample, t.Index(0))
	}
	if err := ds.Read(ctx, index, sample); err != nil {
		return nil, &SampleError{Index: index, Err: err}
	}
	return sample, nil
}

// SampleError reports a failure, or a panic, while one sample was read or
// transformed.
type SampleError struct {
	Index int // in the dataset
	Err   error
	Stack []byte // of the goroutine that panicked; nil for a plain error
}

func (e *SampleError) Error() string { return fmt.Sprintf("sample %d: %v", e.Index, e.Err) }

// Unwrap returns the cause.
func (e *SampleError) Unwrap() error { return e.Err }

// A rowFunc returns the memory of one field of the sample at index.
type rowFunc func(index int) []byte

// residentRows gives the loader direct access to a field, so that it can
// prefetch and convert without a copy. It returns nil unless ds is made of
// tensors. It goes by concrete type, because a method would be promoted to a
// user's wrapper and bypass its Read.
func residentRows(ds Dataset, field int) rowFunc {
	switch ds := ds.(type) {
	case *tensors:
		return ds.rows(field)
	case *windows:
		return ds.rows()
	case *Source:
		return ds.rows(field)
	case *subset:
		return ds.rows(field)
	case *concat:
		return ds.rows(field)
	}
	return nil
}

func checkIndex(index, n int) error {
	if index < 0 || index >= n {
		return fmt.Errorf("%w: index %d in a dataset of %d samples", ErrNotFound, index, n)
	}
	return nil
}

func checkFields(fields []Field) error {
	if len(fields) == 0 {
		return invalidf("a dataset needs at least one field")
	}
	seen := make(map[string]bool, len(fields))
	for _, field := range fields {
		if seen[field.Name] {
			return invalidf("two fields are named %q", field.Name)
		}
		seen[field.Name] = true
		if _, err := tensor.ByteSize(field.DType, field.Shape...); err != nil {
			return fmt.Errorf("field %q: %w", field.Name, err)
		}
	}
	return nil
}

func invalidf(message string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(message, args...))
}
