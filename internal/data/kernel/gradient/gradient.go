// Package gradient holds the checkpointer's vector loops: sums, norms, and copies that bypass the cache.
//
// Each assembly loop has a plain Go twin that gives the same bits, for other processors and the noasm
// build tag. The amd64 code is generated in ../asm, a module of its own so that users do not depend on avo.
package gradient

import (
	"math"
	"unsafe"
)

//go:generate go run -C ../asm ./gradient -out ../gradient/gradient_amd64.s -stubs ../gradient/gradient_stubs_amd64.go -pkg gradient

// Float is the element type of the gradient loops.
type Float interface{ float32 | float64 }

// Value i is summed in lane i%16, in assembly and in Go alike, and the explicit
// conversions below forbid fused multiply-adds. So every processor gives the
// same bits.
const gradientLanes = 16

type gradientSums = [gradientLanes]float64

func gradientTotal(s *gradientSums) float64 {
	for half := gradientLanes / 2; half > 0; half /= 2 {
		for i := range half {
			s[i] += s[i+half]
		}
	}
	return s[0]
}

func gradientIsSingle[T Float]() bool { return unsafe.Sizeof(T(0)) == 4 }

// Set sets dst to weight*src and returns the sum of dst's squares.
func Set[T Float](dst, src []T, weight T) float64 {
	var sums gradientSums
	dst = dst[:len(src)]
	done := gradientSetVector(dst, src, weight, &sums)
	gradientSetGo(dst[done:], src[done:], weight, &sums)
	return gradientTotal(&sums)
}

// Stream is Set for a dst that will have left the cache before it
// is next used. It does not fetch dst only to overwrite it.
func Stream[T Float](dst, src []T, weight T) float64 {
	var sums gradientSums
	dst = dst[:len(src)]
	done := gradientStreamVector(dst, src, weight, &sums)
	gradientSetGo(dst[done:], src[done:], weight, &sums)
	return gradientTotal(&sums)
}

func gradientSetGo[T Float](dst, src []T, weight T, sums *gradientSums) {
	dst = dst[:len(src)]
	for i, x := range src {
		v := weight * x
		dst[i] = v
		sums[i%gradientLanes] += float64(float64(v) * float64(v))
	}
}

// Add adds weight*src to dst and returns the sum of dst's squares.
func Add[T Float](dst, src []T, weight T) float64 {
	var sums gradientSums
	dst = dst[:len(src)]
	done := gradientAddVector(dst, src, weight, &sums)
	gradientAddGo(dst[done:], src[done:], weight, &sums)
	return gradientTotal(&sums)
}

func gradientAddGo[T Float](dst, src []T, weight T, sums *gradientSums) {
	dst = dst[:len(src)]
	for i, x := range src {
		v := dst[i] + T(weight*x) //nolint:unconvert // forbids fusing
		dst[i] = v
		sums[i%gradientLanes] += float64(float64(v) * float64(v))
	}
}

// Divide sets dst, which may be src, to src/divisor and returns the sum
// of dst's squares. The divisor need not fit a float32.
func Divide[T Float](dst, src []T, divisor float64) float64 {
	var sums gradientSums
	dst = dst[:len(src)]
	done := gradientDivideVector(dst, src, divisor, &sums)
	gradientDivideGo(dst[done:], src[done:], divisor, &sums)
	return gradientTotal(&sums)
}

func gradientDivideGo[T Float](dst, src []T, divisor float64, sums *gradientSums) {
	dst = dst[:len(src)]
	inverse := 1 / divisor
	for i, x := range src {
		var v T
		if gradientIsSingle[T]() {
			v = T(float64(x) * inverse) // 29 spare bits hide the inverse's rounding
		} else {
			v = T(float64(x) / divisor)
		}
		dst[i] = v
		sums[i%gradientLanes] += float64(float64(v) * float64(v))
	}
}

// Distance returns the sum of the squares of a-b.
func Distance[T Float](a, b []T) float64 {
	var sums gradientSums
	a = a[:len(b)]
	done := gradientDistanceVector(a, b, &sums)
	gradientDistanceGo(a[done:], b[done:], &sums)
	return gradientTotal(&sums)
}

func gradientDistanceGo[T Float](a, b []T, sums *gradientSums) {
	a = a[:len(b)]
	for i, y := range b {
		d := float64(a[i]) - float64(y)
		sums[i%gradientLanes] += float64(d * d)
	}
}

// Bound returns a bound on the magnitudes in src: the greatest one for
// float32, and that with its low 32 bits set for float64. The bound is finite
// exactly when every value is.
func Bound[T Float](src []T) float64 {
	word, done := gradientGreatestWordVector(src)
	word = max(word, gradientGreatestWordGo(src[done:]))
	if gradientIsSingle[T]() {
		return float64(math.Float32frombits(word))
	}
	return math.Float64frombits(uint64(word)<<32 | math.MaxUint32)
}

// Without their signs, floats sort as their bits do, with Inf and NaN on top.
func gradientGreatestWordGo[T Float](src []T) (word uint32) {
	for _, x := range src {
		if gradientIsSingle[T]() {
			word = max(word, math.Float32bits(float32(x))&math.MaxInt32)
		} else {
			word = max(word, uint32(math.Float64bits(float64(x))>>32)&math.MaxInt32)
		}
	}
	return word
}

// StreamCopy copies src to dst without bringing dst into the cache. They must
// not overlap.
func StreamCopy(dst, src []byte) {
	dst = dst[:len(src)]
	head := copy(dst[:min(len(dst), int(-uintptr(unsafe.Pointer(unsafe.SliceData(dst)))%64))], src)
	done := head + gradientStreamCopyVector(dst[head:], src[head:])
	copy(dst[done:], src[done:])
}
