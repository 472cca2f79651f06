package dataset

import (
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/tensorbench/tensorbench/tensor"
)

// RandomFlip reverses one axis of the sample with the given probability. A
// negative axis counts from the end, so -1 mirrors an image stored as rows.
func RandomFlip(axis int, probability float64) Transform {
	return bindFunc(func(in Field) (Field, TransformFunc, error) {
		if !(probability >= 0 && probability <= 1) {
			return in, nil, invalidf("a probability of %v", probability)
		}
		length, stride, err := splitAxis(in, axis)
		entry := stride * in.DType.Size()
		return in, func(dst, src tensor.Tensor, rng *rand.Rand) error {
			to, from := dst.Bytes(), src.Bytes()
			if rng.Float64() >= probability {
				copy(to, from)
				return nil
			}
			for line := length * entry; len(from) > 0; to, from = to[line:], from[line:] {
				reverse(to[:line], from[:line], entry)
			}
			return nil
		}, err
	})
}

// reverse copies the entries of src, each of size bytes, in reverse order.
func reverse(dst, src []byte, size int) {
	le := binary.LittleEndian
	switch size {
	case 1:
		for ; len(src) >= 8; dst, src = dst[8:], src[:len(src)-8] {
			le.PutUint64(dst, bits.ReverseBytes64(le.Uint64(src[len(src)-8:])))
		}
		for i, b := range src {
			dst[len(src)-1-i] = b
		}
		return
	case 3:
		for ; len(src) >= 3; dst, src = dst[3:], src[:len(src)-3] {
			*(*[3]byte)(dst) = [3]byte(src[len(src)-3:])
		}
	case 4:
		for ; len(src) >= 8; dst, src = dst[8:], src[:len(src)-8] {
			le.PutUint64(dst, bits.RotateLeft64(le.Uint64(src[len(src)-8:]), 32))
		}
	}
	for ; len(src) > 0; dst, src = dst[size:], src[:len(src)-size] {
		copy(dst, src[len(src)-size:])
	}
}

// RandomCrop cuts a window of the given shape from a random place in the
// sample. The shape has one length for each axis; 0 keeps an axis whole. Each
// axis that is cut first gets padding zeros at both ends, so RandomCrop(4, 0,
// 32, 32) shifts a 3 x 32 x 32 image by up to four pixels.
func RandomCrop(padding int, shape ...int) Transform {
	return crop{padding, slices.Clone(shape), (*rand.Rand).IntN}
}

// CenterCrop cuts a window of the given shape from the middle of the sample.
// The shape has one length for each axis; 0 keeps an axis whole.
func CenterCrop(shape ...int) Transform {
	return crop{0, slices.Clone(shape), func(_ *rand.Rand, places int) int { return (places - 1) / 2 }}
}

type crop struct {
	padding int
	shape   []int
	choose  func(rng *rand.Rand, places int) int
}

// cropAxis holds lengths in entries and strides in bytes.
type cropAxis struct{ from, to, padding, fromStride, toStride int }

const maxCropRank = 8

func (c crop) Bind(in Field) (Field, TransformFunc, error) {
	if len(c.shape) != len(in.Shape) || len(c.shape) == 0 || len(c.shape) > maxCropRank {
		return in, nil, invalidf("cannot crop %v to %v: give a length for each of its 1 to %d axes, 0 to keep one whole", in, c.shape, maxCropRank)
	}
	out := Field{in.Name, in.DType, slices.Clone(in.Shape)}
	var axes []cropAxis
	fromStride, toStride := in.DType.Size(), in.DType.Size()
	for i, length := range slices.Backward(c.shape) {
		if c.padding < 0 || length < 0 || length > in.Shape[i]+2*c.padding {
			return in, nil, invalidf("cannot crop %v to %v with padding %d", in, c.shape, c.padding)
		}
		axis := cropAxis{in.Shape[i], in.Shape[i], 0, fromStride, toStride}
		if length > 0 {
			axis.to, axis.padding, out.Shape[i] = length, c.padding, length
		}
		// Whole axes at the end are copied as part of the entries before them.
		if length > 0 || len(axes) > 0 || i == 0 {
			axes = slices.Insert(axes, 0, axis)
		}
		fromStride, toStride = fromStride*axis.from, toStride*axis.to
	}
	return out, func(dst, src tensor.Tensor, rng *rand.Rand) error {
		var starts [maxCropRank]int
		for i, axis := range axes {
			// An axis without a choice draws nothing, so that an image with
			// channels and its mask without them get the same window.
			if places := axis.from + 2*axis.padding - axis.to + 1; places > 1 {
				starts[i] = c.choose(rng, places)
			}
			starts[i] -= axis.padding
		}
		if c.padding > 0 {
			clear(dst.Bytes())
		}
		copyWindow(dst.Bytes(), src.Bytes(), axes, starts[:])
		return nil
	}, nil
}

// copyWindow copies the part of the window that lies inside src.
func copyWindow(dst, src []byte, axes []cropAxis, starts []int) {
	axis, start := &axes[0], starts[0]
	first, end := max(0, -start), min(axis.to, axis.from-start)
	if first >= end {
		return
	}
	if len(axes) == 1 {
		copy(dst[first*axis.toStride:end*axis.toStride], src[(first+start)*axis.fromStride:])
		return
	}
	if len(axes) == 2 { // spares each short line of an image a call and its clipping
		line, shift := &axes[1], starts[1]
		left, right := max(0, -shift), min(line.to, line.from-shift)
		to, from, size := left*line.toStride, (left+shift)*line.fromStride, (right-left)*line.toStride
		for i := first; i < end && size > 0; i++ {
			copy(dst[i*axis.toStride+to:][:size], src[(i+start)*axis.fromStride+from:])
		}
		return
	}
	for i := first; i < end; i++ {
		copyWindow(dst[i*axis.toStride:], src[(i+start)*axis.fromStride:], axes[1:], starts[1:])
	}
}

// GaussianNoise adds noise of mean 0 and the given standard deviation to each
// element of a float32 or float64 field.
func GaussianNoise(std float64) Transform {
	return bindFunc(func(in Field) (Field, TransformFunc, error) {
		if !(std >= 0) || math.IsInf(std, 0) {
			return in, nil, invalidf("noise with a std of %v", std)
		}
		switch in.DType {
		case tensor.Float32:
			return in, addNoise[float32](std), nil
		case tensor.Float64:
			return in, addNoise[float64](std), nil
		}
		return in, nil, invalidf("noise needs float32 or float64, not %v; put Convert or Normalize before it", in.DType)
	})
}

func addNoise[T float32 | float64](std float64) TransformFunc {
	return func(dst, src tensor.Tensor, rng *rand.Rand) error {
		out := tensor.MustValues[T](dst)
		for i, v := range tensor.MustValues[T](src) {
			out[i] = v + T(rng.NormFloat64()*std)
		}
		return nil
	}
}
