// Package convert holds the loader's vector loops: it widens samples to float32 and normalises them in one pass.
//
// Each assembly loop has a plain Go twin that gives the same bits, for other processors and the noasm
// build tag. The amd64 code is generated in ../asm, a module of its own so that users do not depend on avo.
package convert

import (
	"encoding/binary"
	"math"
)

//go:generate go run -C ../asm ./convert -out ../convert/convert_avx2_amd64.s -stubs ../convert/convert_avx2_amd64.go -pkg convert

// Source is an element type that float32 holds exactly.
type Source uint8

// The types that [Normalize] reads.
const (
	Uint8 Source = iota
	Int8
	Uint16
	Int16
	Float16
	BFloat16
	Float32
	convertSources
)

var convertSizes = [convertSources]int{1, 1, 2, 2, 2, 2, 4}

// convertLanes is the shortest row that the vector loops take.
const convertLanes = 8

// A convertLoop is [Normalize] for n >= convertLanes elements.
type convertLoop func(dst *float32, src, ahead *byte, mean, scale *float32, n int)

// Normalize sets dst[i] = (float32(src[i]) - mean) * scale, with the
// same bits on every processor. The slices mean and scale hold either one
// value for all elements or one for each. dst must not overlap src.
//
// Meanwhile it prefetches ahead, a row as long as src that the caller will
// need soon; a random gather is otherwise bound by memory latency. ahead may
// be nil.
func Normalize(dst []float32, src, ahead []byte, from Source, mean, scale []float32) {
	n := len(dst)
	src = src[:n*convertSizes[from]]
	loop := convertLoops[from].shared
	if len(mean) > 1 {
		mean, scale, loop = mean[:n], scale[:n], convertLoops[from].each
	}
	if loop == nil || n < convertLanes {
		convertNormalizeGo(dst, src, from, mean, scale)
		return
	}
	if len(ahead) == 0 {
		ahead = src
	}
	loop(&dst[0], &src[0], &ahead[0], &mean[0], &scale[0], n)
}

// Rows is [Normalize], with one mean and scale, from each of the
// first count rows to its share of dst. With each row it prefetches the one
// lookahead places on, if there is one.
func Rows(dst []float32, rows [][]byte, count, lookahead int, from Source, mean, scale []float32) {
	width, loop := len(dst)/count, convertLoops[from].shared
	size := width * convertSizes[from]
	for i, row := range rows[:count] {
		if out := dst[i*width:][:width]; loop == nil || width < convertLanes {
			convertNormalizeGo(out, row, from, mean[:1], scale[:1])
		} else {
			loop(&out[0], &row[:size][0], &rows[min(i+lookahead, len(rows)-1)][0], &mean[0], &scale[0], width)
		}
	}
}

// Prefetch asks for row to be brought into the cache.
func Prefetch(row []byte) {
	if len(row) > 0 {
		convertPrefetch(&row[0], len(row))
	}
}

func convertNormalizeGo(dst []float32, src []byte, from Source, mean, scale []float32) {
	if from == Uint8 && len(mean) == 1 { // images are worth a loop of their own
		m, s := mean[0], scale[0]
		for i, v := range src[:len(dst)] {
			dst[i] = (float32(v) - m) * s
		}
		return
	}
	convertWiden(dst, src, from)
	if len(mean) == 1 {
		m, s := mean[0], scale[0]
		for i, v := range dst {
			dst[i] = (v - m) * s
		}
		return
	}
	for i, v := range dst {
		dst[i] = (v - mean[i]) * scale[i]
	}
}

func convertWiden(dst []float32, src []byte, from Source) {
	le := binary.LittleEndian
	switch from {
	case Uint8:
		for i := range dst {
			dst[i] = float32(src[i])
		}
	case Int8:
		for i := range dst {
			dst[i] = float32(int8(src[i]))
		}
	case Uint16:
		for i := range dst {
			dst[i] = float32(le.Uint16(src[2*i:]))
		}
	case Int16:
		for i := range dst {
			dst[i] = float32(int16(le.Uint16(src[2*i:])))
		}
	case Float16:
		for i := range dst {
			half := uint32(le.Uint16(src[2*i:]))
			bits := half&0x8000<<16 | half&0x7fff<<13
			if half&0x7c00 == 0x7c00 {
				bits |= 0x7f800000
			}
			// The product moves the exponent's bias from 15 to 127.
			dst[i] = math.Float32frombits(bits) * 0x1p112
		}
	case BFloat16:
		for i := range dst {
			dst[i] = math.Float32frombits(uint32(le.Uint16(src[2*i:])) << 16)
		}
	case Float32:
		for i := range dst {
			dst[i] = math.Float32frombits(le.Uint32(src[4*i:]))
		}
	}
}
