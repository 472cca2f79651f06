package dataset_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

var sameBatches = cmpopts.IgnoreUnexported(dataset.Batch{})

func augmented(opts ...dataset.Option) []dataset.Option {
	return append([]dataset.Option{
		dataset.Seed(42), dataset.Order(dataset.Shuffled()),
		dataset.Apply("x", dataset.RandomCrop(1, 5, 7), dataset.RandomFlip(-1, 0.5), dataset.Normalize(50, 25), dataset.GaussianNoise(0.1)),
	}, opts...)
}

func TestBatchesHoldTheirSamples(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		n, size := rapid.IntRange(0, 90).Draw(rt, "n"), rapid.IntRange(1, 40).Draw(rt, "batch")
		ds := numbered(n, rapid.SampledFrom([]int{0, 1, 2, 4, 8, 9, 100, 5000}).Draw(rt, "width"))
		if rapid.Bool().Draw(rt, "own source") {
			ds = hooked{Dataset: ds}
		}
		opts := []dataset.Option{
			dataset.BatchSize(size), dataset.Order(dataset.Shuffled()),
			dataset.Workers(rapid.IntRange(0, 5).Draw(rt, "workers")), dataset.Prefetch(rapid.IntRange(1, 6).Draw(rt, "prefetch")),
		}
		if rapid.Bool().Draw(rt, "convert") {
			opts = append(opts, dataset.Apply("x", dataset.Convert(tensor.Float32)), dataset.Apply("id", dataset.Convert(tensor.Int16)))
		}
		want := n
		if n >= size && rapid.Bool().Draw(rt, "drop") {
			opts, want = append(opts, dataset.DropLast()), n-n%size
		}
		loader := must(dataset.NewLoader(ds, opts...))
		for epoch := range 2 {
			batches, seen := collect(t, loader), map[int]bool{}
			for number, batch := range batches {
				if batch.Epoch != epoch || batch.Number != number || batch.Len() != min(size, want-number*size) || batch.Field("x").Dim(0) != batch.Len() {
					rt.Fatalf("batch %d of epoch %d is %+v", number, epoch, batch)
				}
				for i, index := range batch.Indices {
					seen[index] = true
					for f, field := range must(dataset.Get(t.Context(), ds, index)) {
						if got := batch.Tensors[f].Index(i); !got.Equal(must(field.To(got.DType()))) {
							rt.Fatalf("field %d of sample %d is wrong", f, index)
						}
					}
				}
			}
			if len(seen) != want || len(batches) != loader.Len() || loader.Epoch() != epoch+1 {
				rt.Fatalf("%d samples in %d batches, want %d in %d; now at epoch %d", len(seen), len(batches), want, loader.Len(), loader.Epoch())
			}
		}
	})
}

func TestResultsDependOnSeedAndEpochAlone(t *testing.T) {
	ds := numbered(100, 6, 8)
	run := func(ds dataset.Dataset, epoch int, opts ...dataset.Option) []float64 {
		loader := must(dataset.NewLoader(ds, augmented(opts...)...))
		if err := loader.SetEpoch(epoch); err != nil {
			t.Fatal(err)
		}
		return fieldValues(collect(t, loader), "x")
	}
	want := run(ds, 1, dataset.Workers(0))
	for _, workers := range []int{1, 2, 7} {
		for _, source := range []dataset.Dataset{ds, hooked{Dataset: ds}} {
			if !slices.Equal(run(source, 1, dataset.Workers(workers), dataset.BatchSize(3*workers)), want) {
				t.Errorf("%d workers on %T changed the samples", workers, source)
			}
		}
	}
	if slices.Equal(run(ds, 0), want) || slices.Equal(run(ds, 0, dataset.Seed(43)), want) || slices.Equal(run(ds, 1, dataset.Seed(43)), want) {
		t.Error("another seed or epoch gave the same samples")
	}
}

func TestEachDrawOfASampleHasItsOwnNoise(t *testing.T) {
	loader := must(dataset.NewLoader(numbered(1), dataset.Order(dataset.Weighted([]float64{1}, 200)), dataset.Workers(3),
		dataset.Apply("x", dataset.Convert(tensor.Float64), dataset.GaussianNoise(1))))
	values := append(fieldValues(collect(t, loader), "x"), fieldValues(collect(t, loader), "x")...)
	slices.Sort(values)
	if distinct := len(slices.Compact(values)); distinct != 400 {
		t.Errorf("%d distinct values in 400 draws", distinct)
	}
}

func TestFailuresNameTheSample(t *testing.T) {
	broken := errors.New("broken")
	for name, fail := range map[string]func() error{
		"error":       func() error { return broken },
		"panic":       func() error { panic(broken) },
		"panic: text": func() error { panic("text") },
		"Goexit":      func() error { runtime.Goexit(); return nil },
	} {
		for _, workers := range []int{0, 3} {
			if name == "Goexit" && workers == 0 {
				continue // it would end this test's own goroutine
			}
			failAt13 := func(_ context.Context, index int) error {
				if index == 13 {
					return fail()
				}
				return nil
			}
			transform := dataset.TransformFunc(func(_, src tensor.Tensor, _ *rand.Rand) error { return failAt13(t.Context(), int(src.At())) })
			for _, loader := range []*dataset.Loader{
				must(dataset.NewLoader(hooked{numbered(40), failAt13}, dataset.BatchSize(4), dataset.Workers(workers))),
				must(dataset.NewLoader(numbered(40), dataset.BatchSize(4), dataset.Workers(workers), dataset.Apply("id", transform))),
			} {
				var errs []error
				for _, err := range loader.Batches(t.Context()) {
					errs = append(errs, err)
				}
				failure, ok := errors.AsType[*dataset.SampleError](errs[len(errs)-1])
				if !ok || failure.Index != 13 || len(errs) != 4 || loader.State().Position() != 12 || (failure.Stack == nil) != (name == "error") {
					t.Fatalf("%s with %d workers: got %v at position %d, want three batches, then sample 13", name, workers, errs, loader.State().Position())
				}
				if (name == "error" || name == "panic") && !errors.Is(failure, broken) {
					t.Errorf("%s: %v lost its cause", name, failure)
				}
			}
		}
	}
}

func firstError(ctx context.Context, loader *dataset.Loader) error {
	for _, err := range loader.Batches(ctx) {
		if err != nil {
			return err
		}
	}
	return nil
}

type replacing struct{ dataset.Dataset }

func (replacing) Read(_ context.Context, _ int, dst []tensor.Tensor) error {
	dst[1] = tensor.Scalar(int64(7))
	return nil
}

type offByOne struct{ dataset.Sampler }

func (s offByOne) Fill(dst []int, epoch dataset.Epoch, from int) { s.Sampler.Fill(dst, epoch, from+1) }

func TestMistakesInUserCodeAreReported(t *testing.T) {
	wantError(t, firstError(t.Context(), must(dataset.NewLoader(replacing{numbered(3)}))), dataset.ErrInvalid, "sample 0", "dst[1]")
	wantError(t, firstError(t.Context(), must(dataset.NewLoader(numbered(3), dataset.Order(offByOne{dataset.Sequential()})))), dataset.ErrNotFound, "sampler", "index 3")

	loader := must(dataset.NewLoader(numbered(3)))
	for range loader.Batches(t.Context()) {
		if firstError(t.Context(), loader) == nil || loader.SetEpoch(5) == nil {
			t.Fatal("a second loop, or a move, was allowed during a loop")
		}
	}
}

// A synctest bubble fails if any goroutine outlives it.
func TestEveryWayOutStopsTheWorkers(t *testing.T) {
	for _, way := range []string{"break", "cancel in the body", "cancel while waiting", "panic"} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			var reading atomic.Int32
			stuck := hooked{numbered(100), func(ctx context.Context, index int) error {
				reading.Add(1)
				defer reading.Add(-1)
				if index > 1 {
					<-ctx.Done()
				}
				return ctx.Err()
			}}
			loader := must(dataset.NewLoader(stuck, dataset.Workers(4)))
			var last error
			func() {
				defer func() { _ = recover() }()
				for batch, err := range loader.Batches(ctx) {
					if last = err; batch.Number != 1 {
						continue
					}
					synctest.Wait()
					switch way {
					case "break":
						return
					case "panic":
						panic(way)
					case "cancel in the body":
						cancel()
					default:
						go func() { synctest.Wait(); cancel() }()
					}
				}
			}()
			if reading.Load() != 0 || loader.State().Position() != 2 || !errors.Is(last, ctx.Err()) {
				t.Errorf("%s: %d reads still running, position %d, error %v", way, reading.Load(), loader.State().Position(), last)
			}
			if err := loader.SetEpoch(1); err != nil {
				t.Errorf("%s: %v", way, err)
			}
		})
	}
}

func TestPrefetchIsBoundedAndUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads atomic.Int32
		ds := hooked{numbered(30), func(context.Context, int) error { reads.Add(1); return nil }}
		for batch := range must(dataset.NewLoader(ds, dataset.Workers(2), dataset.Prefetch(5))).Batches(t.Context()) {
			synctest.Wait()
			if got, want := int(reads.Load()), min(30, batch.Number+1+5); got != want || batch.Field("id").At(0) != float64(batch.Number) {
				t.Fatalf("holding batch %d: %d reads, want %d; its id is %v", batch.Number, got, want, batch.Field("id").At(0))
			}
		}
	})
}

func TestBatchesDoNotAllocate(t *testing.T) {
	for _, workers := range []int{0, 2} {
		for _, own := range []bool{false, true} {
			epoch := func(n int) float64 {
				ds := numbered(n, 6, 8)
				if own {
					ds = hooked{Dataset: ds}
				}
				loader := must(dataset.NewLoader(ds, augmented(dataset.Workers(workers), dataset.BatchSize(4))...))
				return testing.AllocsPerRun(5, func() {
					if err := firstError(t.Context(), loader); err != nil {
						t.Fatal(err)
					}
				})
			}
			// The runtime makes a few allocations of its own to park goroutines.
			if short, long := epoch(40), epoch(4040); long > short+4 {
				t.Errorf("%d workers, own source %v: 1000 more batches made %v more allocations", workers, own, long-short)
			}
		}
	}
}

func TestMemoryStaysWithinTheBuffers(t *testing.T) {
	for _, n := range []int{1_000, 10_000} {
		ds := numbered(n, 28, 28)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		loader := must(dataset.NewLoader(ds, dataset.BatchSize(64), dataset.Workers(2), dataset.Order(dataset.Shuffled()),
			dataset.Apply("x", dataset.RandomFlip(-1, 0.5), dataset.Normalize(50, 25))))
		if err := firstError(t.Context(), loader); err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&after)
		// All that was ever allocated bounds the peak from above.
		const buffers = 6 * 64 * (28*28*4 + 8 + 8)
		allocated := int(after.TotalAlloc - before.TotalAlloc)
		if declared := loader.BufferBytes(); declared < buffers || declared > allocated || allocated > buffers*11/10 {
			t.Errorf("%d samples: allocated %d bytes and declared %d for %d of batches", n, allocated, declared, buffers)
		}
	}
}

func TestBadOptions(t *testing.T) {
	ds := numbered(5, 3, 4)
	for says, opt := range map[string]dataset.Option{
		"batch size of 0":   dataset.BatchSize(0),
		"-1 workers":        dataset.Workers(-1),
		"prefetch of 0":     dataset.Prefetch(0),
		"drop all 5":        dataset.DropLast(),
		"sampler is nil":    dataset.Order(nil),
		"2 weights for 5":   dataset.Order(dataset.Weighted([]float64{1, 2}, 3)),
		"weight 1 is NaN":   dataset.Order(dataset.Weighted([]float64{1, math.NaN(), 1, 1, 1}, 3)),
		"add up to 0":       dataset.Order(dataset.Weighted(make([]float64, 5), 3)),
		"rank 4":            dataset.Order(dataset.Sharded(dataset.Shuffled(), 4, 4, dataset.KeepRemainder)),
		"transform is nil":  dataset.Apply("x", nil),
		"std 0":             dataset.Apply("x", dataset.Normalize(1, 0)),
		"has 4 entries":     dataset.Apply("x", dataset.NormalizeAxis(1, []float64{1, 2}, []float64{1, 2})),
		"no axis 2":         dataset.Apply("x", dataset.RandomFlip(2, 0.5)),
		"probability of 50": dataset.Apply("x", dataset.RandomFlip(0, 50)),
		"to [3 5]":          dataset.Apply("x", dataset.CenterCrop(3, 5)),
		"not uint8":         dataset.Apply("x", dataset.GaussianNoise(1)),
	} {
		t.Run(says, func(t *testing.T) {
			wantError(t, errorOf(dataset.NewLoader(ds, dataset.BatchSize(8), opt)), dataset.ErrInvalid, says)
		})
	}
	wantError(t, errorOf(dataset.NewLoader(ds, dataset.Apply("image"))), dataset.ErrNotFound, `"image"`, "x uint8[3 4]")

	huge := must(dataset.NewLoader(ds, dataset.BatchSize(math.MaxInt), dataset.Workers(math.MaxInt), dataset.Prefetch(math.MaxInt)))
	if diff := cmp.Diff("[0 1 2 3 4]", fmt.Sprint(collect(t, huge)[0].Indices)); diff != "" {
		t.Error(diff)
	}
}
