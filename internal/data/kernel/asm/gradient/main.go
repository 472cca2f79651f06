// Command gradient generates the AVX2 loops of gradient_amd64.s.
//
// Every loop takes a positive multiple of 16 values, or of 64 bytes. None uses a fused
// multiply-add where it would round differently from the plain Go twin.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"   //nolint:staticcheck // avo's own idiom
	. "github.com/mmcloughlin/avo/operand" //nolint:staticcheck // avo's own idiom
	"github.com/mmcloughlin/avo/reg"
)

const (
	lanes = 16
	// ahead is the bytes to prefetch by. The hardware stops at each page.
	ahead = 1024
	// stream names the loop whose stores go around the cache.
	stream = "Stream"
)

func main() {
	ConstraintExpr("!noasm")
	for _, bits := range []int{32, 64} {
		weighted("Set", bits)
		weighted(stream, bits)
		weighted("Add", bits)
		divide(bits)
		distance(bits)
	}
	greatestWord()
	streamCopy()
	Generate()
}

// squares is 16 running float64 sums.
type squares [lanes / 4]reg.VecVirtual

func newSquares() (s squares) {
	for i := range s {
		s[i] = YMM()
		VXORPD(s[i], s[i], s[i])
	}
	return s
}

// add adds the squares of four float64 values and overwrites them.
func (s squares) add(i int, v reg.VecVirtual) {
	VMULPD(v, v, v)
	VADDPD(v, s[i], s[i])
}

// addSingles adds the squares of four float32 values. Those squares are exact
// in float64, so fusing changes nothing.
func (s squares) addSingles(i int, v Op) {
	wide := YMM()
	VCVTPS2PD(v, wide)
	VFMADD231PD(wide, wide, s[i])
}

// loop declares a function over two arrays and runs body on 16 values at a time.
func loop(name string, bits int, scalar string, body func(a, b Mem, k reg.VecVirtual, s squares)) {
	param := ""
	if scalar != "" {
		param = "k " + scalar + ", "
	}
	TEXT(fmt.Sprintf("gradient%s%dAVX2", name, bits), NOSPLIT,
		fmt.Sprintf("func(a, b *float%d, n int, %ssums *[%d]float64)", bits, param, lanes))
	Pragma("noescape")
	a := Mem{Base: Load(Param("a"), GP64())}
	b := Mem{Base: Load(Param("b"), GP64())}
	n := Load(Param("n"), GP64())
	k := YMM()
	if scalar != "" {
		arg, err := Param("k").Resolve()
		if err != nil {
			panic(err)
		}
		if scalar == "float32" {
			VBROADCASTSS(arg.Addr, k)
		} else {
			VBROADCASTSD(arg.Addr, k)
		}
	}
	s := newSquares()

	Label("loop")
	for at := 0; at < lanes*bits/8; at += 64 {
		if name != stream {
			PREFETCHT0(a.Offset(ahead + at))
		}
		PREFETCHT0(b.Offset(ahead + at))
	}
	body(a, b, k, s)
	ADDQ(U32(lanes*bits/8), a.Base)
	ADDQ(U32(lanes*bits/8), b.Base)
	SUBQ(Imm(lanes), n)
	JNZ(LabelRef("loop"))

	if name == stream {
		SFENCE()
	}
	sums := Mem{Base: Load(Param("sums"), GP64())}
	for i := range s {
		VMOVUPD(s[i], sums.Offset(32*i))
	}
	VZEROUPPER()
	RET()
}

// weighted is a = k*b, or a += k*b.
func weighted(name string, bits int) {
	storeOp := func(from, to Op) { VMOVUPS(from, to) }
	if name == stream {
		storeOp = VMOVNTPS
	}
	mulOp, addOp := VMULPD, VADDPD
	if bits == 32 {
		mulOp, addOp = VMULPS, VADDPS
	}
	loop(name, bits, fmt.Sprintf("float%d", bits), func(a, b Mem, k reg.VecVirtual, s squares) {
		for i := range lanes * bits / 256 {
			v := YMM()
			mulOp(b.Offset(32*i), k, v)
			if name == "Add" {
				addOp(a.Offset(32*i), v, v)
			}
			storeOp(v, a.Offset(32*i))
			if bits == 64 {
				s.add(i, v)
				continue
			}
			high := XMM()
			VEXTRACTF128(Imm(1), v, high)
			s.addSingles(2*i, v.AsX())
			s.addSingles(2*i+1, high)
		}
	})
}

// divide is a = b/k for float64. For float32 it is a = b*k, worked in float64.
func divide(bits int) {
	loop("Divide", bits, "float64", func(a, b Mem, k reg.VecVirtual, s squares) {
		for i := range s {
			v := YMM()
			if bits == 64 {
				VMOVUPD(b.Offset(32*i), v)
				VDIVPD(k, v, v)
				VMOVUPD(v, a.Offset(32*i))
				s.add(i, v)
				continue
			}
			narrow := XMM()
			VCVTPS2PD(b.Offset(16*i), v)
			VMULPD(k, v, v)
			VCVTPD2PSY(v, narrow)
			VMOVUPS(narrow, a.Offset(16*i))
			s.addSingles(i, narrow)
		}
	})
}

// distance sums the squares of a-b, worked in float64.
func distance(bits int) {
	loop("Distance", bits, "", func(a, b Mem, _ reg.VecVirtual, s squares) {
		for i := range s {
			x, y := YMM(), YMM()
			if bits == 64 {
				VMOVUPD(a.Offset(32*i), x)
				VMOVUPD(b.Offset(32*i), y)
			} else {
				VCVTPS2PD(a.Offset(16*i), x)
				VCVTPS2PD(b.Offset(16*i), y)
			}
			VSUBPD(y, x, x)
			s.add(i, x)
		}
	})
}

// greatestWord finds the greatest masked 32-bit word in each of 8 positions.
func greatestWord() {
	TEXT("gradientGreatestWordAVX2", NOSPLIT, "func(p *byte, size int, mask uint64, words *[8]uint32)")
	Pragma("noescape")
	p := Mem{Base: Load(Param("p"), GP64())}
	size := Load(Param("size"), GP64())
	mask := YMM()
	VMOVQ(Load(Param("mask"), GP64()), mask.AsX())
	VPBROADCASTQ(mask.AsX(), mask)
	greatest := []reg.VecVirtual{YMM(), YMM()}
	for _, g := range greatest {
		VPXOR(g, g, g)
	}

	Label("loop")
	for i, g := range greatest {
		v := YMM()
		VPAND(p.Offset(32*i), mask, v)
		VPMAXUD(v, g, g)
	}
	PREFETCHT0(p.Offset(ahead))
	ADDQ(Imm(64), p.Base)
	SUBQ(Imm(64), size)
	JNZ(LabelRef("loop"))

	VPMAXUD(greatest[1], greatest[0], greatest[0])
	VMOVDQU(greatest[0], Mem{Base: Load(Param("words"), GP64())})
	VZEROUPPER()
	RET()
}

// streamCopy copies to an aligned dst, around the cache.
func streamCopy() {
	TEXT("gradientStreamCopyAVX2", NOSPLIT, "func(dst, src *byte, size int)")
	Pragma("noescape")
	dst := Mem{Base: Load(Param("dst"), GP64())}
	src := Mem{Base: Load(Param("src"), GP64())}
	size := Load(Param("size"), GP64())

	Label("loop")
	for i := range 2 {
		v := YMM()
		VMOVDQU(src.Offset(32*i), v)
		VMOVNTDQ(v, dst.Offset(32*i))
	}
	ADDQ(Imm(64), dst.Base)
	ADDQ(Imm(64), src.Base)
	SUBQ(Imm(64), size)
	JNZ(LabelRef("loop"))

	SFENCE()
	VZEROUPPER()
	RET()
}
