package dataset

import (
	"context"
	"fmt"
	"slices"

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
	ds := &tensors{slices.Clone(columns)}
	if err := checkFields(ds.Fields()); err != nil {
		return nil, err
	}
	return ds, nil
}

type tensors struct{ columns []Column }

func (ds *tensors) Len() int { return ds.columns[0].Tensor.Dim(0) }

func (ds *tensors) Fields() []Field {
	fields := make([]Field, len(ds.columns))
	for i, c := range ds.columns {
		fields[i] = Field{Name: c.Name, DType: c.Tensor.DType(), Shape: c.Tensor.Shape()[1:]}
	}
	return fields
}

func (ds *tensors) Read(_ context.Context, index int, dst []tensor.Tensor) error {
	if err := checkIndex(index, ds.Len()); err != nil {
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
