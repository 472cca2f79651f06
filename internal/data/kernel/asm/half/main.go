// Command half generates the AVX2 loops between float32 and the two floats of 16 bits.
//
// Each loop takes whole steps of 32 elements, and reports whether it met a NaN, whose bits it leaves to the caller.
// Its streaming form writes past the caches, and needs a destination that is aligned to 32 bytes.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	step      = 32
	unordered = 3    // the predicate of VCMPPS that finds NaN
	ahead     = 2048 // bytes of prefetch; the hardware's own stops at the end of each page
)

// A conversion turns the 16 elements at from into whole vectors, and marks each NaN among them in nan.
type conversion func(from operand.Mem, nan reg.VecVirtual) []reg.VecVirtual

func main() {
	build.ConstraintExpr("!noasm")
	for _, stream := range []bool{false, true} {
		generate("narrowF16", 4, 2, stream, func() conversion { return narrowF16 })
		generate("narrowBF16", 4, 2, stream, narrowBF16)
		generate("widenF16", 2, 4, stream, func() conversion { return widenF16 })
		generate("widenBF16", 2, 4, stream, func() conversion { return widenBF16 })
	}
	build.TEXT("fence", build.NOSPLIT, "func()")
	build.Doc("fence orders streaming stores before those that follow.")
	build.SFENCE()
	build.RET()
	build.Generate()
}

func generate(name string, srcSize, dstSize int, stream bool, prepare func() conversion) {
	store := build.VMOVDQU
	if stream {
		name, store = name+"Stream", build.VMOVNTDQ
	}
	build.TEXT(name, build.NOSPLIT, "func(dst, src *byte, steps int) (nan bool)")
	build.Pragma("noescape")
	dst, src := build.Load(build.Param("dst"), build.GP64()), build.Load(build.Param("src"), build.GP64())
	steps, nan := build.Load(build.Param("steps"), build.GP64()), build.YMM()
	build.VPXOR(nan, nan, nan)
	convert := prepare()

	build.Label("loop")
	for line := 0; line < step*srcSize; line += 64 {
		build.PREFETCHT0(operand.Mem{Base: src, Disp: line + ahead})
	}
	for i := 0; i < step; i += 16 {
		for j, v := range convert(operand.Mem{Base: src, Disp: i * srcSize}, nan) {
			store(v, operand.Mem{Base: dst, Disp: i*dstSize + 32*j})
		}
	}
	build.ADDQ(operand.U32(step*srcSize), src)
	build.ADDQ(operand.U32(step*dstSize), dst)
	build.DECQ(steps)
	build.JNZ(operand.LabelRef("loop"))

	found := build.GP8()
	build.VPTEST(nan, nan)
	build.SETNE(found)
	build.Store(found, build.ReturnIndex(0))
	build.VZEROUPPER()
	build.RET()
}

func markNaN(a, b, nan reg.VecVirtual) {
	either := build.YMM()
	build.VCMPPS(operand.U8(unordered), a, b, either)
	build.VPOR(either, nan, nan)
}

func loadFloats(from operand.Mem, nan reg.VecVirtual) (a, b reg.VecVirtual) {
	a, b = build.YMM(), build.YMM()
	build.VMOVDQU(from, a)
	build.VMOVDQU(from.Offset(32), b)
	markNaN(a, b, nan)
	return a, b
}

func narrowF16(from operand.Mem, nan reg.VecVirtual) []reg.VecVirtual {
	const nearestEven = 0
	a, b := loadFloats(from, nan)
	build.VCVTPS2PH(operand.U8(nearestEven), a, a.AsX())
	build.VCVTPS2PH(operand.U8(nearestEven), b, b.AsX())
	build.VINSERTI128(operand.U8(1), b.AsX(), a, a)
	return []reg.VecVirtual{a}
}

// narrowBF16 parts the upper and lower halves of the 16 numbers, so that they are rounded in one vector.
func narrowBF16() conversion {
	one, order := build.YMM(), build.YMM()
	build.VPCMPEQW(one, one, one)
	build.VPSRLW(operand.U8(15), one, one)
	build.VBROADCASTI128(halvesApart(), order)
	return func(from operand.Mem, nan reg.VecVirtual) []reg.VecVirtual {
		a, b := loadFloats(from, nan)
		upper, lower, even := build.YMM(), build.YMM(), build.YMM()
		build.VPSHUFB(order, a, a)
		build.VPSHUFB(order, b, b)
		build.VPUNPCKLQDQ(b, a, lower)
		build.VPUNPCKHQDQ(b, a, upper)
		// It rounds up if the lower half, less 1 for an even upper half, is 0x8000 or more.
		build.VPANDN(one, upper, even)
		build.VPSUBUSW(even, lower, lower)
		build.VPSRLW(operand.U8(15), lower, lower)
		build.VPADDW(lower, upper, upper)
		build.VPERMQ(operand.U8(0b11_01_10_00), upper, upper)
		return []reg.VecVirtual{upper}
	}
}

var shuffle operand.Mem

// halvesApart is the mask with which VPSHUFB puts the lower halves of four numbers before their upper halves.
func halvesApart() operand.Mem {
	if shuffle.Base == nil {
		shuffle = build.GLOBL("halvesApart", build.RODATA|build.NOPTR)
		build.DATA(0, operand.U64(0x0d0c090805040100))
		build.DATA(8, operand.U64(0x0f0e0b0a07060302))
	}
	return shuffle
}

func widenF16(from operand.Mem, nan reg.VecVirtual) []reg.VecVirtual {
	a, b := build.YMM(), build.YMM()
	build.VCVTPH2PS(from, a)
	build.VCVTPH2PS(from.Offset(16), b)
	markNaN(a, b, nan) // the instruction quiets a signalling one
	return []reg.VecVirtual{a, b}
}

func widenBF16(from operand.Mem, _ reg.VecVirtual) []reg.VecVirtual {
	wide := []reg.VecVirtual{build.YMM(), build.YMM()}
	for i, v := range wide {
		build.VPMOVZXWD(from.Offset(16*i), v)
		build.VPSLLD(operand.U8(16), v, v)
	}
	return wide
}
