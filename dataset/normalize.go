package dataset

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/kernel/convert"
	"github.com/tensorbench/tensorbench/tensor"
)

// Normalize gives (x - mean) / std, as float64 if x is float64 and as float32
// otherwise. It does not rescale integers first: for the usual statistics of
// 8-bit images, put Scale(1.0/255) before it. The loader fuses the two, and
// the gathering of the batch, into one pass.
func Normalize(mean, std float64) Transform {
	return NormalizeAxis(0, []float64{mean}, []float64{std})
}

// NormalizeAxis is [Normalize] with a mean and std for each entry of one axis
// of the sample, such as each colour channel or each feature. A negative axis
// counts from the end.
func NormalizeAxis(axis int, mean, std []float64) Transform {
	a := affine{axis: axis, mean: slices.Clone(mean)}
	for _, s := range std {
		a.scale = append(a.scale, 1/s)
	}
	return a
}

// Scale gives x * factor, with the result type of [Normalize].
func Scale(factor float64) Transform { return affine{mean: []float64{0}, scale: []float64{factor}} }

// affine is (x - mean) * scale, with one value of each or one for each entry
// of axis.
type affine struct {
	axis        int
	mean, scale []float64
}

// then returns a and b as one step, if they can be.
func (a affine) then(b affine) (affine, bool) {
	if len(a.mean) != 1 || a.scale[0] == 0 {
		return affine{}, false
	}
	both := affine{axis: b.axis}
	for i := range b.mean {
		both.mean = append(both.mean, a.mean[0]+b.mean[i]/a.scale[0])
		both.scale = append(both.scale, a.scale[0]*b.scale[i])
	}
	return both, both.check() == nil
}

func (a affine) check() error {
	if len(a.mean) == 0 || len(a.mean) != len(a.scale) {
		return invalidf("%d means and %d stds", len(a.mean), len(a.scale))
	}
	for i := range a.mean {
		if !(math.Abs(a.mean[i]) <= math.MaxFloat32 && math.Abs(a.scale[i]) <= math.MaxFloat32) {
			return invalidf("cannot normalise with mean %v and std %v (entry %d)", a.mean[i], 1/a.scale[i], i)
		}
	}
	return nil
}

func (a affine) Bind(in Field) (Field, TransformFunc, error) {
	n, err := a.prepare(in)
	if err != nil {
		return in, nil, err
	}
	if in.DType != tensor.Float64 {
		in.DType = tensor.Float32
	}
	return in, n.apply, nil
}

// kernelSources are the types that the vector loops read.
var kernelSources = map[tensor.DType]convert.Source{
	tensor.Bool:     convert.Uint8,
	tensor.Uint8:    convert.Uint8,
	tensor.Int8:     convert.Int8,
	tensor.Uint16:   convert.Uint16,
	tensor.Int16:    convert.Int16,
	tensor.Float16:  convert.Float16,
	tensor.BFloat16: convert.BFloat16,
	tensor.Float32:  convert.Float32,
}

// normalizer is an affine bound to a field. It takes any number of whole
// samples at once.
type normalizer struct {
	affine
	stride int // elements that share an entry of mean and scale

	vectorised      bool
	source          convert.Source
	size            int // of a source element
	run             int // elements in one call of the kernel
	width           int // entries of mean32 and scale32 in one call
	mean32, scale32 []float32
}

func (a affine) prepare(in Field) (*normalizer, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	n := &normalizer{affine: a, stride: math.MaxInt / 8, size: in.DType.Size(), width: 1}
	if len(a.mean) > 1 {
		length, stride, err := splitAxis(in, a.axis)
		if err != nil {
			return nil, err
		}
		if length != len(a.mean) {
			return nil, invalidf("%d means for axis %d of %v, which has %d entries", len(a.mean), a.axis, in, length)
		}
		n.stride = max(1, stride)
	}
	n.source, n.vectorised = kernelSources[in.DType]
	n.run = n.stride
	entries, repeat := len(a.mean), 1
	if n.stride < 64 {
		// Runs this short are slow, so spell the values out for each element,
		// over enough periods to make a call worth while.
		period := len(a.mean) * n.stride
		entries, repeat = period*max(1, 512/period), n.stride
		n.run, n.width = entries, entries
	}
	for i := range entries {
		entry := i / repeat % len(a.mean)
		n.mean32 = append(n.mean32, float32(a.mean[entry]))
		n.scale32 = append(n.scale32, float32(a.scale[entry]))
	}
	return n, nil
}

// convert needs n.vectorised. It prefetches ahead, which is nil or as long as
// src.
func (n *normalizer) convert(dst []float32, src, ahead []byte) {
	for entry := 0; len(dst) > 0; entry += n.width {
		if entry == len(n.mean32) {
			entry = 0
		}
		run := min(n.run, len(dst))
		convert.Normalize(dst[:run], src, ahead, n.source, n.mean32[entry:][:n.width], n.scale32[entry:][:n.width])
		dst, src, ahead = dst[run:], src[run*n.size:], ahead[min(run*n.size, len(ahead)):]
	}
}

func (n *normalizer) apply(dst, src tensor.Tensor, _ *rand.Rand) error {
	switch src.DType() {
	case tensor.Float64:
		normalizeWide[float64, float64](n, dst, src)
	case tensor.Int32:
		normalizeWide[float32, int32](n, dst, src)
	case tensor.Uint32:
		normalizeWide[float32, uint32](n, dst, src)
	case tensor.Int64:
		normalizeWide[float32, int64](n, dst, src)
	case tensor.Uint64:
		normalizeWide[float32, uint64](n, dst, src)
	case tensor.Float8E4M3, tensor.Float8E5M2:
		if err := tensor.Copy(dst, src); err != nil {
			return err
		}
		normalizeWide[float32, float32](n, dst, dst)
	default:
		n.convert(tensor.MustValues[float32](dst), src.Bytes(), nil)
	}
	return nil
}

// normalizeWide works in float64, so that values such as timestamps keep
// their low digits until the mean is gone.
func normalizeWide[D float32 | float64, S int32 | uint32 | int64 | uint64 | float32 | float64](n *normalizer, dst, src tensor.Tensor) {
	out := tensor.MustValues[D](dst)
	entry, left := 0, n.stride
	for i, v := range tensor.MustValues[S](src) {
		out[i] = D((float64(v) - n.mean[entry]) * n.scale[entry])
		if left--; left == 0 {
			if entry, left = entry+1, n.stride; entry == len(n.mean) {
				entry = 0
			}
		}
	}
}
