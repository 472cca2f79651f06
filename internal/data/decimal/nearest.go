package decimal

import (
	"math/big"
	"math/bits"
)

// Exponents beyond this are rare in data, and are left to strconv.
const maxExponent = 80

// power is a power of ten, rounded down to significand * 2^(exponent-64), with
// the significand's top bit set.
type power struct {
	significand uint64
	exponent    int
}

var powers = func() (table [2*maxExponent + 1]power) {
	const guard = 512 // bits, so that the smallest power keeps more than 64
	exact := big.NewInt(1)
	for e := range maxExponent + 1 {
		scaled := new(big.Int).Lsh(big.NewInt(1), guard)
		for index, v := range map[int]*big.Int{e: new(big.Int).Mul(scaled, exact), -e: new(big.Int).Quo(scaled, exact)} {
			length := v.BitLen()
			table[maxExponent+index] = power{v.Rsh(v, uint(length-64)).Uint64(), length - guard}
		}
		exact.Mul(exact, big.NewInt(10))
	}
	return table
}()

// nearest returns the bits of the float64 nearest to mantissa * 10^exponent,
// unless 64 bits of the power cannot settle it. This is the first step of the
// Eisel-Lemire method, which package strconv also uses.
func nearest(mantissa uint64, exponent int) (float uint64, ok bool) {
	if mantissa == 0 || uint(exponent+maxExponent) > 2*maxExponent {
		return 0, mantissa == 0
	}
	p := powers[exponent+maxExponent]
	zeros := bits.LeadingZeros64(mantissa)
	// Both the power and the product are rounded down, so the true value lies
	// in [product, product+2).
	product, _ := bits.Mul64(mantissa<<(uint(zeros)&63), p.significand)
	dropped := 10 + uint(product>>63)
	half := uint64(1) << ((dropped - 1) & 63)
	if rest := product & (2*half - 1); rest-(half-1) <= 1 {
		return 0, false // the midpoint between two floats may be in that range
	}
	significand := (product>>((dropped-1)&63) + 1) >> 1
	// The significand's leading one, and any carry, add to the exponent.
	return uint64(p.exponent-zeros+int(dropped)+52+1023-1)<<52 + significand, true
}
