package suites_test

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

const fashionSamples = 60_000

// fashionFiles reads the training set of Fashion-MNIST, by Zalando Research.
func fashionFiles(tb testing.TB) (images, labels tensor.Tensor) {
	if testing.Short() {
		tb.Skip("needs Fashion-MNIST; run without -short")
	}
	folder := cmp.Or(os.Getenv("FASHION_MNIST"), "/usr/share/datasets/fashion-mnist")
	if _, err := os.Stat(folder); err != nil {
		tb.Skipf("install Debian's dataset-fashion-mnist, or set FASHION_MNIST to the files' folder: %v", err)
	}
	read := func(name string) tensor.Tensor {
		file, err := dataset.Open(tb.Context(), filepath.Join(folder, name))
		if err != nil {
			tb.Fatal(err)
		}
		tb.Cleanup(func() { file.Close() })
		return datasetMust(file.Tensor("data"))
	}
	return read("train-images-idx3-ubyte.gz"), read("train-labels-idx1-ubyte.gz")
}

// fashionEpoch is one epoch an operation, each in a new order.
var fashionEpoch = loaderEpoch{samples: fashionSamples, source: func(tb testing.TB, _ int) dataset.Dataset {
	return datasetOf(fashionFiles(tb))
}}

func BenchmarkFashionEpoch(b *testing.B) { benchmarks.Run(b, fashionEpoch, loaderCheck) }

func BenchmarkFashionWorkers(b *testing.B) {
	benchmarks.Run(b, fashionEpoch, loaderCheck, loaderSweep("workers", dataset.Workers, 0, 1, 2))
}

// TestFashionEpoch checks every value that the benchmark's loader delivers.
func TestFashionEpoch(t *testing.T) {
	images, labels := fashionFiles(t)
	if first := labels.Bytes()[:5]; images.String() != "uint8[60000 28 28]" || !slices.Equal(first, []byte{9, 0, 0, 3, 0}) {
		t.Fatalf("read %v with the first labels %v", images, first)
	}
	var want [256]float64
	for pixel := range want {
		want[pixel] = (float64(pixel)/255 - loaderMean) / loaderStd
	}
	loader := fashionEpoch.loader(datasetOf(images, labels))
	var order []int
	var sum, squares float64
	for batch, err := range loader.Batches(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		order = append(order, batch.Indices...)
		for i, index := range batch.Indices {
			if batch.Field("label").Bytes()[i] != labels.Bytes()[index] {
				t.Fatalf("sample %d has the wrong label", index)
			}
			pixels := images.Index(index).Bytes()
			for j, got := range tensor.MustValues[float32](batch.Field("image").Index(i)) {
				if !(math.Abs(float64(got)-want[pixels[j]]) < 1e-6) {
					t.Fatalf("sample %d, pixel %d: got %v, want %v", index, j, got, want[pixels[j]])
				}
				sum, squares = sum+float64(got), squares+float64(got*got)
			}
		}
	}
	if n := float64(images.Len()); math.Abs(sum/n) > 1e-3 || math.Abs(squares/n-1) > 1e-3 {
		t.Errorf("the mean is %v and the mean square %v, want 0 and 1", sum/n, squares/n)
	}
	for batch := range loader.Batches(t.Context()) {
		if slices.IsSorted(order) || slices.Equal(batch.Indices, order[:batch.Len()]) {
			t.Error("the epochs are not shuffled anew")
		}
		break
	}
	if slices.Sort(order); len(order) != fashionSamples || len(slices.Compact(order)) != fashionSamples {
		t.Error("the epoch did not visit each sample once")
	}
}
