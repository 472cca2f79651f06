package images

import (
	"image"
	"image/color"
	"math"
	"slices"
	"sync"
)

// weightBits is the precision of a filter's weights. Sums of bytes times weights fit in 32 bits.
const weightBits = 22

// A filter is the triangle of Pillow's BILINEAR along one axis. Each output is a weighted sum of taps inputs, from its start.
type filter struct {
	from, to, taps int
	starts         []int
	weights        []uint32
}

func (f *filter) prepare(from, to int) {
	if f.from == from && f.to == to {
		return
	}
	scale := float64(from) / float64(to)
	reach := max(scale, 1)
	f.from, f.to, f.taps = from, to, min(int(math.Ceil(2*reach)), from)
	f.starts, f.weights = f.starts[:0], f.weights[:0]
	for i := range to {
		centre := (float64(i) + 0.5) * scale
		start := min(max(int(centre-reach+0.5), 0), from-f.taps)
		weight := func(tap int) float64 { return max(1-math.Abs(float64(start+tap)+0.5-centre)/reach, 0) }
		sum := 0.0
		for tap := range f.taps {
			sum += weight(tap)
		}
		// Rounding the running sum makes the weights add up to exactly one.
		before, running := uint32(0), 0.0
		for tap := range f.taps {
			running += weight(tap)
			now := uint32(running/sum*(1<<weightBits) + 0.5)
			f.weights, before = append(f.weights, now-before), now
		}
		f.starts = append(f.starts, start)
	}
}

// resizer holds what one image after another needs.
type resizer struct {
	across, down filter
	row, narrow  []byte
	sums         []uint32
}

var resizers = sync.Pool{New: func() any { return new(resizer) }}

// resize filters each row as it is converted, and then the columns.
func (s size) resize(dst []byte, img image.Image) {
	r := resizers.Get().(*resizer)
	defer resizers.Put(r)
	width, height, stride := img.Bounds().Dx(), img.Bounds().Dy(), s.width*s.channels
	r.across.prepare(width, s.width)
	r.down.prepare(height, s.height)
	r.row = slices.Grow(r.row[:0], 3*width)[:3*width]
	if height == s.height {
		for y := range height {
			r.readRow(dst[y*stride:][:stride], img, y, s.channels)
		}
		return
	}
	// Only the last taps rows are needed at any time.
	const half = 1 << (weightBits - 1)
	taps, read := r.down.taps, 0
	r.narrow, r.sums = slices.Grow(r.narrow[:0], taps*stride)[:taps*stride], slices.Grow(r.sums[:0], stride)[:stride]
	for y, start := range r.down.starts {
		for ; read < start+taps; read++ {
			r.readRow(r.narrow[read%taps*stride:][:stride], img, read, s.channels)
		}
		sums := r.sums
		clear(sums)
		for tap, weight := range r.down.weights[y*taps:][:taps] {
			for x, value := range r.narrow[(start+tap)%taps*stride:][:len(sums)] {
				sums[x] += weight * uint32(value)
			}
		}
		out := dst[y*stride:][:len(sums)]
		for x, sum := range sums {
			out[x] = byte((sum + half) >> weightBits)
		}
	}
}

func (r *resizer) readRow(dst []byte, img image.Image, y, channels int) {
	const half = 1 << (weightBits - 1)
	f := &r.across
	if f.from == f.to && channels == 3 {
		toRGB(dst, img, y)
		return
	}
	row := r.row
	if toRGB(row, img, y); channels == 1 {
		for x := range f.from {
			row[x] = byte((19595*uint32(row[3*x]) + 38470*uint32(row[3*x+1]) + 7471*uint32(row[3*x+2]) + 1<<15) >> 16)
		}
	}
	for x, start := range f.starts {
		weights := f.weights[x*f.taps:][:f.taps]
		var red, green, blue uint32 = half, half, half
		if channels == 1 {
			for tap, weight := range weights {
				red += weight * uint32(row[start+tap])
			}
			dst[x] = byte(red >> weightBits)
			continue
		}
		for tap, weight := range weights {
			pixel := row[3*(start+tap):][:3]
			red, green, blue = red+weight*uint32(pixel[0]), green+weight*uint32(pixel[1]), blue+weight*uint32(pixel[2])
		}
		*(*[3]byte)(dst[3*x:]) = [3]byte{byte(red >> weightBits), byte(green >> weightBits), byte(blue >> weightBits)}
	}
}

// toRGB converts one row. The decoders' images start at the origin.
func toRGB(dst []byte, img image.Image, y int) {
	width := img.Bounds().Dx()
	dropAlpha := func(row []byte) {
		for x := range width {
			*(*[3]byte)(dst[3*x:]) = [3]byte(row[4*x:])
		}
	}
	switch img := img.(type) {
	case *image.RGBA: // the decoders use it only for opaque images
		dropAlpha(img.Pix[y*img.Stride:])
	case *image.NRGBA:
		dropAlpha(img.Pix[y*img.Stride:])
	case *image.Gray:
		for x, grey := range img.Pix[y*img.Stride:][:width] {
			*(*[3]byte)(dst[3*x:]) = [3]byte{grey, grey, grey}
		}
	case *image.YCbCr:
		shift := map[image.YCbCrSubsampleRatio]uint{image.YCbCrSubsampleRatio420: 1, image.YCbCrSubsampleRatio422: 1, image.YCbCrSubsampleRatio410: 2, image.YCbCrSubsampleRatio411: 2}[img.SubsampleRatio]
		cb, cr := img.Cb[img.COffset(0, y):], img.Cr[img.COffset(0, y):]
		for x, luma := range img.Y[y*img.YStride:][:width] {
			red, green, blue := color.YCbCrToRGB(luma, cb[x>>shift], cr[x>>shift])
			*(*[3]byte)(dst[3*x:]) = [3]byte{red, green, blue}
		}
	default:
		for x := range width {
			switch c := img.At(x, y).(type) {
			case color.NRGBA64:
				*(*[3]byte)(dst[3*x:]) = [3]byte{byte(c.R >> 8), byte(c.G >> 8), byte(c.B >> 8)}
			default:
				plain := color.NRGBAModel.Convert(c).(color.NRGBA)
				*(*[3]byte)(dst[3*x:]) = [3]byte{plain.R, plain.G, plain.B}
			}
		}
	}
}
