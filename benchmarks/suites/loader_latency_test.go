package suites_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

// loaderFirstBatch makes a loader over size samples, takes one shuffled batch
// and leaves. The time should not depend on size.
var loaderFirstBatch = datasetWork{setup: func(_ testing.TB, size int) datasetOperation {
	ds := datasetOf(datasetImages(size))
	return datasetOperation{
		run: func(ctx context.Context) (float64, error) {
			for batch, err := range (loaderEpoch{}).loader(ds).Batches(ctx) {
				return float64(batch.Len()), err
			}
			return 0, nil
		},
		want: func() float64 { return 64 },
	}
}}

func BenchmarkLoaderFirstBatch(b *testing.B) {
	benchmarks.Run(b, loaderFirstBatch, datasetSizes, datasetCheck)
}
func TestLoaderFirstBatch(t *testing.T) {
	benchmarks.Test(t, loaderFirstBatch, datasetSizes, datasetCheck)
}

// loaderStall is an epoch whose consumer reads every value, as a training step
// does. It records how long the consumer waits for each batch.
type loaderStall struct {
	loaderEpoch
	stalls *[]time.Duration
	sum    *float32
}

func newLoaderStall(workers int) loaderStall {
	return loaderStall{loaderEpoch{options: []dataset.Option{dataset.Workers(workers)}}, new(make([]time.Duration, 0, 1<<16)), new(float32)}
}

func (w loaderStall) Run(in loaderInput) (samples int, err error) {
	asked := time.Now()
	for batch, err := range in.loader.Batches(context.Background()) {
		if err != nil {
			return 0, err
		}
		*w.stalls = append(*w.stalls, time.Since(asked))
		var sum float32
		for _, v := range tensor.MustValues[float32](batch.Tensors[0]) {
			sum += v
		}
		*w.sum, samples, asked = sum, samples+batch.Len(), time.Now()
	}
	return samples, nil
}

// Setup ignores the size: without sub-benchmarks, metrics can be added after Run.
func (w loaderStall) Setup(tb testing.TB, _ int) loaderInput {
	return w.loaderEpoch.Setup(tb, loaderSamples)
}

func (loaderStall) BytesAccessed(int) int64 { return 0 }
func (loaderStall) FLOPs(int) int64         { return 0 }

func BenchmarkLoaderStall(b *testing.B) {
	for workers, name := range []string{"workers=0", "workers=1"} {
		b.Run(name, func(b *testing.B) {
			w := newLoaderStall(workers)
			benchmarks.Run(b, w, loaderCheck)
			if stalls := slices.Sorted(slices.Values(*w.stalls)); len(stalls) > 0 {
				b.ReportMetric(float64(stalls[len(stalls)/2]), "p50-stall-ns")
				b.ReportMetric(float64(stalls[len(stalls)*99/100]), "p99-stall-ns")
			}
		})
	}
}

func TestLoaderStall(t *testing.T) {
	w := newLoaderStall(1)
	if benchmarks.Test(t, w, loaderCheck); len(*w.stalls) != 2*loaderSamples/64 { // Check takes two epochs
		t.Errorf("%d stalls recorded for %d batches", len(*w.stalls), 2*loaderSamples/64)
	}
}
