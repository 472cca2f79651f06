package dataset

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/tensorbench/tensorbench/internal/sys/mmap"
	"github.com/tensorbench/tensorbench/tensor"
)

// Column is a named tensor. In a dataset, its first dimension counts samples.
type Column struct {
	Name   string
	Tensor tensor.Tensor
}

// FromTensors returns a dataset whose sample i is entry i of every column. The
// columns must share their first dimension. They are not copied.
func FromTensors(columns ...Column) (Dataset, error) {
	for _, c := range columns {
		if c.Tensor.Rank() == 0 {
			return nil, invalidf("%q is %v, which has no dimension to count samples", c.Name, c.Tensor)
		}
		if first := columns[0]; c.Tensor.Dim(0) != first.Tensor.Dim(0) {
			return nil, invalidf("%q has %d samples, but %q has %d", c.Name, c.Tensor.Dim(0), first.Name, first.Tensor.Dim(0))
		}
	}
	ds := &tensors{columns: slices.Clone(columns)}
	for _, c := range columns {
		if region := mmap.Holding(c.Tensor.Bytes()); region != nil && !slices.Contains(ds.lenders, lender(region)) {
			ds.lenders = append(ds.lenders, region)
		}
	}
	if err := checkFields(ds.Fields()); err != nil {
		return nil, err
	}
	return ds, nil
}

type tensors struct {
	columns []Column
	lenders []lender
}

// A lender is a file whose memory a dataset uses.
type lender interface{ Closed() bool }

var errClosed = fmt.Errorf("the dataset's file is closed: %w", fs.ErrClosed)

func checkOpen(lenders []lender) error {
	for _, l := range lenders {
		if l.Closed() {
			return errClosed
		}
	}
	return nil
}

// lendersOf lets a loader that bypasses Read check what Read would.
func lendersOf(ds Dataset) (lenders []lender) {
	switch ds := ds.(type) {
	case *tensors:
		return ds.lenders
	case *Source:
		return []lender{&ds.closed}
	case *subset:
		return lendersOf(ds.whole)
	case *concat:
		for _, part := range ds.parts {
			lenders = append(lenders, lendersOf(part)...)
		}
	}
	return lenders
}

func (ds *tensors) Len() int { return ds.columns[0].Tensor.Dim(0) }

func (ds *tensors) Fields() []Field {
	fields := make([]Field, len(ds.columns))
	for i, c := range ds.columns {
		fields[i] = Field{Name: c.Name, DType: c.Tensor.DType(), Shape: c.Tensor.Shape()[1:]}
	}
	return fields
}

func (ds *tensors) Read(_ context.Context, index int, dst []tensor.Tensor) error {
	if err := cmp.Or(checkOpen(ds.lenders), checkIndex(index, ds.Len())); err != nil {
		return err
	}
	if len(dst) != len(ds.columns) {
		return invalidf("%d tensors for %d fields", len(dst), len(ds.columns))
	}
	for i, c := range ds.columns {
		if err := tensor.Copy(dst[i], c.Tensor.Index(index)); err != nil {
			return fmt.Errorf("field %q: %w", c.Name, err)
		}
	}
	return nil
}

func (ds *tensors) rows(field int) rowFunc {
	data := ds.columns[field].Tensor.Bytes()
	size := len(data) / max(1, ds.Len())
	return func(index int) []byte { return data[index*size:][:size] }
}
