package images

import (
	"image"
	"image/color"
	"math"
	"slices"
	"sync"
)

// A pixel holds its three channels in lanes of 21 bits, so that one multiplication weighs them all.
type pixel = uint64

const (
	weightBits = 13 // a byte times a weight fits in a lane
	laneBits   = weightBits + 8
	eachLane   = 1 | 1<<laneBits | 1<<(2*laneBits)
	half       = eachLane << (weightBits - 1)
)

func pack(a, b, c byte) pixel { return pixel(a) | pixel(b)<<laneBits | pixel(c)<<(2*laneBits) }

// rounded turns a weighted sum back into a pixel.
func rounded(sum uint64) pixel { return (sum + half) >> weightBits & (255 * eachLane) }

// A filter is the triangle of Pillow's BILINEAR along one axis. Each output is a weighted sum of taps inputs, from its start.
type filter struct {
	from, to, taps int
	starts         []int
	weights        []uint64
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
		before, running := uint64(0), 0.0
		for tap := range f.taps {
			running += weight(tap)
			now := uint64(running/sum*(1<<weightBits) + 0.5)
			f.weights, before = append(f.weights, now-before), now
		}
		f.starts = append(f.starts, start)
	}
}

// apply filters one row.
func (f *filter) apply(dst, src []pixel) {
	taps, weights := f.taps, f.weights
	for x, start := range f.starts[:len(dst)] {
		from, by := src[start:][:taps], weights[x*taps:][:taps]
		var sum uint64
		for tap, weight := range by {
			sum += weight * from[tap]
		}
		dst[x] = rounded(sum)
	}
}

// resizer holds what one image after another needs.
type resizer struct {
	across, down     filter
	wide, rows, sums []pixel
}

var resizers = sync.Pool{New: func() any { return new(resizer) }}

func sized(buffer []pixel, n int) []pixel { return slices.Grow(buffer[:0], n)[:n] }

// resize filters each row as it is read, and then the columns. A JPEG's colours are converted last, when the pixels are fewest.
func (s size) resize(dst []byte, img image.Image) {
	r := resizers.Get().(*resizer)
	defer resizers.Put(r)
	width, height := img.Bounds().Dx(), img.Bounds().Dy()
	r.across.prepare(width, s.width)
	r.down.prepare(height, s.height)
	// Only the last taps rows are needed at any time.
	taps, read := r.down.taps, 0
	r.wide, r.rows, r.sums = sized(r.wide, width), sized(r.rows, taps*s.width), sized(r.sums, s.width)
	row := func(y int) []pixel { return r.rows[y%taps*s.width:][:s.width] }
	_, isYCbCr := img.(*image.YCbCr)
	for y, start := range r.down.starts {
		for ; read < start+taps; read++ {
			if width == s.width {
				readRow(row(read), img, read)
			} else {
				readRow(r.wide, img, read)
				r.across.apply(row(read), r.wide)
			}
		}
		clear(r.sums)
		for tap, weight := range r.down.weights[y*taps:][:taps] {
			if weight > 0 {
				addWeighted(r.sums, row(start+tap), weight)
			}
		}
		s.writeRow(dst[y*s.width*s.channels:], r.sums, isYCbCr)
	}
}

func addWeighted(sums []uint64, row []pixel, weight uint64) {
	for x, p := range row[:len(sums)] {
		sums[x] += weight * p
	}
}

func (s size) writeRow(dst []byte, sums []uint64, isYCbCr bool) {
	for x, sum := range sums {
		p := rounded(sum)
		red, green, blue := byte(p), byte(p>>laneBits), byte(p>>(2*laneBits))
		if isYCbCr {
			red, green, blue = color.YCbCrToRGB(red, green, blue)
		}
		if s.channels == 1 {
			dst[x] = byte((19595*uint32(red) + 38470*uint32(green) + 7471*uint32(blue) + 1<<15) >> 16)
		} else {
			out := dst[3*x:][:3]
			out[0], out[1], out[2] = red, green, blue
		}
	}
}

// readRow gives red, green and blue, or a JPEG's own channels. The decoders' images start at the origin.
func readRow(dst []pixel, img image.Image, y int) {
	dropAlpha := func(row []byte) {
		for x := range dst {
			p := row[4*x:][:3]
			dst[x] = pack(p[0], p[1], p[2])
		}
	}
	switch img := img.(type) {
	case *image.RGBA: // the decoders use it only for opaque images
		dropAlpha(img.Pix[y*img.Stride:])
	case *image.NRGBA:
		dropAlpha(img.Pix[y*img.Stride:])
	case *image.Gray:
		for x, grey := range img.Pix[y*img.Stride:][:len(dst)] {
			dst[x] = pixel(grey) * eachLane
		}
	case *image.YCbCr:
		shift := chromaShifts[img.SubsampleRatio] & 3
		cb, cr := img.Cb[img.COffset(0, y):], img.Cr[img.COffset(0, y):]
		for x, luma := range img.Y[y*img.YStride:][:len(dst)] {
			dst[x] = pack(luma, cb[x>>shift], cr[x>>shift])
		}
	default:
		for x := range dst {
			switch c := img.At(x, y).(type) {
			case color.NRGBA64:
				dst[x] = pack(byte(c.R>>8), byte(c.G>>8), byte(c.B>>8))
			default:
				plain := color.NRGBAModel.Convert(c).(color.NRGBA)
				dst[x] = pack(plain.R, plain.G, plain.B)
			}
		}
	}
}

// chromaShifts has the logarithm of the pixels in a row that share a colour.
var chromaShifts = map[image.YCbCrSubsampleRatio]uint{
	image.YCbCrSubsampleRatio420: 1, image.YCbCrSubsampleRatio422: 1, image.YCbCrSubsampleRatio410: 2, image.YCbCrSubsampleRatio411: 2,
}
