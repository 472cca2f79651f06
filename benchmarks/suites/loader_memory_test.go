package suites_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/profiler"
)

const (
	loadingSamplesPerSize = 50
	loadingBatchSize      = 32
	loadingMaxBatches     = 20
	loadingPrefetch       = 2
	loadingSampleBytes    = 64*64*4 + 8 // with its label
	// loadingLimit is the most that a loader may hold, over its theoretical bytes.
	loadingLimit = 1.1
)

var loadingSizes = []int{1, 4, 16}

// loadingMemory makes a loader over size x 50 samples of 64 x 64 float32, and
// takes up to 20 shuffled batches of 32.
type loadingMemory struct {
	keepsBatches bool // the fault that this benchmark is there to catch
}

func (loadingMemory) Setup(_ testing.TB, size int) dataset.Dataset {
	return datasetMust(dataset.Synthetic(datasetSeed, size*loadingSamplesPerSize, 64, 64))
}

func (w loadingMemory) Run(ds dataset.Dataset) (int, error) { return w.load(context.Background(), ds) }

func (w loadingMemory) load(ctx context.Context, ds dataset.Dataset) (batches int, err error) {
	loader, err := dataset.NewLoader(ds, dataset.BatchSize(loadingBatchSize), dataset.Order(dataset.Shuffled()),
		dataset.Seed(datasetSeed), dataset.Workers(1), dataset.Prefetch(loadingPrefetch))
	if err != nil {
		return 0, err
	}
	var kept []dataset.Batch
	for batch, err := range loader.Batches(ctx) {
		if err != nil {
			return 0, err
		}
		if w.keepsBatches {
			kept = append(kept, batch.Clone())
		}
		profiler.Probe(ctx)
		if batches++; batches == loadingMaxBatches {
			break
		}
	}
	runtime.KeepAlive(kept)
	return batches, nil
}

func (loadingMemory) batches(size int) int {
	return min((size*loadingSamplesPerSize+loadingBatchSize-1)/loadingBatchSize, loadingMaxBatches)
}

func (loadingMemory) BytesAccessed(size int) int64 {
	return 2 * loadingSampleBytes * int64(min(size*loadingSamplesPerSize, loadingMaxBatches*loadingBatchSize))
}

func (loadingMemory) FLOPs(int) int64 { return 0 }

// TheoreticalBytes is the batch in hand and those prefetched, with their indices.
func (w loadingMemory) TheoreticalBytes(size int) int64 {
	return int64(min(1+loadingPrefetch, w.batches(size))) * loadingBatchSize * (loadingSampleBytes + 8)
}

// profile gives the figures of one run by their units. All bytes are live heap.
func (w loadingMemory) profile(tb testing.TB, size int) map[string]float64 {
	ds, batches := w.Setup(tb, size), 0
	m, err := profiler.Measure(tb.Context(), func(ctx context.Context) (err error) {
		batches, err = w.load(ctx, ds)
		return err
	}, profiler.ProbesOnly())
	if runtime.KeepAlive(ds); err != nil {
		tb.Fatal(err)
	}
	return map[string]float64{
		"initial-heap-bytes": float64(m.Initial),
		"peak-heap-bytes":    float64(m.Peak),
		"final-heap-bytes":   float64(m.Final),
		"growth-bytes":       float64(m.Growth()),
		"batches":            float64(batches),
		"peak-bytes/batch":   float64(m.PeakGrowth()) / float64(batches),
		"peak/theoretical":   float64(m.PeakGrowth()) / float64(w.TheoreticalBytes(size)),
	}
}

// loadingMemoryAt fixes the size, so that the benchmark has no sub-benchmarks
// and can add its own metrics after Run.
type loadingMemoryAt struct {
	loadingMemory
	size int
}

func (w loadingMemoryAt) Setup(tb testing.TB, _ int) dataset.Dataset {
	return w.loadingMemory.Setup(tb, w.size)
}
func (w loadingMemoryAt) BytesAccessed(int) int64    { return w.loadingMemory.BytesAccessed(w.size) }
func (w loadingMemoryAt) TheoreticalBytes(int) int64 { return w.loadingMemory.TheoreticalBytes(w.size) }

func BenchmarkDataLoadingMemory(b *testing.B) {
	for _, size := range loadingSizes {
		b.Run(fmt.Sprintf("size=%d", size), func(b *testing.B) {
			benchmarks.Run(b, loadingMemoryAt{size: size}, benchmarks.Memory())
			for unit, value := range (loadingMemory{}).profile(b, size) {
				b.ReportMetric(value, unit)
			}
		})
	}
}

func TestDataLoadingMemory(t *testing.T) {
	benchmarks.Test(t, loadingMemory{}, benchmarks.Sizes(loadingSizes...))
	for size, batches := range map[int]float64{1: 2, 4: 7, 40: 20} {
		got := loadingMemory{}.profile(t, size)
		if ratio := got["peak/theoretical"]; ratio < 0.9 || ratio > loadingLimit || got["batches"] != batches || got["growth-bytes"] > 64<<10 {
			t.Errorf("size %d: %v", size, got)
		}
	}
}

func TestDataLoadingMemoryCatchesALoaderThatKeepsItsBatches(t *testing.T) {
	// Three buffers and twenty copies, over three buffers.
	if got := (loadingMemory{keepsBatches: true}).profile(t, 16); got["peak/theoretical"] < 7 {
		t.Errorf("want a peak of about 7.7 times the theoretical, far above %v; got %v", loadingLimit, got)
	}
}
