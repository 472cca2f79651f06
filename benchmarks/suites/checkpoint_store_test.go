package suites_test

import (
	"context"
	"maps"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/tensor"
)

type checkpointTensors = map[string]tensor.Tensor

// checkpointModel returns float32 layers of size bytes in all.
func checkpointModel(seed, size, layers int) checkpointTensors {
	model := checkpointTensors{}
	for layer := range layers {
		model[gradientName(layer)] = tensor.Vector(gradientValues(seed*layers+layer, size/4/layers))
	}
	return model
}

type checkpointInput struct {
	store  *checkpointer.Store
	models []checkpointTensors // models[i] is checkpoint i
	buffer checkpointTensors
}

// checkpointWork is one operation on a store that holds checkpoints of size bytes.
type checkpointWork[Out any] struct {
	layers, saved    int
	compress, memory bool
	run              func(context.Context, checkpointInput) (Out, error)
}

func (w checkpointWork[Out]) Setup(tb testing.TB, size int) checkpointInput {
	opts := checkpointer.StoreOptions{Keep: w.saved, Compress: w.compress}
	store, err := checkpointer.InMemory(opts)
	if !w.memory {
		store, err = checkpointer.Open(tb.TempDir(), opts)
	}
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := store.Close(); err != nil {
			tb.Error(err)
		}
	})
	in := checkpointInput{store: store, buffer: checkpointTensors{}}
	for seed := range w.saved {
		in.models = append(in.models, checkpointModel(seed, size, w.layers))
		if _, err := store.Save(context.Background(), in.models[seed]); err != nil {
			tb.Fatal(err)
		}
	}
	for name, t := range in.models[0] {
		in.buffer[name] = tensor.Must(tensor.New(t.DType(), t.Shape()...))
	}
	return in
}

func (w checkpointWork[Out]) Run(in checkpointInput) (Out, error) {
	return w.run(context.Background(), in)
}

func (w checkpointWork[Out]) BytesAccessed(size int) int64 { return int64(size) * int64(w.saved) }
func (checkpointWork[Out]) FLOPs(int) int64                { return 0 }

func checkpointLayers[Out any](counts ...int) benchmarks.Option {
	return benchmarks.Variants("layers", func(w checkpointWork[Out], n int) checkpointWork[Out] { w.layers = n; return w }, counts...)
}

// checkpointSaveModel also deletes the checkpoint before, as a long run does.
func checkpointSaveModel(ctx context.Context, in checkpointInput) (checksum string, err error) {
	info, err := in.store.Save(ctx, in.models[0])
	return info.Checksum, err
}

func checkpointGet(ctx context.Context, in checkpointInput) (checkpointTensors, error) {
	c, err := in.store.Get(ctx, 0)
	if err != nil {
		return nil, err
	}
	return c.Tensors, nil
}

func checkpointFill(ctx context.Context, in checkpointInput) (checkpointTensors, error) {
	_, err := in.store.LoadInto(ctx, 0, in.buffer)
	return in.buffer, err
}

func checkpointDistance(ctx context.Context, in checkpointInput) (float64, error) {
	diff, err := in.store.Diff(ctx, 0, 1)
	return diff.Distance, err
}

var (
	checkpointSizes = benchmarks.Sizes(64<<10, 2<<20)

	checkpointSaveCheck = benchmarks.Check(func(in checkpointInput) string {
		c, err := in.store.Latest(context.Background())
		if err != nil || !maps.EqualFunc(c.Tensors, in.models[0], tensor.Tensor.Equal) {
			return "the model does not load as it was saved"
		}
		return c.Checksum
	})
	checkpointLoadCheck = benchmarks.Check(func(in checkpointInput) checkpointTensors { return in.models[0] }, cmp.Comparer(tensor.Tensor.Equal))
	checkpointDiffCheck = benchmarks.Check(func(in checkpointInput) float64 {
		squares := 0.0
		for name, t := range in.models[0] {
			other := tensor.MustValues[float32](in.models[1][name])
			for i, v := range tensor.MustValues[float32](t) {
				d := float64(v) - float64(other[i])
				squares += d * d
			}
		}
		return math.Sqrt(squares)
	}, cmpopts.EquateApprox(1e-9, 0))

	checkpointSave        = checkpointWork[string]{layers: 16, saved: 1, run: checkpointSaveModel}
	checkpointSaveOptions = []benchmarks.Option{checkpointSizes, checkpointSaveCheck, benchmarks.Memory()}

	checkpointLoad        = checkpointWork[checkpointTensors]{saved: 1, run: checkpointGet}
	checkpointLoadInto    = checkpointWork[checkpointTensors]{saved: 1, run: checkpointFill}
	checkpointLoadOptions = []benchmarks.Option{checkpointSizes, checkpointLayers[checkpointTensors](1, 64), checkpointLoadCheck, benchmarks.Memory()}

	checkpointDiff        = checkpointWork[float64]{layers: 16, saved: 2, memory: true, run: checkpointDistance}
	checkpointDiffOptions = []benchmarks.Option{checkpointSizes, checkpointDiffCheck, benchmarks.Memory()}

	// These two use a memory store, so that the disk does not hide the codec.
	checkpointCompress          = checkpointWork[string]{layers: 4, saved: 1, compress: true, memory: true, run: checkpointSaveModel}
	checkpointCompressOptions   = []benchmarks.Option{checkpointSizes, checkpointSaveCheck, benchmarks.Memory()}
	checkpointDecompress        = checkpointWork[checkpointTensors]{layers: 4, saved: 1, compress: true, memory: true, run: checkpointFill}
	checkpointDecompressOptions = []benchmarks.Option{checkpointSizes, checkpointLoadCheck, benchmarks.Memory()}
)

func BenchmarkCheckpointSave(b *testing.B) {
	benchmarks.Run(b, checkpointSave, checkpointSaveOptions...)
}
func TestCheckpointSave(t *testing.T) { benchmarks.Test(t, checkpointSave, checkpointSaveOptions...) }

func BenchmarkCheckpointLoad(b *testing.B) {
	benchmarks.Run(b, checkpointLoad, checkpointLoadOptions...)
}
func TestCheckpointLoad(t *testing.T) { benchmarks.Test(t, checkpointLoad, checkpointLoadOptions...) }

func BenchmarkCheckpointLoadInto(b *testing.B) {
	benchmarks.Run(b, checkpointLoadInto, checkpointLoadOptions...)
}

func TestCheckpointLoadInto(t *testing.T) {
	benchmarks.Test(t, checkpointLoadInto, checkpointLoadOptions...)
}

func BenchmarkCheckpointDiff(b *testing.B) {
	benchmarks.Run(b, checkpointDiff, checkpointDiffOptions...)
}
func TestCheckpointDiff(t *testing.T) { benchmarks.Test(t, checkpointDiff, checkpointDiffOptions...) }

func BenchmarkCheckpointCompress(b *testing.B) {
	benchmarks.Run(b, checkpointCompress, checkpointCompressOptions...)
}

func TestCheckpointCompress(t *testing.T) {
	benchmarks.Test(t, checkpointCompress, checkpointCompressOptions...)
}

func BenchmarkCheckpointDecompress(b *testing.B) {
	benchmarks.Run(b, checkpointDecompress, checkpointDecompressOptions...)
}

func TestCheckpointDecompress(t *testing.T) {
	benchmarks.Test(t, checkpointDecompress, checkpointDecompressOptions...)
}
