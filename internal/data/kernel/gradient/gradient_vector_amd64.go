//go:build !noasm

package gradient

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Each function here does the leading whole vectors and returns their length.

func gradientVectorLen(n int) int {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return 0
	}
	return n &^ (gradientLanes - 1)
}

func gradientFirst[P any, T Float](s []T) *P { return (*P)(unsafe.Pointer(&s[0])) }

func gradientSetVector[T Float](dst, src []T, weight T, sums *gradientSums) int {
	n := gradientVectorLen(len(src))
	switch {
	case n == 0:
	case gradientIsSingle[T]():
		gradientSet32AVX2(gradientFirst[float32](dst), gradientFirst[float32](src), n, float32(weight), sums)
	default:
		gradientSet64AVX2(gradientFirst[float64](dst), gradientFirst[float64](src), n, float64(weight), sums)
	}
	return n
}

func gradientStreamVector[T Float](dst, src []T, weight T, sums *gradientSums) int {
	n := gradientVectorLen(len(src))
	switch {
	case n == 0:
	case uintptr(unsafe.Pointer(&dst[0]))%32 != 0: // a streaming store must be aligned
		return gradientSetVector(dst, src, weight, sums)
	case gradientIsSingle[T]():
		gradientStream32AVX2(gradientFirst[float32](dst), gradientFirst[float32](src), n, float32(weight), sums)
	default:
		gradientStream64AVX2(gradientFirst[float64](dst), gradientFirst[float64](src), n, float64(weight), sums)
	}
	return n
}

func gradientAddVector[T Float](dst, src []T, weight T, sums *gradientSums) int {
	n := gradientVectorLen(len(src))
	switch {
	case n == 0:
	case gradientIsSingle[T]():
		gradientAdd32AVX2(gradientFirst[float32](dst), gradientFirst[float32](src), n, float32(weight), sums)
	default:
		gradientAdd64AVX2(gradientFirst[float64](dst), gradientFirst[float64](src), n, float64(weight), sums)
	}
	return n
}

func gradientDivideVector[T Float](dst, src []T, divisor float64, sums *gradientSums) int {
	n := gradientVectorLen(len(src))
	switch {
	case n == 0:
	case gradientIsSingle[T]():
		gradientDivide32AVX2(gradientFirst[float32](dst), gradientFirst[float32](src), n, 1/divisor, sums)
	default:
		gradientDivide64AVX2(gradientFirst[float64](dst), gradientFirst[float64](src), n, divisor, sums)
	}
	return n
}

func gradientDistanceVector[T Float](a, b []T, sums *gradientSums) int {
	n := gradientVectorLen(len(b))
	switch {
	case n == 0:
	case gradientIsSingle[T]():
		gradientDistance32AVX2(gradientFirst[float32](a), gradientFirst[float32](b), n, sums)
	default:
		gradientDistance64AVX2(gradientFirst[float64](a), gradientFirst[float64](b), n, sums)
	}
	return n
}

func gradientGreatestWordVector[T Float](src []T) (word uint32, n int) {
	n = gradientVectorLen(len(src))
	if n == 0 {
		return 0, 0
	}
	mask := uint64(0x7fffffff_00000000)
	if gradientIsSingle[T]() {
		mask = 0x7fffffff_7fffffff
	}
	var words [8]uint32
	gradientGreatestWordAVX2(gradientFirst[byte](src), n*int(unsafe.Sizeof(src[0])), mask, &words)
	return slices.Max(words[:]), n
}

func gradientStreamCopyVector(dst, src []byte) int {
	n := gradientVectorLen(len(src)) &^ 63
	if n > 0 {
		gradientStreamCopyAVX2(&dst[0], &src[0], n)
	}
	return n
}
