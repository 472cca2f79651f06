package images

import (
	"image"
	"math"
)

// axis is how one side of an image is resized: the stretch from start, of the given length, becomes to pixels.
type axis struct {
	from, to      int
	start, length float64
	filter        Filter
}

// fit resizes an image to the format's size.
func (f Format) fit(dst []byte, img image.Image) {
	width, height := img.Bounds().Dx(), img.Bounds().Dy()
	across, down := axis{width, f.Width, 0, float64(width), f.Filter}, axis{height, f.Height, 0, float64(height), f.Filter}
	long, short := &across, &down // compared with the format's sides
	if across.scale() < down.scale() {
		long, short = short, long
	}
	pixelBytes := len(dst) / (f.Height * f.Width)
	switch f.Fit {
	case Crop:
		long.length = float64(long.to) * short.scale()
		long.start = (float64(long.from) - long.length) / 2
	case Pad:
		short.to = max(int(math.RoundToEven(short.length/long.scale())), 1)
		clear(dst)
		left, top := math.RoundToEven(float64(f.Width-across.to)/2), math.RoundToEven(float64(f.Height-down.to)/2)
		dst = dst[(int(top)*f.Width+int(left))*pixelBytes:]
	}
	if f.Bits == 16 || f.Filter == Bicubic {
		f.resizeInFloats(dst, img, across, down)
	} else {
		f.resize(dst, img, across, down)
	}
}

func (a axis) scale() float64 { return a.length / float64(a.to) }

// reach is how far from its centre an output takes inputs. A filter is widened when it shrinks.
func (a axis) reach() float64 {
	if a.filter == Bicubic {
		return 2 * max(a.scale(), 1)
	}
	return max(a.scale(), 1)
}

func (a axis) taps() int {
	if a.filter == Nearest {
		return 1
	}
	return min(int(math.Ceil(2*a.reach())), a.from)
}

// weigh returns the first input of output i, and stores the weights of the taps from there. They add up to one.
func (a axis) weigh(weights []float64, i int) (first int) {
	centre := a.start + (float64(i)+0.5)*a.scale()
	if a.filter == Nearest {
		weights[0] = 1
		return min(int(centre), a.from-1)
	}
	first = min(max(int(centre-a.reach()+0.5), 0), a.from-len(weights))
	sum := 0.0
	for tap := range weights {
		weights[tap] = a.filter.at(math.Abs(float64(first+tap)+0.5-centre) / max(a.scale(), 1))
		sum += weights[tap]
	}
	for tap := range weights {
		weights[tap] /= sum
	}
	return first
}

// at gives the triangle, or the cubic of Keys with a = -1/2.
func (f Filter) at(x float64) float64 {
	switch {
	case f != Bicubic:
		return max(1-x, 0)
	case x < 1:
		return (1.5*x-2.5)*x*x + 1
	case x < 2:
		return ((2.5-0.5*x)*x-4)*x + 2
	}
	return 0
}
