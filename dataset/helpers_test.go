package dataset_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

// wantError checks the kind of an error and that it names each of the words.
func wantError(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got error %v, want one that is %q", err, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error %q does not say %q", err, word)
		}
	}
}

// ramp returns a tensor whose element i is i modulo 101, exact in most types.
func ramp(dtype tensor.DType, shape ...int) tensor.Tensor {
	t := must(tensor.New(tensor.Int32, shape...))
	for i := range t.Len() {
		tensor.MustValues[int32](t)[i] = int32(i % 101)
	}
	return must(t.To(dtype))
}

// numbered returns n samples with a uint8 "x" and their own index as "id".
func numbered(n int, shape ...int) dataset.Dataset {
	ids := make([]int64, n)
	for i := range ids {
		ids[i] = int64(i)
	}
	return must(dataset.FromTensors(
		dataset.Column{Name: "x", Tensor: ramp(tensor.Uint8, append([]int{n}, shape...)...)},
		dataset.Column{Name: "id", Tensor: tensor.Vector(ids)},
	))
}

// hooked is a user's own source: it runs before ahead of each Read.
type hooked struct {
	dataset.Dataset
	before func(ctx context.Context, index int) error
}

func (h hooked) Read(ctx context.Context, index int, dst []tensor.Tensor) error {
	if h.before != nil {
		if err := h.before(ctx, index); err != nil {
			return err
		}
	}
	return h.Dataset.Read(ctx, index, dst)
}

// collect returns copies of the batches of one loop.
func collect(t testing.TB, loader *dataset.Loader) []dataset.Batch {
	t.Helper()
	var batches []dataset.Batch
	for batch, err := range loader.Batches(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		batches = append(batches, batch.Clone())
	}
	return batches
}

// order returns the indices of one epoch.
func order(t testing.TB, ds dataset.Dataset, opts ...dataset.Option) []int {
	t.Helper()
	var indices []int
	for _, batch := range collect(t, must(dataset.NewLoader(ds, append(opts, dataset.BatchSize(7))...))) {
		indices = append(indices, batch.Indices...)
	}
	return indices
}

func floats(t tensor.Tensor) []float64 { return tensor.MustValues[float64](must(t.To(tensor.Float64))) }

func fieldValues(batches []dataset.Batch, name string) []float64 {
	var values []float64
	for _, batch := range batches {
		values = append(values, floats(batch.Field(name))...)
	}
	return values
}
