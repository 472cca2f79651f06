package images

import (
	"image"
	"image/color"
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

// A filter holds the weights of an axis as integers. Each output is a weighted sum of taps inputs, from its start.
type filter struct {
	axis    axis
	taps    int
	starts  []int
	weights []uint64
}

func (f *filter) prepare(a axis) {
	if f.axis == a {
		return
	}
	f.axis, f.taps, f.starts, f.weights = a, a.taps(), f.starts[:0], f.weights[:0]
	weights := make([]float64, f.taps)
	for i := range a.to {
		f.starts = append(f.starts, a.weigh(weights, i))
		// Rounding the running sum makes the weights add up to exactly one.
		before, running := uint64(0), 0.0
		for _, weight := range weights {
			running += weight
			now := uint64(running*(1<<weightBits) + 0.5)
			f.weights, before = append(f.weights, now-before), now
		}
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
func (f Format) resize(dst []byte, img image.Image, across, down axis) {
	r := resizers.Get().(*resizer)
	defer resizers.Put(r)
	r.across.prepare(across)
	r.down.prepare(down)
	// Only the last taps rows are needed at any time.
	taps, read := r.down.taps, 0
	r.wide, r.rows, r.sums = sized(r.wide, across.from), sized(r.rows, taps*across.to), sized(r.sums, across.to)
	row := func(y int) []pixel { return r.rows[y%taps*across.to:][:across.to] }
	_, isYCbCr := img.(*image.YCbCr)
	for y, start := range r.down.starts {
		for read = max(read, start); read < start+taps; read++ {
			if across.from == across.to && across.start == 0 {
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
		f.writeRow(dst[y*f.Width*f.Channels:], r.sums, isYCbCr)
	}
}

func addWeighted(sums []uint64, row []pixel, weight uint64) {
	for x, p := range row[:len(sums)] {
		sums[x] += weight * p
	}
}

func (f Format) writeRow(dst []byte, sums []uint64, isYCbCr bool) {
	for x, sum := range sums {
		p := rounded(sum)
		red, green, blue := byte(p), byte(p>>laneBits), byte(p>>(2*laneBits))
		if isYCbCr {
			red, green, blue = color.YCbCrToRGB(red, green, blue)
		}
		if f.Channels == 1 {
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
	case *image.RGBA: // it is opaque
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
			c := color.NRGBAModel.Convert(img.At(x, y)).(color.NRGBA)
			dst[x] = pack(c.R, c.G, c.B)
		}
	}
}

// chromaShifts has the logarithm of the pixels in a row that share a colour.
var chromaShifts = map[image.YCbCrSubsampleRatio]uint{
	image.YCbCrSubsampleRatio420: 1, image.YCbCrSubsampleRatio422: 1, image.YCbCrSubsampleRatio410: 2, image.YCbCrSubsampleRatio411: 2,
}
