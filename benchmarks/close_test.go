package benchmarks

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/mat"

	"github.com/tensorbench/tensorbench/tensor"
)

func TestCloseSaysWhatDiffers(t *testing.T) {
	type answer struct {
		scores []float32
		Name   string
		dense  mat.Dense
	}
	want := Random[float32](1, 6)
	near, wrong := slices.Clone(want), slices.Clone(want)
	for i := range near {
		near[i] *= 1 + 1e-6
	}
	want[4], near[4], wrong[4], wrong[1] = 1, 1, 7, wrong[1]+0.5
	shaped := func(values []float32, shape ...int) tensor.Tensor {
		return tensor.Must(tensor.FromSlice(values, shape...))
	}
	half := func(values []float32) tensor.Tensor { return tensor.Must(tensor.Vector(values).To(tensor.BFloat16)) }
	dense := func(last float64) *mat.Dense { return mat.NewDense(2, 2, []float64{1, 2, 3, last}) }
	inf := math.Inf(1)
	for i, c := range []struct {
		want, got any
		says      string
	}{
		{want, near, ""},
		{want, wrong, "answer: 2 of 6 elements differ; the worst, at [4], is 7, and should be 1"},
		{want, want[:5], "it is float32[5], and should be float32[6]"},
		{shaped(want, 2, 3), shaped(near, 2, 3), ""},
		{shaped(want, 2, 3), shaped(wrong, 2, 3), "at [1 1], is 7"},
		{shaped(want, 2, 3), shaped(want, 3, 2), "should be float32[2 3]"},
		{half(want), half(wrong), "at [4], is 7"},
		{dense(4), dense(4 + 1e-9), ""},
		{mat.Matrix(dense(4)), mat.DenseCopyOf(dense(4).T()).T(), ""},
		{answer{want, "a", *dense(4)}, answer{near, "a", *dense(4 + 1e-9)}, ""},
		{answer{want, "a", *dense(4)}, answer{near, "a", *dense(5)}, "answer.dense: 1 of 4 elements differ; the worst, at [1 1], is 5"},
		{answer{want, "a", *dense(4)}, answer{near, "b", *dense(4)}, "answer.Name: it is b, and should be a"},
		{map[string][][]float32{"w": {want}}, map[string][][]float32{"w": {wrong}}, `answer["w"][0]: 2 of 6`},
		{1.0, 1 + 1e-9, ""},
		{1.0, 1.5, "answer: it is 1.5, and should be 1"},
		{[]float64{inf, 0}, []float64{inf, 1e-9}, ""},
		{[]float64{inf}, []float64{1}, "is 1, and should be +Inf"},
		{[]float64{1, 2}, []float64{9, math.NaN()}, "at [1], is NaN"},
		{[]int{1e9}, []int{1e9 + 1}, "is 1000000001, and should be 1000000000"},
		{(*mat.Dense)(nil), dense(4), "-reference"},
		{tensor.Tensor{}, tensor.Tensor{}, ""},
	} {
		diff, err := diffAnswers(c.want, c.got, []cmp.Option{Close(1e-5, 1e-8)})
		if err != nil || !strings.Contains(diff, c.says) || c.says == "" && diff != "" {
			t.Errorf("case %d: got %q and %v, want %q", i, diff, err, c.says)
		}
	}
}

func TestRandomTensorsFollowTheirSeed(t *testing.T) {
	a := RandomTensor(1, tensor.Float32, 100, 100)
	if !a.Equal(RandomTensor(1, tensor.Float32, 100, 100)) || a.Equal(RandomTensor(2, tensor.Float32, 100, 100)) {
		t.Error("the values do not follow the seed")
	}
	squares := 0.0
	for _, v := range tensor.MustValues[float32](a) {
		squares += float64(v * v)
	}
	if variance := squares / float64(a.Len()); math.Abs(variance-1) > 0.05 {
		t.Errorf("the variance is %v", variance)
	}
}
