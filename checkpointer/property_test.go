package checkpointer

import (
	"maps"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tensorbench/tensorbench/tensor"
)

func TestArithmeticMatchesAFloat64Reference(t *testing.T) {
	t.Run("float32", rapid.MakeCheck(func(t *rapid.T) { checkArithmetic[float32](t, 0x1p-23) }))
	t.Run("float64", rapid.MakeCheck(func(t *rapid.T) { checkArithmetic[float64](t, 0x1p-52) }))
}

// reference is one layer, worked plainly. magnitude bounds the rounding error.
type reference struct {
	sum, magnitude []float64
	weight         float64
}

func plainNorm[T Float](layers ...[]T) float64 {
	squares := 0.0
	for _, v := range slices.Concat(layers...) {
		squares += float64(v) * float64(v)
	}
	return math.Sqrt(squares)
}

func checkArithmetic[T Float](t *rapid.T, epsilon float64) {
	opts := AccumulatorOptions{Mode: Mode(rapid.IntRange(0, 2).Draw(t, "mode")), ClipNorm: rapid.SampledFrom([]float64{0, 1e-3, 1, 1e6}).Draw(t, "clip")}
	a := must(NewAccumulator[T](opts))
	lengths := map[string]int{"a": rapid.IntRange(0, 70).Draw(t, "a"), "b": rapid.IntRange(1, 70).Draw(t, "b"),
		"c": rapid.SampledFrom([]int{16, 100, 1000, 2*chunkLen + 3}).Draw(t, "c")}
	for range 2 { // the second window reuses the buffers
		want := map[string]*reference{}
		calls := rapid.IntRange(1, 8).Draw(t, "calls")
		for range calls {
			name := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "layer")
			grad, weight := normal[T](rapid.Int64().Draw(t, "seed"), lengths[name]), 1.0
			scale := T(math.Pow(10, rapid.Float64Range(-15, 25).Draw(t, "scale")))
			for i := range grad {
				grad[i] *= scale
			}
			if opts.Mode == WeightedMean && rapid.Bool().Draw(t, "weighted") {
				weight = float64(rapid.IntRange(-8, 64).Draw(t, "weight")) / 4
				check(a.AddWeighted(name, grad, weight))
			} else {
				check(a.Add(name, grad))
			}
			if want[name] == nil {
				want[name] = &reference{sum: make([]float64, len(grad)), magnitude: make([]float64, len(grad))}
			}
			r := want[name]
			r.weight += weight
			for i, v := range grad {
				r.sum[i] += weight * float64(v)
				r.magnitude[i] += math.Abs(weight * float64(v))
			}
		}
		var sums, magnitudes [][]float64
		for _, r := range want {
			for i := range r.sum {
				if opts.Mode != Sum && r.weight != 0 {
					r.sum[i], r.magnitude[i] = r.sum[i]/r.weight, r.magnitude[i]/math.Abs(r.weight)
				}
			}
			sums, magnitudes = append(sums, r.sum), append(magnitudes, r.magnitude)
		}

		got := endWindowEitherWay(t, a)
		tolerance := float64(calls+3) * epsilon
		const plainSumError = 1e-11
		if norm := plainNorm(sums...); !(math.Abs(got.UnclippedNorm-norm) <= (tolerance+plainSumError)*plainNorm(magnitudes...)) {
			t.Fatalf("unclipped norm %v, want %v", got.UnclippedNorm, norm)
		}
		scale := 1.0
		if opts.ClipNorm > 0 {
			scale = min(1, opts.ClipNorm/got.UnclippedNorm)
		}
		var names []string
		var values [][]T
		for _, layer := range got.Layers {
			names, values = append(names, layer.Name), append(values, layer.Values)
			r := want[layer.Name]
			for i, sum := range r.sum {
				// The constant allows for subnormal float32 results.
				if !(math.Abs(float64(layer.Values[i])-sum*scale) <= tolerance*r.magnitude[i]*scale+2e-45) {
					t.Fatalf("%s[%d] is %v, want %v", layer.Name, i, layer.Values[i], sum*scale)
				}
			}
			if norm := plainNorm(layer.Values); !(math.Abs(layer.Norm-norm) <= plainSumError*norm) {
				t.Fatalf("%s has norm %v, want %v", layer.Name, layer.Norm, norm)
			}
		}
		if norm := plainNorm(values...); !(math.Abs(got.Norm-norm) <= plainSumError*norm) {
			t.Fatalf("norm %v, want %v", got.Norm, norm)
		}
		if !slices.Equal(names, slices.Sorted(maps.Keys(want))) {
			t.Fatalf("layers %v", names)
		}
	}
}

// endWindowEitherWay reduces, or flushes and reads the checkpoint back.
func endWindowEitherWay[T Float](t *rapid.T, a *Accumulator[T]) Gradients[T] {
	if rapid.Bool().Draw(t, "reduce") {
		return must(a.Reduce())
	}
	c := must(a.Store().Get(t.Context(), must(a.Flush(t.Context())).ID))
	g := Gradients[T]{Norm: c.Norm, UnclippedNorm: c.UnclippedNorm}
	for _, layer := range c.Layers {
		g.Layers = append(g.Layers, Gradient[T]{layer.Name, tensor.MustValues[T](c.Tensors[layer.Name]), layer.Norm})
	}
	return g
}

func TestAnyTensorsAndTextRoundTrip(t *testing.T) {
	// These could be mistaken for parts of the header.
	text := rapid.OneOf(rapid.StringN(1, 8, -1), rapid.SampledFrom([]string{`x,"tensorbench.seal":"`, `,"tensorbench.seal`, ",", "__x__"}))
	anyTensor := rapid.Custom(func(t *rapid.T) tensor.Tensor {
		dtype := tensor.DType(rapid.IntRange(int(tensor.Bool), int(tensor.Float64)).Draw(t, "type"))
		x := must(tensor.New(dtype, rapid.SliceOfN(rapid.IntRange(0, 9), 0, 3).Draw(t, "shape")...))
		pattern := rapid.SliceOfN(rapid.Byte(), 1, 40).Draw(t, "pattern")
		for i := range x.Bytes() {
			if x.Bytes()[i] = pattern[i%len(pattern)]; dtype == tensor.Bool {
				x.Bytes()[i] &= 1
			}
		}
		return x
	})
	rapid.Check(t, func(t *rapid.T) {
		want, metadata := rapid.MapOfN(text, anyTensor, 1, 4).Draw(t, "tensors"), rapid.MapOfN(text, text, 0, 3).Draw(t, "metadata")
		var checksums []string
		for _, compress := range []bool{false, true} {
			s := must(InMemory(StoreOptions{Compress: compress}))
			must(s.Save(t.Context(), want, Metadata(metadata)))
			got := must(s.Latest(t.Context()))
			if !same(got.Tensors, want) || !maps.Equal(got.Metadata, metadata) {
				t.Fatalf("compress %v: got %v, %v", compress, got.Tensors, got.Metadata)
			}
			checksums = append(checksums, got.Checksum)
		}
		if checksums[0] != checksums[1] {
			t.Fatalf("compression changed the checksum: %v", checksums)
		}
	})
}
