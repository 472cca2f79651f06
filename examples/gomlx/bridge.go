package main

import (
	"strings"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"

	"github.com/tensorbench/tensorbench/tensor"
)

// The types that this model and its data have. Both libraries lay elements out alike.
var (
	gomlxTypes = map[tensor.DType]dtypes.DType{tensor.Float32: dtypes.Float32, tensor.Int64: dtypes.Int64, tensor.Uint64: dtypes.Uint64}
	ownTypes   = map[dtypes.DType]tensor.DType{dtypes.Float32: tensor.Float32, dtypes.Int64: tensor.Int64, dtypes.Uint64: tensor.Uint64}
)

// toGoMLX copies t, since a trainer frees its inputs and a loader reuses its batches.
func toGoMLX(t tensor.Tensor, moreAxes ...int) *tensors.Tensor {
	copied := tensors.FromShape(shapes.Make(gomlxTypes[t.DType()], append(t.Shape(), moreAxes...)...))
	must(copied.MutableBytes(func(data []byte) { copy(data, t.Bytes()) }))
	return copied
}

func valuesOf(variables *model.Store) map[string]tensor.Tensor {
	values := map[string]tensor.Tensor{}
	for v := range variables.IterVariables() {
		if strings.HasPrefix(v.Path(), "/metrics/") {
			continue // running averages, which have a new name in each process
		}
		t := tensor.Must(tensor.New(ownTypes[v.DType()], v.Shape().Dimensions...))
		must(v.MustValue().ConstBytes(func(data []byte) { copy(t.Bytes(), data) }))
		values[v.Path()] = t
	}
	return values
}

// savedVariables is a model.Loader: GoMLX asks it for each variable before it makes a new one.
type savedVariables map[string]tensor.Tensor

func (s savedVariables) LoadVariable(_ *model.Store, path string) (*tensors.Tensor, bool) {
	if t, found := s[path]; found {
		return toGoMLX(t), true
	}
	return nil, false
}

func (s savedVariables) DeleteVariable(_ *model.Store, path string) error {
	delete(s, path)
	return nil
}

// must is for calls that fail only on a tensor that has been freed.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
