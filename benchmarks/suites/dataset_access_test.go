package suites_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

var datasetSizes = benchmarks.Sizes(1_000, 10_000)

// datasetCreate makes size synthetic samples of 256 float32.
var datasetCreate = datasetWork{bytesPerEntry: 256 * 4, setup: func(_ testing.TB, size int) datasetOperation {
	return datasetOperation{
		run: func(context.Context) (float64, error) {
			ds, err := dataset.Synthetic(datasetSeed, size, 256)
			if err != nil {
				return 0, err
			}
			return float64(ds.Len()), nil
		},
		want: func() float64 { return float64(size) },
	}
}}

func BenchmarkDatasetCreate(b *testing.B) {
	benchmarks.Run(b, datasetCreate, datasetSizes, datasetCheck)
}
func TestDatasetCreate(t *testing.T) { benchmarks.Test(t, datasetCreate, datasetSizes, datasetCheck) }

// datasetSplit splits size samples three ways.
var datasetSplit = datasetWork{setup: func(_ testing.TB, size int) datasetOperation {
	ds := datasetMust(dataset.Synthetic(datasetSeed, size))
	return datasetOperation{
		run: func(context.Context) (float64, error) {
			parts, err := dataset.Split(ds, datasetSeed, 0.8, 0.1, 0.1)
			if err != nil {
				return 0, err
			}
			return float64(parts[0].Len()), nil
		},
		want: func() float64 { return float64(size * 8 / 10) },
	}
}}

func BenchmarkDatasetSplit(b *testing.B) { benchmarks.Run(b, datasetSplit, datasetSizes, datasetCheck) }
func TestDatasetSplit(t *testing.T)      { benchmarks.Test(t, datasetSplit, datasetSizes, datasetCheck) }

// datasetAccess reads each of size images once, and sums their first pixels.
func datasetAccess(_ datasetWork, order string) datasetWork {
	return datasetWork{bytesPerEntry: 2 * (28*28 + 1), setup: func(_ testing.TB, size int) datasetOperation {
		images, labels := datasetImages(size)
		ds, sample := datasetOf(images, labels), []tensor.Tensor{images.Index(0).Clone(), labels.Index(0).Clone()}
		indices := rand.New(rand.NewPCG(datasetSeed, 0)).Perm(size)
		if order == "sequential" {
			for i := range indices {
				indices[i] = i
			}
		}
		return datasetOperation{
			run: func(ctx context.Context) (sum float64, err error) {
				for _, index := range indices {
					if err := ds.Read(ctx, index, sample); err != nil {
						return 0, err
					}
					sum += float64(sample[0].Bytes()[0])
				}
				return sum, nil
			},
			want: func() (sum float64) {
				for i := range size {
					sum += float64(images.Bytes()[i*28*28])
				}
				return sum
			},
		}
	}}
}

var datasetAccessOptions = []benchmarks.Option{datasetSizes, datasetCheck, benchmarks.Variants("order", datasetAccess, "sequential", "random")}

func BenchmarkDatasetAccess(b *testing.B) { benchmarks.Run(b, datasetWork{}, datasetAccessOptions...) }
func TestDatasetAccess(t *testing.T)      { benchmarks.Test(t, datasetWork{}, datasetAccessOptions...) }
