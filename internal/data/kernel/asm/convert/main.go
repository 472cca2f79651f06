// Command convert generates the AVX2 loops that widen a row to float32 and
// normalise it while they prefetch a later row.
//
// A row is read once, so its prefetch is non-temporal: with an ordinary one,
// the stream of rows pushes everything else out of the caches.
package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	lanes     = 8
	cacheLine = 64
)

// A source says how to load eight elements as float32.
type source struct {
	name string
	size int
	load func(from, to operand.Op)
}

func integers(extend func(from, to operand.Op)) func(from, to operand.Op) {
	return func(from, to operand.Op) {
		extend(from, to)
		build.VCVTDQ2PS(to, to)
	}
}

var sources = []source{
	{"Uint8", 1, integers(func(from, to operand.Op) { build.VPMOVZXBD(from, to) })},
	{"Int8", 1, integers(func(from, to operand.Op) { build.VPMOVSXBD(from, to) })},
	{"Uint16", 2, integers(func(from, to operand.Op) { build.VPMOVZXWD(from, to) })},
	{"Int16", 2, integers(func(from, to operand.Op) { build.VPMOVSXWD(from, to) })},
	{"Float16", 2, func(from, to operand.Op) { build.VCVTPH2PS(from, to) }},
	{"BFloat16", 2, func(from, to operand.Op) {
		build.VPMOVZXWD(from, to)
		build.VPSLLD(operand.Imm(16), to, to)
	}},
	{"Float32", 4, func(from, to operand.Op) { build.VMOVUPS(from, to) }},
}

// spreadMasks make VPSHUFB widen bytes 0 to 7, and 8 to 15, to 32 bits.
var spreadMasks operand.Mem

func main() {
	build.ConstraintExpr("!noasm")
	spreadMasks = build.GLOBL("convertSpread", build.RODATA|build.NOPTR)
	for i := range 2 * lanes {
		build.DATA(4*i, operand.U32(0x80808000|uint32(i)))
	}
	for _, s := range sources {
		generate(s, false)
		generate(s, true)
	}
	generatePrefetch()
	build.Generate()
}

// generate writes one loop. With each set, every element has its own mean and
// scale; otherwise the first of each serves all.
func generate(s source, each bool) {
	name := "convert" + s.name
	if each {
		name += "Each"
	}
	build.TEXT(name+"AVX2", build.NOSPLIT, "func(dst *float32, src, ahead *byte, mean, scale *float32, n int)")
	build.Pragma("noescape")
	param := func(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }
	dst, src, ahead, means, scales, n := param("dst"), param("src"), param("ahead"), param("mean"), param("scale"), param("n")

	mean, scale := build.YMM(), build.YMM()
	if !each {
		build.VBROADCASTSS(operand.Mem{Base: means}, mean)
		build.VBROADCASTSS(operand.Mem{Base: scales}, scale)
	}
	i, last := build.GP64(), build.GP64()
	at := func(base reg.Register, size, offset int) operand.Mem {
		return operand.Mem{Base: base, Index: i, Scale: uint8(size), Disp: offset * size}
	}
	// A shuffle within lanes is cheaper than VPMOVZXBD, which crosses them.
	var spreads [2]reg.VecVirtual
	var sixteen reg.VecVirtual
	if s.name == "Uint8" {
		for half := range spreads {
			spreads[half] = build.YMM()
			build.VMOVDQU(spreadMasks.Offset(32*half), spreads[half])
		}
	}
	vector := func(offset int, paired bool) {
		v := build.YMM()
		if half := offset / lanes % 2; paired && spreads[half] != nil {
			if half == 0 {
				sixteen = build.YMM()
				build.VBROADCASTI128(at(src, 1, offset), sixteen)
			}
			build.VPSHUFB(spreads[half], sixteen, v)
			build.VCVTDQ2PS(v, v)
		} else {
			s.load(at(src, s.size, offset), v)
		}
		if each {
			build.VSUBPS(at(means, 4, offset), v, v)
			build.VMULPS(at(scales, 4, offset), v, v)
		} else {
			build.VSUBPS(mean, v, v)
			build.VMULPS(scale, v, v)
		}
		build.VMOVUPS(v, at(dst, 4, offset))
	}
	loop := func(label string, step int) {
		build.LEAQ(operand.Mem{Base: n, Disp: -step}, last)
		build.JMP(operand.LabelRef(label + "_check"))
		build.Label(label)
		for offset := 0; offset < step; offset += lanes {
			if offset*s.size%cacheLine == 0 {
				build.PREFETCHNTA(at(ahead, s.size, offset))
			}
			vector(offset, step > lanes)
		}
		build.ADDQ(operand.Imm(uint64(step)), i)
		build.Label(label + "_check")
		build.CMPQ(i, last)
		build.JL(operand.LabelRef(label))
	}

	build.XORQ(i, i)
	loop("blocks", 8*lanes)
	loop("vectors", lanes)
	build.Comment(fmt.Sprintf("The last %d elements, which may overlap those before.", lanes))
	build.MOVQ(last, i)
	build.PREFETCHNTA(at(ahead, s.size, lanes-1))
	vector(0, false)
	build.VZEROUPPER()
	build.RET()
}

func generatePrefetch() {
	build.TEXT("convertPrefetch", build.NOSPLIT, "func(row *byte, n int)")
	build.Pragma("noescape")
	row := build.Load(build.Param("row"), build.GP64())
	end := build.Load(build.Param("n"), build.GP64())
	build.ADDQ(row, end)
	build.ANDQ(operand.I8(-cacheLine), row)
	build.Label("lines")
	build.PREFETCHNTA(operand.Mem{Base: row})
	build.ADDQ(operand.Imm(cacheLine), row)
	build.CMPQ(row, end)
	build.JB(operand.LabelRef("lines"))
	build.RET()
}
