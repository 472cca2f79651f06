// Command roofline generates the AVX2 and AVX-512 loops that find a processor's limits.
package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:staticcheck // avo's own idiom
	. "github.com/mmcloughlin/avo/operand" //nolint:staticcheck // avo's own idiom
	"github.com/mmcloughlin/avo/reg"
)

const (
	// block is the float64 values of one turn of a memory loop.
	block = 32
	// multiplyAdds of one turn fill 12 vectors of AVX-512, which is more than the latency times the number that start each cycle.
	multiplyAdds, chains = 96, 12
)

type instructions struct {
	name   string
	bytes  int
	vector func() reg.VecVirtual
}

func (set instructions) vectors() int { return block * 8 / set.bytes }

func main() {
	ConstraintExpr("!noasm")
	for _, set := range []instructions{{"AVX2", 32, YMM}, {"AVX512", 64, ZMM}} {
		set.sum()
		set.add()
		set.multiplyAdd()
	}
	Generate()
}

func (set instructions) zeroed(n int) (sums []reg.VecVirtual) {
	for range n {
		y := set.vector()
		VXORPD(y, y, y)
		sums = append(sums, y)
	}
	return sums
}

// returnTotal adds up all lanes.
func (set instructions) returnTotal(sums []reg.VecVirtual) {
	for _, y := range sums[1:] {
		VADDPD(y, sums[0], sums[0])
	}
	if set.bytes == 64 {
		VEXTRACTF64X4(Imm(1), sums[0], sums[1].AsY())
		VADDPD(sums[1].AsY(), sums[0].AsY(), sums[0].AsY())
	}
	high, total := XMM(), sums[0].AsX()
	VEXTRACTF128(Imm(1), sums[0].AsY(), high)
	VADDPD(high, total, total)
	VHADDPD(total, total, total)
	VZEROUPPER()
	Store(total, ReturnIndex(0))
	RET()
}

// overBlocks runs body for each block of the parameter x, with the index of its first value.
func overBlocks(body func(index reg.Register)) {
	index, length := GP64(), Load(Param("x").Len(), GP64())
	XORQ(index, index)
	Label("loop")
	body(index)
	ADDQ(Imm(block), index)
	CMPQ(index, length)
	JB(LabelRef("loop"))
}

func (set instructions) sum() {
	TEXT("sum"+set.name, NOSPLIT, "func(x []float64) float64")
	Pragma("noescape")
	x, sums := Load(Param("x").Base(), GP64()), set.zeroed(set.vectors())
	overBlocks(func(index reg.Register) {
		for i, y := range sums {
			VADDPD(Mem{Base: x, Index: index, Scale: 8, Disp: i * set.bytes}, y, y)
		}
	})
	set.returnTotal(sums)
}

func (set instructions) add() {
	TEXT("add"+set.name, NOSPLIT, "func(dst, x []float64)")
	Pragma("noescape")
	dst, x := Load(Param("dst").Base(), GP64()), Load(Param("x").Base(), GP64())
	overBlocks(func(index reg.Register) {
		for i := range set.vectors() {
			y, target := set.vector(), Mem{Base: dst, Index: index, Scale: 8, Disp: i * set.bytes}
			VMOVUPD(Mem{Base: x, Index: index, Scale: 8, Disp: i * set.bytes}, y)
			VADDPD(target, y, y)
			VMOVUPD(y, target)
		}
	})
	VZEROUPPER()
	RET()
}

func (set instructions) multiplyAdd() {
	TEXT("multiplyAdd"+set.name, NOSPLIT, "func(turns int, factor float64) float64")
	turns, factor, sums := Load(Param("turns"), GP64()), set.vector(), set.zeroed(chains)
	VBROADCASTSD(Load(Param("factor"), XMM()), factor)
	Label("loop")
	for i := range multiplyAdds * 8 / set.bytes {
		VFMADD231PD(factor, factor, sums[i%chains])
	}
	DECQ(turns)
	JNZ(LabelRef("loop"))
	set.returnTotal(sums)
}
