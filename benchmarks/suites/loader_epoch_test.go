package suites_test

import (
	"cmp"
	"context"
	"slices"
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

// The statistics of Fashion-MNIST's pixels, scaled to [0, 1].
const loaderMean, loaderStd = 0.2860, 0.3530

var loaderNormalize = []dataset.Transform{dataset.Scale(1.0 / 255), dataset.Normalize(loaderMean, loaderStd)}

// loaderEpoch is one epoch over size images. Unless a field says otherwise it
// is shuffled, in batches of 64, and normalised to float32.
type loaderEpoch struct {
	source     func(tb testing.TB, size int) dataset.Dataset
	samples    int // in place of size
	world      int // ranks that share the epoch, of which this is the first
	transforms []dataset.Transform
	options    []dataset.Option
}

type loaderInput struct {
	loader  *dataset.Loader
	samples int
}

func (w loaderEpoch) loader(ds dataset.Dataset) *dataset.Loader {
	if w.transforms == nil {
		w.transforms = loaderNormalize
	}
	usual := []dataset.Option{dataset.BatchSize(64), dataset.Seed(datasetSeed), dataset.Order(dataset.Shuffled()), dataset.Apply("image", w.transforms...)}
	return datasetMust(dataset.NewLoader(ds, append(usual, w.options...)...))
}

func (w loaderEpoch) count(size int) int { return cmp.Or(w.samples, size) / max(w.world, 1) }

func (w loaderEpoch) Setup(tb testing.TB, size int) loaderInput {
	if w.source == nil {
		return loaderInput{w.loader(datasetOf(datasetImages(size))), w.count(size)}
	}
	return loaderInput{w.loader(w.source(tb, size)), w.count(size)}
}

func (loaderEpoch) Run(in loaderInput) (samples int, err error) {
	for batch, err := range in.loader.Batches(context.Background()) {
		if err != nil {
			return 0, err
		}
		samples += batch.Tensors[0].Dim(0)
	}
	return samples, nil
}

// BytesAccessed counts a byte read and a float32 written for each pixel. The
// figure would be wrong for other transforms.
func (w loaderEpoch) BytesAccessed(size int) int64 {
	if w.transforms != nil {
		return 0
	}
	return int64(w.count(size)) * (28*28*5 + 2)
}

func (w loaderEpoch) FLOPs(size int) int64 {
	if w.transforms != nil {
		return 0
	}
	return int64(w.count(size)) * 28 * 28 * 2
}

var loaderCheck = benchmarks.Check(func(in loaderInput) int { return in.samples })

const loaderSamples = 8192

// loaderSweep varies one option of the loader.
func loaderSweep[V any](key string, option func(V) dataset.Option, values ...V) benchmarks.Option {
	return benchmarks.Variants(key, func(w loaderEpoch, value V) loaderEpoch {
		w.options = append(slices.Clone(w.options), option(value))
		return w
	}, values...)
}

func loaderOptions(sweeps ...benchmarks.Option) []benchmarks.Option {
	return append(sweeps, benchmarks.Sizes(loaderSamples), loaderCheck)
}

// loaderOwnSource hides the tensors, so that each sample goes through Read.
type loaderOwnSource struct{ dataset.Dataset }

var (
	loaderThroughput = []benchmarks.Option{benchmarks.Sizes(1024, 8192, 32768), loaderCheck}
	loaderBatchSize  = loaderOptions(loaderSweep("batch", dataset.BatchSize, 1, 16, 256, 4096))
	loaderPrefetch   = loaderOptions(loaderSweep("prefetch", dataset.Prefetch, 1, 4, 16))
	loaderWorkers    = loaderOptions(
		benchmarks.Variants("source", func(w loaderEpoch, source string) loaderEpoch {
			if source == "own" {
				w.source = func(_ testing.TB, size int) dataset.Dataset { return loaderOwnSource{datasetOf(datasetImages(size))} }
			}
			return w
		}, "tensors", "own"),
		loaderSweep("workers", dataset.Workers, 0, 1, 2, 4))

	loaderSamplers = loaderOptions(loaderSweep("sampler", func(name string) dataset.Option {
		return dataset.Order(map[string]dataset.Sampler{
			"sequential": dataset.Sequential(),
			"shuffled":   dataset.Shuffled(),
			"weighted":   dataset.Weighted(slices.Repeat([]float64{1, 9}, loaderSamples/2), loaderSamples),
		}[name])
	}, "sequential", "shuffled", "weighted"))

	loaderTransforms = loaderOptions(benchmarks.Variants("transform", func(w loaderEpoch, name string) loaderEpoch {
		flip, crop := dataset.RandomFlip(-1, 0.5), dataset.RandomCrop(2, 28, 28)
		w.transforms = map[string][]dataset.Transform{
			"none":    {},
			"convert": {dataset.Convert(tensor.Float32)},
			"flip":    {flip},
			"crop":    {crop},
			"noise":   {dataset.Convert(tensor.Float32), dataset.GaussianNoise(0.1)},
			"augment": append([]dataset.Transform{crop, flip}, loaderNormalize...),
		}[name]
		return w
	}, "none", "convert", "flip", "crop", "noise", "augment"))

	loaderConcat = loaderOptions(benchmarks.Variants("parts", func(w loaderEpoch, n int) loaderEpoch {
		w.source = func(_ testing.TB, size int) dataset.Dataset {
			images, labels := datasetImages(size)
			var parts []dataset.Dataset
			for from := 0; from < size; from += size / n {
				parts = append(parts, datasetOf(images.Slice(from, from+size/n), labels.Slice(from, from+size/n)))
			}
			return datasetMust(dataset.Concat(parts...))
		}
		return w
	}, 2, 64))

	loaderShards = loaderOptions(benchmarks.Variants("world", func(w loaderEpoch, world int) loaderEpoch {
		w.world, w.options = world, []dataset.Option{dataset.Order(dataset.Sharded(dataset.Shuffled(), 0, world, dataset.PadRemainder))}
		return w
	}, 2, 8))
)

func BenchmarkLoaderThroughput(b *testing.B) { benchmarks.Run(b, loaderEpoch{}, loaderThroughput...) }
func TestLoaderThroughput(t *testing.T)      { benchmarks.Test(t, loaderEpoch{}, loaderThroughput...) }

func BenchmarkLoaderBatchSize(b *testing.B) { benchmarks.Run(b, loaderEpoch{}, loaderBatchSize...) }
func TestLoaderBatchSize(t *testing.T)      { benchmarks.Test(t, loaderEpoch{}, loaderBatchSize...) }

func BenchmarkLoaderPrefetch(b *testing.B) { benchmarks.Run(b, loaderEpoch{}, loaderPrefetch...) }
func TestLoaderPrefetch(t *testing.T)      { benchmarks.Test(t, loaderEpoch{}, loaderPrefetch...) }

func BenchmarkLoaderWorkers(b *testing.B) { benchmarks.Run(b, loaderEpoch{}, loaderWorkers...) }
func TestLoaderWorkers(t *testing.T)      { benchmarks.Test(t, loaderEpoch{}, loaderWorkers...) }

func BenchmarkLoaderSamplers(b *testing.B) { benchmarks.Run(b, loaderEpoch{}, loaderSamplers...) }
func TestLoaderSamplers(t *testing.T)      { benchmarks.Test(t, loaderEpoch{}, loaderSamplers...) }

func BenchmarkLoaderTransforms(b *testing.B) { benchmarks.Run(b, loaderEpoch{}, loaderTransforms...) }
func TestLoaderTransforms(t *testing.T)      { benchmarks.Test(t, loaderEpoch{}, loaderTransforms...) }

func BenchmarkLoaderConcat(b *testing.B) { benchmarks.Run(b, loaderEpoch{}, loaderConcat...) }
func TestLoaderConcat(t *testing.T)      { benchmarks.Test(t, loaderEpoch{}, loaderConcat...) }

func BenchmarkLoaderShards(b *testing.B) { benchmarks.Run(b, loaderEpoch{}, loaderShards...) }
func TestLoaderShards(t *testing.T)      { benchmarks.Test(t, loaderEpoch{}, loaderShards...) }
