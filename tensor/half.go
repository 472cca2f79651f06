package tensor

import "math"

//go:generate go run -C ../internal/data/kernel/asm ./half -out ../../../../tensor/half_amd64.s -stubs ../../../../tensor/half_stubs_amd64.go -pkg tensor

// A halfway converts between float32 and a float of 16 bits, in one direction.
type halfway struct {
	from, to DType
	plain    func(dst, src []byte)
}

var halfways = [...]halfway{
	{Float32, Float16, func(dst, src []byte) { narrowAll(elements[F16](dst), elements[float32](src), nearestF16) }},
	{Float32, BFloat16, func(dst, src []byte) { narrowAll(elements[BF16](dst), elements[float32](src), nearestBF16) }},
	{Float16, Float32, func(dst, src []byte) { widen(elements[float32](dst), Float16, src) }},
	{BFloat16, Float32, func(dst, src []byte) { widen(elements[float32](dst), BFloat16, src) }},
}

// copyHalves reports whether the two types have such a conversion, which it then makes.
func copyHalves(dst, src Tensor) bool {
	for i, h := range halfways {
		if h.from == src.DType() && h.to == dst.DType() {
			convertHalves(i, dst.data, src.data)
			return true
		}
	}
	return false
}

func narrowAll[D any](dst []D, src []float32, nearest func(uint32) D) {
	dst = dst[:len(src)]
	for i, v := range src {
		dst[i] = nearest(math.Float32bits(v))
	}
}

func nearestBF16(bits uint32) BF16 {
	if bits&^(1<<31) > 0x7f800000 {
		return BF16(bits>>16)&0x8000 | 0x7fc0
	}
	return BF16((bits + 0x7fff + bits>>16&1) >> 16)
}

func nearestF16(bits uint32) F16 {
	sign, magnitude := F16(bits>>16)&0x8000, bits&^(1<<31)
	switch {
	case magnitude > 0x7f800000:
		return sign | 0x7e00
	case magnitude < (127-14)<<23:
		// Beside 0.5, a float32 has the steps of a denormal F16, so the addition rounds.
		return sign | F16(math.Float32bits(math.Float32frombits(magnitude)+0.5))
	}
	return sign | F16(min((magnitude-(127-15)<<23+0xfff+magnitude>>13&1)>>13, 0x7c00))
}
