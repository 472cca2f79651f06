package suites_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

const datasetSeed = 42

func datasetMust[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// datasetImages returns random 28 x 28 uint8 images with labels.
func datasetImages(n int) (images, labels tensor.Tensor) {
	images, labels = tensor.Must(tensor.New(tensor.Uint8, n, 28, 28)), tensor.Must(tensor.New(tensor.Uint8, n))
	datasetMust(rand.NewChaCha8([32]byte{datasetSeed}).Read(images.Bytes()))
	for i := range n {
		labels.Bytes()[i] = byte(i % 10)
	}
	return images, labels
}

func datasetOf(images, labels tensor.Tensor) dataset.Dataset {
	return datasetMust(dataset.FromTensors(dataset.Column{Name: "image", Tensor: images}, dataset.Column{Name: "label", Tensor: labels}))
}

// datasetWork is a workload whose operation gives a number that can be checked.
type datasetWork struct {
	setup         func(tb testing.TB, size int) datasetOperation
	bytesPerEntry int64
}

type datasetOperation struct {
	run  func(ctx context.Context) (float64, error)
	want func() float64 // worked out without the code under test
}

func (w datasetWork) Setup(tb testing.TB, size int) datasetOperation { return w.setup(tb, size) }
func (datasetWork) Run(op datasetOperation) (float64, error)         { return op.run(context.Background()) }
func (w datasetWork) BytesAccessed(size int) int64                   { return int64(size) * w.bytesPerEntry }
func (datasetWork) FLOPs(int) int64                                  { return 0 }

var datasetCheck = benchmarks.Check(func(op datasetOperation) float64 { return op.want() })
