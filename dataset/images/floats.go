package images

import (
	"encoding/binary"
	"image"
	"math"
)

// resizeInFloats is for what does not fit in lanes: values of 16 bits, and weights below zero.
func (f Format) resizeInFloats(dst []byte, img image.Image, across, down axis) {
	top, valueBytes := float64(math.MaxUint8), 1
	if f.Bits == 16 {
		top, valueBytes = math.MaxUint16, 2
	}
	settle := func(sum float64) float64 { return min(max(math.Floor(sum+0.5), 0), top) }
	firsts, weights := make([]int, across.to), make([]float64, across.to*across.taps())
	for x := range firsts {
		firsts[x] = across.weigh(weights[x*across.taps():][:across.taps()], x)
	}
	// Only the last taps rows are needed at any time.
	length, taps, read := across.to*f.Channels, down.taps(), 0
	wide, rows, downward := make([]float64, across.from*f.Channels), make([]float64, taps*length), make([]float64, taps)
	for y := range down.to {
		first := down.weigh(downward, y)
		for read = max(read, first); read < first+taps; read++ {
			readFloats(wide, img, read, top)
			for i := range length {
				x, sum := i/f.Channels, 0.0
				for tap, weight := range weights[x*across.taps():][:across.taps()] {
					sum += weight * wide[(firsts[x]+tap)*f.Channels+i%f.Channels]
				}
				rows[read%taps*length+i] = settle(sum)
			}
		}
		out := dst[y*f.Width*f.Channels*valueBytes:]
		for i := range length {
			sum := 0.0
			for tap, weight := range downward {
				sum += weight * rows[(first+tap)%taps*length+i]
			}
			if valueBytes == 2 {
				binary.LittleEndian.PutUint16(out[2*i:], uint16(settle(sum)))
			} else {
				out[i] = byte(settle(sum))
			}
		}
	}
}

// readFloats gives one channel or three, as dst has room for, from 0 to top.
func readFloats(dst []float64, img image.Image, y int, top float64) {
	width, scale := img.Bounds().Dx(), top/math.MaxUint16
	pixels := img.(image.RGBA64Image) // as all of the standard library's are
	for x := range width {
		c := pixels.RGBA64At(x, y)
		red, green, blue := scale*float64(c.R), scale*float64(c.G), scale*float64(c.B)
		if len(dst) == width {
			dst[x] = 0.299*red + 0.587*green + 0.114*blue
		} else {
			dst[3*x], dst[3*x+1], dst[3*x+2] = red, green, blue
		}
	}
}
