package dataset_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/stat"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

// transformed passes all the samples of x through a loader.
func transformed(t *testing.T, x tensor.Tensor, transforms ...dataset.Transform) tensor.Tensor {
	t.Helper()
	run := func(ds dataset.Dataset) tensor.Tensor {
		return collect(t, must(dataset.NewLoader(ds, dataset.BatchSize(x.Dim(0)), dataset.Apply("x", transforms...))))[0].Field("x")
	}
	ds := must(dataset.FromTensors(dataset.Column{Name: "x", Tensor: x}))
	got := run(ds)
	if !got.Equal(run(hooked{Dataset: ds})) {
		t.Errorf("%v: tensors and a user's source give different bits", x)
	}
	return got
}

func TestNormalizeEveryTypeAndLayout(t *testing.T) {
	mean, std := []float64{0.5, 0.25, -1}, []float64{0.25, 2, 3}
	for dtype := tensor.Bool; dtype <= tensor.Float64; dtype++ {
		for _, c := range []struct {
			shape        []int
			axis, stride int
		}{{[]int{3}, 0, 1}, {[]int{3, 9, 9}, 0, 81}, {[]int{3, 5}, 0, 5}, {[]int{15, 15, 3}, -1, 1}, {[]int{2, 3, 70}, 1, 70}, {[]int{3, 0}, 0, 1}} {
			x := ramp(dtype, append([]int{11}, c.shape...)...)
			whole := transformed(t, x, dataset.Normalize(3, 7))
			channels := transformed(t, x, dataset.Convert(tensor.Float32), dataset.Scale(1.0/255), dataset.NormalizeAxis(c.axis, mean, std))
			if (whole.DType() == tensor.Float64) != (dtype == tensor.Float64) || channels.DType() != tensor.Float32 || !whole.SameShape(x) {
				t.Fatalf("%v gave %v and %v", x, whole, channels)
			}
			gotWhole, gotChannels := floats(whole), floats(channels)
			for i, v := range floats(x) {
				channel := i / c.stride % 3
				if math.Abs(gotWhole[i]-(v-3)/7) > 1e-5 || math.Abs(gotChannels[i]-(v/255-mean[channel])/std[channel]) > 1e-5 {
					t.Fatalf("%v: element %d, %v, became %v and %v", x, i, v, gotWhole[i], gotChannels[i])
				}
			}
		}
	}
}

func TestNormalizeKeepsTheLowDigitsOfWideTypes(t *testing.T) {
	got := transformed(t, tensor.Vector([]int64{1_700_000_001, 1_700_000_003}), dataset.Normalize(1_700_000_002, 1))
	if !got.Equal(tensor.Vector([]float32{-1, 1})) {
		t.Errorf("got %v", floats(got))
	}
}

func TestFlip(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Uint8, tensor.Int16, tensor.Float32, tensor.Float64} {
		for _, width := range []int{1, 3, 19} {
			x := ramp(dtype, 2, 4, 5, width)
			for axis := range 3 {
				flipped := transformed(t, x, dataset.RandomFlip(axis, 1))
				for i := range x.Len() {
					at := []int{i / (20 * width), i / (5 * width) % 4, i / width % 5, i % width}
					got := flipped.At(at...)
					if at[axis+1] = x.Dim(axis+1) - 1 - at[axis+1]; got != x.At(at...) {
						t.Fatalf("%v, axis %d: element %d is %v, want %v", x, axis, i, got, x.At(at...))
					}
				}
			}
		}
	}
	pairs := must(tensor.FromSlice(slices.Repeat([]uint8{0, 1}, 2000), 2000, 2))
	flips, got := 0.0, transformed(t, pairs, dataset.RandomFlip(-1, 0.25))
	for i := range 2000 {
		flips += got.At(i, 0)
	}
	if math.Abs(flips-500) > 80 {
		t.Errorf("%v flips in 2000 at a probability of 0.25", flips)
	}
}

func TestCrop(t *testing.T) {
	centre := transformed(t, ramp(tensor.Int16, 1, 4, 3, 2), dataset.CenterCrop(2, 1, 0))
	if want := must(tensor.FromSlice([]int16{8, 9, 14, 15}, 1, 2, 1, 2)); !centre.Equal(want) {
		t.Errorf("the centre is %v %v", centre, floats(centre))
	}

	if cube := transformed(t, ramp(tensor.Uint8, 1, 4, 3, 5), dataset.CenterCrop(2, 1, 3)); !slices.Equal(cube.Bytes(), []byte{21, 22, 23, 36, 37, 38}) {
		t.Errorf("the centre of a cube is %v", cube.Bytes())
	}

	windows := map[string]bool{}
	crops := transformed(t, must(tensor.FromSlice(slices.Repeat([]uint8{1, 2, 3, 4}, 300), 300, 1, 2, 2)), dataset.RandomCrop(1, 0, 2, 2))
	for i := range 300 {
		windows[fmt.Sprint(floats(crops.Index(i)))] = true
	}
	want := map[string]bool{
		"[0 0 0 1]": true, "[0 0 1 2]": true, "[0 0 2 0]": true,
		"[0 1 0 3]": true, "[1 2 3 4]": true, "[2 0 4 0]": true,
		"[0 3 0 0]": true, "[3 4 0 0]": true, "[4 0 0 0]": true,
	}
	if diff := cmp.Diff(want, windows); diff != "" {
		t.Error(diff)
	}
}

func TestNoise(t *testing.T) {
	x := must(tensor.FromSlice(slices.Repeat([]float32{5}, 40_000), 40, 1000))
	// Independent steps add their variances: 3² + 4² = 5².
	mean, std := stat.MeanStdDev(floats(transformed(t, x, dataset.GaussianNoise(3), dataset.GaussianNoise(4))), nil)
	if !cmp.Equal([]float64{mean, std}, []float64{5, 5}, cmpopts.EquateApprox(0, 0.1)) {
		t.Errorf("mean %v and std %v, want 5 and 5", mean, std)
	}
}

func TestJointTransformsKeepAMaskOnItsImage(t *testing.T) {
	x := ramp(tensor.Uint8, 50, 6, 6)
	ds := must(dataset.FromTensors(dataset.Column{Name: "image", Tensor: x}, dataset.Column{Name: "mask", Tensor: x}, dataset.Column{Name: "other", Tensor: x}))
	geometry := []dataset.Transform{dataset.RandomFlip(-1, 0.5), dataset.RandomCrop(1, 4, 4)}
	batches := collect(t, must(dataset.NewLoader(ds,
		dataset.Apply("image", dataset.Convert(tensor.Float32)),
		dataset.ApplyJointly([]string{"image", "mask"}, geometry...), dataset.Apply("other", geometry...))))
	if image := fieldValues(batches, "image"); !slices.Equal(image, fieldValues(batches, "mask")) || slices.Equal(image, fieldValues(batches, "other")) {
		t.Error("want the same draws for the image and its mask, and others for the third field")
	}
}

func TestATransformCannotHarmTheDataset(t *testing.T) {
	x := ramp(tensor.Uint8, 4, 100)
	transformed(t, x, dataset.TransformFunc(func(dst, src tensor.Tensor, _ *rand.Rand) error {
		clear(src.Bytes())
		return tensor.Copy(dst, src)
	}))
	if !x.Equal(ramp(tensor.Uint8, 4, 100)) {
		t.Error("a write to src reached the dataset")
	}
}
