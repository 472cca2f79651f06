package suites_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/tensor"
)

func gradientName(layer int) string { return fmt.Sprintf("layer%04d", layer) }

// gradientValues are normal, like real weights: they compress only a little.
func gradientValues(seed, n int) []float32 {
	rng := rand.New(rand.NewPCG(uint64(seed), 0))
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(rng.NormFloat64() * 0.02)
	}
	return values
}

// gradientWindow adds micro-batches of size values in all, then ends the window.
type gradientWindow struct {
	layers, batches int
	config          checkpointer.AccumulatorOptions
	stored          bool // Flush to a memory store, in place of Reduce
}

type gradientInput struct {
	accumulator *checkpointer.Accumulator[float32]
	names       []string
	batches     [][][]float32 // by micro-batch, then by layer
	config      checkpointer.AccumulatorOptions
}

func (w gradientWindow) Setup(tb testing.TB, size int) gradientInput {
	in := gradientInput{config: w.config}
	for layer := range w.layers {
		in.names = append(in.names, gradientName(layer))
	}
	for batch := range w.batches {
		in.batches = append(in.batches, slices.Collect(slices.Chunk(gradientValues(batch, size), size/w.layers)))
	}
	var storeErr, err error
	w.config.Store, storeErr = checkpointer.InMemory(checkpointer.StoreOptions{Keep: 1})
	in.accumulator, err = checkpointer.NewAccumulator[float32](w.config)
	if err == nil {
		_, err = w.Run(in) // a training run allocates its buffers once
	}
	if err := errors.Join(storeErr, err); err != nil {
		tb.Fatal(err)
	}
	return in
}

func (in gradientInput) weight(batch int) float64 {
	if in.config.Mode == checkpointer.WeightedMean {
		return float64(batch + 1)
	}
	return 1
}

func (w gradientWindow) Run(in gradientInput) ([][]float32, error) {
	for batch, layers := range in.batches {
		for i, grad := range layers {
			var err error
			if w.config.Mode == checkpointer.WeightedMean {
				err = in.accumulator.AddWeighted(in.names[i], grad, in.weight(batch))
			} else {
				err = in.accumulator.Add(in.names[i], grad)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	out := make([][]float32, len(in.names))
	if !w.stored {
		result, err := in.accumulator.Reduce()
		for i, layer := range result.Layers {
			out[i] = layer.Values
		}
		return out, err
	}
	c, err := in.accumulator.Flush(context.Background())
	if err != nil {
		return nil, err
	}
	for i, name := range in.names {
		out[i] = tensor.MustValues[float32](c.Tensors[name])
	}
	return out, nil
}

// Each gradient is read once and the result written once, at the least.
func (w gradientWindow) BytesAccessed(size int) int64 { return 4 * int64(size) * int64(w.batches+1) }
func (w gradientWindow) FLOPs(size int) int64         { return int64(size) * int64(w.batches) }

// TheoreticalBytes is one copy of the result.
func (gradientWindow) TheoreticalBytes(size int) int64 { return 4 * int64(size) }

// gradientReference is the same arithmetic, plainly, in float64.
func gradientReference(in gradientInput) [][]float32 {
	weights, squares := 0.0, 0.0
	for batch := range in.batches {
		weights += in.weight(batch)
	}
	if in.config.Mode == checkpointer.Sum {
		weights = 1
	}
	out := make([][]float32, len(in.names))
	for layer := range out {
		out[layer] = make([]float32, len(in.batches[0][layer]))
		for i := range out[layer] {
			sum := 0.0
			for batch, layers := range in.batches {
				sum += in.weight(batch) * float64(layers[layer][i]) / weights
			}
			out[layer][i], squares = float32(sum), squares+sum*sum
		}
	}
	if scale := in.config.ClipNorm / math.Sqrt(squares); 0 < scale && scale < 1 {
		for _, values := range out {
			for i := range values {
				values[i] *= float32(scale)
			}
		}
	}
	return out
}

var gradientCheck = benchmarks.Check(gradientReference, cmp.Comparer(func(a, b []float32) bool {
	var errs, squares float64
	for i := range min(len(a), len(b)) {
		errs += float64((a[i] - b[i]) * (a[i] - b[i]))
		squares += float64(a[i]*a[i] + b[i]*b[i])
	}
	return len(a) == len(b) && errs <= 1e-12*squares
}))

func gradientLayers(counts ...int) benchmarks.Option {
	return benchmarks.Variants("layers", func(w gradientWindow, n int) gradientWindow { w.layers = n; return w }, counts...)
}

var (
	// Summing needs no final pass, so this is the cost of adding alone.
	gradientAccumulate        = gradientWindow{batches: 4}
	gradientAccumulateOptions = []benchmarks.Option{benchmarks.Sizes(1<<14, 1<<20), gradientLayers(1, 64), gradientCheck, benchmarks.Memory()}

	gradientClip        = gradientWindow{batches: 1, config: checkpointer.AccumulatorOptions{ClipNorm: 1}}
	gradientClipOptions = gradientAccumulateOptions

	gradientFlush        = gradientWindow{layers: 16, batches: 2, stored: true}
	gradientFlushOptions = []benchmarks.Option{
		benchmarks.Sizes(1<<14, 1<<18),
		benchmarks.Variants("mode", func(w gradientWindow, mode checkpointer.Mode) gradientWindow { w.config.Mode = mode; return w },
			checkpointer.Sum, checkpointer.Mean, checkpointer.WeightedMean),
		gradientCheck,
		benchmarks.Memory(),
	}

	gradientStep = gradientWindow{layers: 64, batches: 4, config: checkpointer.AccumulatorOptions{Mode: checkpointer.Mean, ClipNorm: 1}}
)

func BenchmarkGradientAccumulate(b *testing.B) {
	benchmarks.Run(b, gradientAccumulate, gradientAccumulateOptions...)
}

func TestGradientAccumulate(t *testing.T) {
	benchmarks.Test(t, gradientAccumulate, gradientAccumulateOptions...)
}

func BenchmarkGradientClip(b *testing.B) { benchmarks.Run(b, gradientClip, gradientClipOptions...) }
func TestGradientClip(t *testing.T)      { benchmarks.Test(t, gradientClip, gradientClipOptions...) }

func BenchmarkGradientFlush(b *testing.B) { benchmarks.Run(b, gradientFlush, gradientFlushOptions...) }
func TestGradientFlush(t *testing.T)      { benchmarks.Test(t, gradientFlush, gradientFlushOptions...) }

// BenchmarkGradientStep is the work that peer_checkpointer.py gives PyTorch.
func BenchmarkGradientStep(b *testing.B) {
	if testing.Short() {
		b.Skip("needs 320 MiB of gradients")
	}
	benchmarks.Run(b, gradientStep, benchmarks.Sizes(64*262_144), gradientCheck, benchmarks.Memory())
}

func TestGradientStep(t *testing.T) {
	benchmarks.Test(t, gradientStep, benchmarks.Sizes(64*4096), gradientCheck)
}
