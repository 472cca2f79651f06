package dataset_test

import (
	"slices"
	"testing"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

// ids reads the "id" field through Read and through the loader's gather.
func ids(t *testing.T, ds dataset.Dataset) []float64 {
	t.Helper()
	gathered := fieldValues(collect(t, must(dataset.NewLoader(ds, dataset.BatchSize(3)))), "id")
	if read := fieldValues(collect(t, must(dataset.NewLoader(hooked{Dataset: ds}))), "id"); !slices.Equal(read, gathered) {
		t.Errorf("read %v but gathered %v", read, gathered)
	}
	return gathered
}

func TestConcatAndSubset(t *testing.T) {
	for _, last := range []dataset.Dataset{numbered(3), hooked{Dataset: numbered(3)}} {
		joined := must(dataset.Concat(numbered(0), numbered(2), numbered(0), last, numbered(0)))
		if got := ids(t, joined); !slices.Equal(got, []float64{0, 1, 0, 1, 2}) {
			t.Errorf("joined: %v", got)
		}
		if got := ids(t, must(dataset.Subset(joined, []int{4, 1, 1, 2}))); !slices.Equal(got, []float64{2, 1, 1, 0}) {
			t.Errorf("subset: %v", got)
		}
	}
}

func TestSplit(t *testing.T) {
	split := func(seed uint64) (all []float64, sizes []int) {
		for _, part := range must(dataset.Split(numbered(101), seed, 0.7, 0.2, 0, 0.1)) {
			all, sizes = append(all, ids(t, part)...), append(sizes, part.Len())
		}
		return all, sizes
	}
	first, sizes := split(1)
	again, _ := split(1)
	other, _ := split(2)
	if !slices.Equal(sizes, []int{71, 20, 0, 10}) || !slices.Equal(first, again) || slices.Equal(first, other) {
		t.Errorf("sizes %v; seed 1 gave %v, then %v; seed 2 gave %v", sizes, first, again, other)
	}
	if slices.Sort(first); !slices.Equal(first, ids(t, numbered(101))) {
		t.Errorf("the parts hold %v", first)
	}
}

func TestSynthetic(t *testing.T) {
	x := func(seed uint64, n int) []float64 {
		return fieldValues(collect(t, must(dataset.NewLoader(must(dataset.Synthetic(seed, n, 2, 3))))), "x")
	}
	values := x(7, 50)
	if !slices.Equal(values[:60], x(7, 10)) || slices.Equal(values, x(8, 50)) {
		t.Error("want the samples to depend on the seed and not on the count")
	}
	if low, high := slices.Min(values), slices.Max(values); low < -2 || low > -1 || high < 1 || high >= 2 {
		t.Errorf("the values span %v to %v", low, high)
	}
}

func TestBadDatasets(t *testing.T) {
	a, b := dataset.Column{Name: "a", Tensor: ramp(tensor.Int8, 3)}, dataset.Column{Name: "b", Tensor: ramp(tensor.Int8, 4)}
	wantError(t, errorOf(dataset.FromTensors()), dataset.ErrInvalid)
	wantError(t, errorOf(dataset.FromTensors(a, b)), dataset.ErrInvalid, `"b" has 4`, `"a" has 3`)
	wantError(t, errorOf(dataset.FromTensors(a, a)), dataset.ErrInvalid, "two fields")
	wantError(t, errorOf(dataset.FromTensors(dataset.Column{Name: "s", Tensor: tensor.Scalar(1.0)})), dataset.ErrInvalid, `"s"`)
	wantError(t, errorOf(dataset.Concat(numbered(1, 2), numbered(1, 3))), dataset.ErrInvalid, "part 1", "uint8[3]")
	wantError(t, errorOf(dataset.Subset(numbered(3), []int{3})), dataset.ErrNotFound, "index 3")
	wantError(t, errorOf(dataset.Split(numbered(3), 0, 80, 20)), dataset.ErrInvalid, "100, not 1")
	wantError(t, errorOf(dataset.Get(t.Context(), numbered(3), -1)), dataset.ErrNotFound, "index -1")
	wantError(t, errorOf(dataset.Synthetic(0, -1)), tensor.ErrShape)
}
