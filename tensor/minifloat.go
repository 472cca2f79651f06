package tensor

import "math"

// F16 holds the bits of an IEEE 754 half-precision number.
type F16 uint16

// BF16 holds the bits of a bfloat16 number: the upper half of a float32.
type BF16 uint16

// F8E4M3 holds the bits of an 8-bit float with 4 exponent and 3 fraction bits,
// PyTorch's float8_e4m3fn. Its largest value is 448. It has no infinity, so
// larger values convert to NaN.
type F8E4M3 uint8

// F8E5M2 holds the bits of an 8-bit float with 5 exponent and 2 fraction bits.
// Its largest finite value is 57344.
type F8E5M2 uint8

// NewF16 rounds v to the nearest F16, ties to even.
func NewF16(v float64) F16 { return F16(narrow(v, 5, 10, 0x7c00, 0x7e00)) }

// NewBF16 rounds v to the nearest BF16, ties to even.
func NewBF16(v float64) BF16 { return BF16(narrow(v, 8, 7, 0x7f80, 0x7fc0)) }

// NewF8E4M3 rounds v to the nearest F8E4M3, ties to even.
func NewF8E4M3(v float64) F8E4M3 { return F8E4M3(narrow(v, 4, 3, 0x7f, 0x7f)) }

// NewF8E5M2 rounds v to the nearest F8E5M2, ties to even.
func NewF8E5M2(v float64) F8E5M2 { return F8E5M2(narrow(v, 5, 2, 0x7c, 0x7e)) }

// Float32 returns the value of f, exactly.
func (f F16) Float32() float32 {
	sign, magnitude := uint32(f&0x8000)<<16, uint32(f&0x7fff)
	switch {
	case magnitude >= 0x7c00:
		return math.Float32frombits(sign | 0x7f800000 | magnitude<<13)
	case magnitude < 0x400:
		return math.Float32frombits(sign | math.Float32bits(float32(magnitude)*0x1p-24))
	}
	return math.Float32frombits(sign | (magnitude<<13 + (127-15)<<23))
}

// Float32 returns the value of f, exactly.
func (f BF16) Float32() float32 { return math.Float32frombits(uint32(f) << 16) }

// Float32 returns the value of f, exactly.
func (f F8E4M3) Float32() float32 {
	if f&0x7f == 0x7f {
		return float32(math.NaN())
	}
	// Laid into an F16, the exponent's bias is 15 where it should be 7.
	return (F16(f&0x80)<<8 | F16(f&0x7f)<<7).Float32() * 0x1p8
}

// Float32 returns the value of f, exactly.
func (f F8E5M2) Float32() float32 { return (F16(f) << 8).Float32() }

// narrow rounds v to a float with the given field widths. It starts from
// float64 because going through float32 would round twice.
func narrow(v float64, exponentBits, fractionBits uint, overflow, nan uint64) uint64 {
	bits := math.Float64bits(v)
	sign := bits >> 63 << (exponentBits + fractionBits)
	if v != v {
		return sign | nan
	}
	exponent := int(bits>>52&0x7ff) - 1023 + (1<<(exponentBits-1) - 1)
	significand := bits&(1<<52-1) | 1<<52
	dropped := 52 - fractionBits
	if exponent < 1 {
		dropped += uint(1 - exponent)
		exponent = 1
		if dropped > 53 {
			return sign
		}
	}
	rounded := (significand + 1<<(dropped-1) - 1 + significand>>dropped&1) >> dropped
	// The significand's leading one, and any carry, add to the exponent.
	return sign | min(uint64(exponent-1)<<fractionBits+rounded, overflow)
}
