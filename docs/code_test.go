// Each Go block of the manual is a part of this file, so it compiles and runs.
package docs_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/dataset/images"
	"github.com/tensorbench/tensorbench/dataset/parquet"
	"github.com/tensorbench/tensorbench/internal/data/safetensors"
	"github.com/tensorbench/tensorbench/profiler"
	"github.com/tensorbench/tensorbench/tensor"
)

func sumOfSquares(x []float64) (sum float64) {
	for _, v := range x {
		sum += v * v
	}
	return sum
}

func BenchmarkDot(b *testing.B) {
	dot := benchmarks.Func(
		func(_ testing.TB, at benchmarks.Point) []float64 { return benchmarks.Random[float64](1, at.Int("n")) },
		func(x []float64) float64 { return floats.Dot(x, x) },
	).Counting(func(at benchmarks.Point) (bytes, flops int64) { return 8 * int64(at.Int("n")), 2 * int64(at.Int("n")) })
	benchmarks.Run(b, dot, benchmarks.Axis("n", 1<<10, 1<<20), benchmarks.Check(sumOfSquares, benchmarks.Close(1e-9, 0)))
}

func handleOneRequest() error {
	runtime.KeepAlive(slices.Repeat([]byte{1}, 1<<20))
	return nil
}

func TestHandler(t *testing.T) {
	profiler.Check(t, handleOneRequest, profiler.PeakLimit(4<<20))
}

func succeed(t *testing.T, example func() error) {
	t.Helper()
	if err := example(); err != nil {
		t.Fatal(err)
	}
}

func TestMeasuring(t *testing.T) {
	ctx, trained := t.Context(), 0
	train := func(context.Context) error { trained++; return nil }
	succeed(t, func() error {
		m, err := profiler.Measure(ctx, func(ctx context.Context) error { return train(ctx) })
		if err != nil {
			return err
		}
		fmt.Println(m) // live heap, allocation, collections, goroutines, files, peak RSS
		return nil
	})
	if trained != 1 {
		t.Errorf("it trained %d times", trained)
	}
}

func TestLoading(t *testing.T) {
	t.Chdir(t.TempDir())
	out, err := os.Create("train.safetensors")
	arrays := map[string]tensor.Tensor{"image": tensor.Must(tensor.New(tensor.Uint8, 100, 28, 28)), "label": tensor.Must(tensor.New(tensor.Int64, 100))}
	if err := errors.Join(err, safetensors.Write(out, arrays, nil), out.Close()); err != nil {
		t.Fatal(err)
	}
	ctx, samples := t.Context(), 0
	train := func(images []float32, labels tensor.Tensor) {
		if samples += labels.Len(); len(images) != 28*28*labels.Len() || images[0] > -0.81 || images[0] < -0.811 {
			t.Errorf("%d values for %v, of which the first is %v", len(images), labels, images[0])
		}
	}
	succeed(t, func() error {
		file, err := dataset.Open(ctx, "train.safetensors") // tensors "image" and "label"
		if err != nil {
			return err
		}
		defer file.Close()
		ds, err := file.Dataset("image", "label")
		if err != nil {
			return err
		}
		loader, err := dataset.NewLoader(ds,
			dataset.BatchSize(64), dataset.Order(dataset.Shuffled()), dataset.Seed(42),
			dataset.Apply("image", dataset.RandomFlip(-1, 0.5), dataset.Scale(1.0/255), dataset.Normalize(0.286, 0.353)))
		if err != nil {
			return err
		}
		for loader.Epoch() < 10 {
			for batch, err := range loader.Batches(ctx) {
				if err != nil {
					return err
				}
				train(tensor.MustValues[float32](batch.Field("image")), batch.Field("label"))
			}
		}
		return nil
	})
	if samples != 1000 {
		t.Errorf("ten epochs gave %d samples", samples)
	}
}

func TestAccumulating(t *testing.T) {
	microBatches := []struct {
		gradient []float32
		size     int
	}{{[]float32{1, 0}, 6}, {[]float32{5, 4}, 2}}
	var got string
	update := func(name string, values []float32) { got += fmt.Sprint(name, values) }
	succeed(t, func() error {
		acc, err := checkpointer.NewAccumulator[float32](checkpointer.AccumulatorOptions{Mode: checkpointer.WeightedMean, ClipNorm: 10})
		if err != nil {
			return err
		}
		for _, batch := range microBatches {
			if err := acc.AddWeighted("dense", batch.gradient, float64(batch.size)); err != nil {
				return err
			}
		}
		grads, err := acc.Reduce() // once a step
		if err != nil {
			return err
		}
		for _, layer := range grads.Layers {
			update(layer.Name, layer.Values)
		}
		return nil
	})
	if got != "dense[2 1]" {
		t.Errorf("got %s", got)
	}
}

func TestSaving(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx, tensors, step, loss := t.Context(), map[string]tensor.Tensor{"w": tensor.Scalar(1.5)}, int64(7), 0.25
	ds, _ := dataset.Synthetic(0, 10)
	loader, _ := dataset.NewLoader(ds)
	succeed(t, func() error {
		store, err := checkpointer.Open("runs/mnist", checkpointer.StoreOptions{Keep: 3, BestMetric: "loss"})
		if err != nil {
			return err
		}
		_, err = store.Save(ctx, tensors, checkpointer.Step(step), checkpointer.Metric("loss", loss),
			checkpointer.Metadata(map[string]string{"loader": loader.State().String()}))
		return errors.Join(err, store.Close())
	})
	saved, err := checkpointer.LoadFile(ctx, "runs/mnist/ckpt-00000000.safetensors")
	if err != nil || saved.Step != step || saved.Metadata["loader"] != loader.State().String() {
		t.Errorf("got %+v, %v", saved, err)
	}
}

func TestOpeningASource(t *testing.T) {
	ctx, folder := t.Context(), "../dataset/parquet/testdata/shards"
	succeed(t, func() error {
		src, err := dataset.OpenSource(ctx, folder,
			dataset.FromSplit("train"), parquet.Shards(), images.Decode(224, 224, 3), dataset.Columns("image", "label"))
		if err != nil {
			return err
		}
		defer src.Close()
		loader, err := dataset.NewLoader(src, dataset.BatchSize(64), dataset.Order(src.Shuffled()), dataset.SkipBad(10))
		if err != nil {
			return err
		}
		for batch, err := range loader.Batches(ctx) {
			if err != nil || batch.Field("image").String() != "uint8[12 224 224 3]" {
				return fmt.Errorf("got %v: %w", batch.Tensors, err)
			}
		}
		return nil
	})
}
