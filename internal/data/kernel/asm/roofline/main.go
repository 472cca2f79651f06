// Command roofline generates the AVX2 loops that find a processor's limits.
package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:staticcheck // avo's own idiom
	. "github.com/mmcloughlin/avo/operand" //nolint:staticcheck // avo's own idiom
	"github.com/mmcloughlin/avo/reg"
)

const (
	vectorBytes = 32
	// block is the float64 values of one turn of a memory loop.
	block   = 32
	vectors = block * 8 / vectorBytes
	// chains is more than the latency of a multiply-add times the number that start each cycle.
	chains = 12
)

func main() {
	ConstraintExpr("!noasm")
	sum()
	add()
	multiplyAdd()
	Generate()
}

func zeroed(n int) (sums []reg.VecVirtual) {
	for range n {
		y := YMM()
		VXORPD(y, y, y)
		sums = append(sums, y)
	}
	return sums
}

// returnTotal adds up all lanes.
func returnTotal(sums []reg.VecVirtual) {
	for _, y := range sums[1:] {
		VADDPD(y, sums[0], sums[0])
	}
	high, total := XMM(), sums[0].AsX()
	VEXTRACTF128(Imm(1), sums[0], high)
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

func sum() {
	TEXT("sumAVX2", NOSPLIT, "func(x []float64) float64")
	Pragma("noescape")
	x, sums := Load(Param("x").Base(), GP64()), zeroed(vectors)
	overBlocks(func(index reg.Register) {
		for i, y := range sums {
			VADDPD(Mem{Base: x, Index: index, Scale: 8, Disp: i * vectorBytes}, y, y)
		}
	})
	returnTotal(sums)
}

func add() {
	TEXT("addAVX2", NOSPLIT, "func(dst, x []float64)")
	Pragma("noescape")
	dst, x := Load(Param("dst").Base(), GP64()), Load(Param("x").Base(), GP64())
	overBlocks(func(index reg.Register) {
		for i := range vectors {
			y, target := YMM(), Mem{Base: dst, Index: index, Scale: 8, Disp: i * vectorBytes}
			VMOVUPD(Mem{Base: x, Index: index, Scale: 8, Disp: i * vectorBytes}, y)
			VADDPD(target, y, y)
			VMOVUPD(y, target)
		}
	})
	VZEROUPPER()
	RET()
}

func multiplyAdd() {
	TEXT("multiplyAddAVX2", NOSPLIT, "func(turns int, factor float64) float64")
	turns, factor, sums := Load(Param("turns"), GP64()), YMM(), zeroed(chains)
	VBROADCASTSD(Load(Param("factor"), XMM()), factor)
	Label("loop")
	for _, y := range sums {
		VFMADD231PD(factor, factor, y)
	}
	DECQ(turns)
	JNZ(LabelRef("loop"))
	returnTotal(sums)
}
