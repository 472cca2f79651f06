package checkpointer

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tensorbench/tensorbench/tensor"
)

func TestKnownResults(t *testing.T) {
	type batch struct {
		grad   []float32
		weight float64 // NaN for none
	}
	none := math.NaN()
	for name, test := range map[string]struct {
		opts    AccumulatorOptions
		batches []batch
		want    []float32
	}{
		"sum":              {AccumulatorOptions{}, []batch{{[]float32{1, 2}, none}, {[]float32{3, 4}, none}}, []float32{4, 6}},
		"mean":             {AccumulatorOptions{Mode: Mean}, slices.Repeat([]batch{{[]float32{1, 3}, none}}, 49), []float32{1, 3}},
		"uneven batches":   {AccumulatorOptions{Mode: WeightedMean}, []batch{{[]float32{1, 0}, 6}, {[]float32{5, 4}, 2}}, []float32{2, 1}},
		"missing weight":   {AccumulatorOptions{Mode: WeightedMean}, []batch{{[]float32{4}, none}, {[]float32{8}, 3}}, []float32{7}},
		"zero weight":      {AccumulatorOptions{Mode: WeightedMean}, []batch{{[]float32{4}, 0}}, []float32{0}},
		"weights cancel":   {AccumulatorOptions{Mode: WeightedMean}, []batch{{[]float32{4}, 2}, {[]float32{1}, -2}}, []float32{6}},
		"short enough":     {AccumulatorOptions{ClipNorm: 5}, []batch{{[]float32{3, 4}, none}}, []float32{3, 4}},
		"zero norm":        {AccumulatorOptions{ClipNorm: 1}, []batch{{[]float32{0, 0}, none}}, []float32{0, 0}},
		"squares overflow": {AccumulatorOptions{ClipNorm: 1}, []batch{{[]float32{3e19, 4e19}, none}}, []float32{0.6, 0.8}},
		"scale underflows": {AccumulatorOptions{ClipNorm: 5e-20}, []batch{{[]float32{0x3p120, 0x4p120}, none}}, []float32{3e-20, 4e-20}},
		"near the limit":   {AccumulatorOptions{}, []batch{{[]float32{3e38}, none}, {[]float32{-3e38}, none}}, []float32{0}},
		"clip the mean":    {AccumulatorOptions{Mode: Mean, ClipNorm: 5}, slices.Repeat([]batch{{[]float32{3, 4}, none}}, 2), []float32{3, 4}},
		"no values":        {AccumulatorOptions{Mode: Mean, ClipNorm: 1}, []batch{{nil, none}, {nil, none}}, nil},
	} {
		a := must(NewAccumulator[float32](test.opts))
		add := func() {
			for _, b := range test.batches {
				if math.IsNaN(b.weight) {
					check(a.Add("w", b.grad))
				} else {
					check(a.AddWeighted("w", b.grad, b.weight))
				}
			}
		}
		add()
		flushed := tensor.MustValues[float32](must(a.Flush(t.Context())).Tensors["w"])
		add()
		reduced := must(a.Reduce()).Layers[0].Values
		if !slices.Equal(flushed, reduced) || !cmp.Equal(reduced, test.want, cmpopts.EquateApprox(1e-7, 0), cmpopts.EquateEmpty()) {
			t.Errorf("%s: flushed %v and reduced %v, want %v", name, flushed, reduced, test.want)
		}
	}
}

func TestClippingIsGlobalOverTheWholeRangeOfFloat64(t *testing.T) {
	for _, scale := range [][2]float64{{1, 0.5}, {1e300, 1}, {1e-200, 1e-250}, {1e300, 1e-300}} {
		in, out := scale[0], scale[1]
		a := must(NewAccumulator[float64](AccumulatorOptions{ClipNorm: 5 * out}))
		check(a.Add("b", []float64{0, -4 * in}))
		check(a.Add("a", []float64{3 * in}))
		want := Gradients[float64]{
			Layers: []Gradient[float64]{{"a", []float64{3 * out}, 3 * out}, {"b", []float64{0, -4 * out}, 4 * out}},
			Norm:   5 * out, UnclippedNorm: 5 * in,
		}
		if diff := cmp.Diff(want, must(a.Reduce()), cmpopts.EquateApprox(1e-15, 0)); diff != "" {
			t.Errorf("from %v to %v: %s", in, out, diff)
		}
	}
}

func TestEachLayerAndWindowHasItsOwnCount(t *testing.T) {
	a := must(NewAccumulator[float64](AccumulatorOptions{Mode: Mean}))
	for _, v := range []float64{1, 2, 6} {
		check(a.Add("often", []float64{v}))
	}
	check(a.Add("once", []float64{8}))
	if got := a.Pending(); !slices.Equal(got, []string{"often", "once"}) {
		t.Errorf("pending: %v", got)
	}
	first := must(a.Flush(t.Context()))
	check(a.Add("often", []float64{10})) // a last, partial window
	second := must(a.Flush(t.Context()))
	if !same(first.Tensors, tensors{"often": tensor.Vector([]float64{3}), "once": tensor.Vector([]float64{8})}) ||
		!same(second.Tensors, tensors{"often": tensor.Vector([]float64{10})}) {
		t.Errorf("layers of the windows: %v and %v", first.Layers, second.Layers)
	}
	if got := []int64{first.ID, first.Step, second.ID, second.Step}; !slices.Equal(got, []int64{0, 4, 1, 5}) {
		t.Errorf("IDs and steps: %v", got)
	}
	_, err := a.Flush(t.Context())
	wantError(t, err, ErrNothingPending)
	_, err = a.Reduce()
	wantError(t, err, ErrNothingPending)
}

func TestARefusedGradientChangesNothing(t *testing.T) {
	for _, n := range []int{3, 3*chunkLen + 5} {
		withLast := func(v float64) []float32 { return append(normal[float32](1, n-1), float32(v)) }
		a := must(NewAccumulator[float32](AccumulatorOptions{Mode: WeightedMean}))
		wantError(t, a.Add("w", []float32{float32(math.NaN())}), ErrNonFinite) // must not fix the length
		check(a.Add("w", withLast(3e38)))

		wantError(t, a.Add("w", make([]float32, 7)), ErrShape, `"w"`, fmt.Sprint("has ", n), "has 7")
		wantError(t, a.Add("w", withLast(math.NaN())), ErrNonFinite, `"w"`, fmt.Sprint("value ", n-1), "NaN")
		wantError(t, a.Add("w", withLast(math.Inf(-1))), ErrNonFinite, "-Inf")
		wantError(t, a.Add("w", withLast(1e38)), ErrNonFinite, `"w"`, "overflow")
		wantError(t, a.AddWeighted("w", withLast(math.Inf(1)), 0), ErrNonFinite)
		wantError(t, a.AddWeighted("w", withLast(1), math.NaN()), ErrNonFinite, "weight")
		wantError(t, a.AddWeighted("w", withLast(1), 1e300), ErrNonFinite, "weight")
		wantError(t, a.AddWeighted("w", withLast(1), 1e-300), nil, "too small")
		wantError(t, a.AddWeighted("new", withLast(1e30), 1e30), ErrNonFinite, `"new"`)
		for _, name := range []string{"", "__metadata__", "\xff"} {
			wantError(t, a.Add(name, withLast(1)), nil, "name")
		}

		if stats := must(a.Stats(t.Context())); stats.Accumulated != 1 || stats.PendingTensors != 1 {
			t.Errorf("stats: %+v", stats)
		}
		if got := must(a.Reduce()).Layers; len(got) != 1 || !slices.Equal(got[0].Values, withLast(3e38)) {
			t.Errorf("%d values: the pending gradient changed", n)
		}
		wantError(t, a.Add("w", make([]float32, 7)), ErrShape) // the length outlasts the window
		wantError(t, a.Add("w", withLast(math.NaN())), ErrNonFinite)
		check(a.Add("w", withLast(1)))
		if got := must(a.Reduce()).Layers[0].Values; !slices.Equal(got, withLast(1)) {
			t.Errorf("%d values: a refused first gradient reached the next", n)
		}
	}
}

func TestAResultOutOfRangeIsReportedAndStaysPending(t *testing.T) {
	single := must(NewAccumulator[float32](AccumulatorOptions{Mode: WeightedMean}))
	check(single.AddWeighted("w", []float32{1e38}, 1))
	check(single.AddWeighted("w", []float32{0}, -0.999))
	_, err := single.Reduce()
	wantError(t, err, ErrNonFinite, `"w"`)
	check(single.AddWeighted("w", []float32{0}, 0.999))
	if got := must(single.Reduce()).Layers[0].Values; got[0] != 1e38 {
		t.Errorf("got %v, want 1e38", got)
	}

	var double Accumulator[float64]
	check(double.Add("a", []float64{1}))
	check(double.Add("b", []float64{1.7e308, 1.7e308}))
	_, err = double.Flush(t.Context())
	wantError(t, err, ErrNonFinite, `"b"`)
	double.Reset()
	check(double.Add("b", []float64{1}))
	if got := must(double.Reduce()); len(got.Layers) != 1 || got.Norm != 1 {
		t.Errorf("after Reset: %v", got)
	}
}

func TestBadConfigs(t *testing.T) {
	for _, opts := range []AccumulatorOptions{{Mode: 3}, {Mode: -1}, {ClipNorm: -1}, {ClipNorm: math.NaN()}} {
		if _, err := NewAccumulator[float32](opts); err == nil {
			t.Errorf("accepted %+v", opts)
		}
	}
	wantError(t, new(Accumulator[float32]).AddWeighted("w", nil, 2), nil, "WeightedMean")
}

func TestBitsDoNotDependOnCoresOrProcessor(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	// Divisions of integers, so that the input too is the same everywhere.
	grad := make([]float32, 5*chunkLen+40)
	for i := range grad {
		grad[i] = float32(i*7919%2003-1001) / 997
	}
	var first Gradients[float32]
	for _, cores := range []int{1, 2, 3, 16} {
		runtime.GOMAXPROCS(cores)
		a := must(NewAccumulator[float32](AccumulatorOptions{Mode: WeightedMean, ClipNorm: 0.7}))
		add := func() {
			var wg sync.WaitGroup
			for _, n := range []int{1, 17, chunkLen, 2*chunkLen + 1, 5 * chunkLen} {
				wg.Go(func() {
					for batch := range 5 {
						check(a.AddWeighted(fmt.Sprint(n), grad[batch:][:n], float64(batch+1)/10))
					}
				})
			}
			wg.Wait()
		}
		add()
		const want = "7eb3a503316a15a3" // the same with and without assembly
		if got := must(a.Flush(t.Context())).Checksum; got != want {
			t.Errorf("%d cores: checksum %s, want %s", cores, got, want)
		}
		add()
		if got := must(a.Reduce()); cores == 1 {
			first = got
		} else if !reflect.DeepEqual(got, first) {
			t.Errorf("%d cores and 1 core differ; norms %v and %v", cores, got.Norm, first.Norm)
		}
	}
}

func TestBuffersLargerThanTheCache(t *testing.T) {
	grad := slices.Repeat([]float64{1, 2, 3}, cacheBytes/24+1)
	var a Accumulator[float64]
	check(a.Add("w", make([]float64, len(grad))))
	must(a.Reduce())
	check(a.Add("w", grad))
	if got := must(a.Reduce()); !slices.Equal(got.Layers[0].Values, grad) || got.Norm != math.Sqrt(14*float64(len(grad)/3)) {
		t.Errorf("the values changed, or the norm %v is wrong", got.Norm)
	}
}

func TestConcurrentAddsAndFlushesLoseNothing(t *testing.T) {
	a := must(NewAccumulator[float64](AccumulatorOptions{Store: must(InMemory(StoreOptions{KeepEvery: 1}))}))
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for i := range 200 {
				check(a.Add(fmt.Sprint(i%3), []float64{1}))
				if i%50 == 49 {
					if _, err := a.Flush(t.Context()); err != nil && !errors.Is(err, ErrNothingPending) {
						t.Error(err)
					}
				}
			}
		})
	}
	wg.Wait()
	sum := 0.0
	for _, id := range must(a.Store().IDs(t.Context())) {
		for _, layer := range must(a.Store().Get(t.Context(), id)).Tensors {
			sum += layer.At(0)
		}
	}
	if sum != 800 {
		t.Errorf("the checkpoints sum to %v, want 800", sum)
	}
}

func TestMemoryIsOneBufferALayer(t *testing.T) {
	var a Accumulator[float32]
	grad := normal[float32](1, 1<<18)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 10 {
		for range 10 {
			check(a.Add("w", grad))
		}
		must(a.Reduce())
	}
	runtime.ReadMemStats(&after)
	if got := after.TotalAlloc - before.TotalAlloc; got > 5<<18 {
		t.Errorf("100 gradients of 1 MiB allocated %d bytes", got)
	}
}

func TestStatsCoverWhatIsStoredNow(t *testing.T) {
	eachStore(t, StoreOptions{Keep: 3}, func(t *testing.T, s *Store) {
		a := must(NewAccumulator[float32](AccumulatorOptions{Store: s}))
		if got := must(a.Stats(t.Context())); got != (AccumulatorStats{}) {
			t.Errorf("at the start: %+v", got)
		}
		for _, v := range []float32{100, 6, 2} {
			check(a.Add("w", []float32{v, 0}))
			must(a.Flush(t.Context()))
		}
		must(s.Save(t.Context(), tensors{"x": tensor.Scalar(uint8(200))}))
		check(a.Add("w", []float32{1, 1}))
		check(a.Add("w", []float32{1, 1}))
		want := AccumulatorStats{StoreStats{Checkpoints: 3, MeanNorm: 4, MaxNorm: 6, RawBytes: 17}, 5, 2}
		for _, f := range must(s.scan()) {
			r := must(s.fs.Open(f.path))
			want.StoredBytes += r.Size()
			check(r.Close())
		}
		if got := must(a.Stats(t.Context())); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
