// Package decimal reads numbers from the front of a buffer, correctly rounded.
//
// It exists beside strconv because a table reader spends its time here: Scan
// finds the end of the number as it reads it, takes eight digits at a step,
// and accepts a decimal comma.
package decimal

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// Kind says what [Scan] found.
type Kind uint8

// The kinds of number.
const (
	None         Kind = iota // no number, or one beyond the range of float64
	Integer                  // the value is an int64's bits
	Float                    // the value is a float64's bits
	LargeInteger             // written as an integer, but beyond int64; as Float
)

// maxDigits always fit a uint64.
const maxDigits = 19

// digitSteps has, for a count of digits, ten to that power and the factor that
// moves so many bytes to the top of a word.
var digitSteps = [16]struct{ power, shift uint64 }{
	{1, 0}, {10, 1 << 56}, {100, 1 << 48}, {1e3, 1 << 40}, {1e4, 1 << 32}, {1e5, 1 << 24}, {1e6, 1 << 16}, {1e7, 1 << 8}, {1e8, 1},
}

// exactPowers stops short of 1e22, the last that is exact, so that numbers with
// all their 16 or 17 digits take one path and not, unpredictably, two.
var exactPowers = [...]float64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

// Scan reads the longest number that starts at text[start], with the given
// decimal mark, and returns the index after it.
func Scan(text []byte, start int, mark byte) (value uint64, kind Kind, end int) {
	i := start
	if i >= len(text) {
		return 0, None, start
	}
	// Signs in data are unpredictable, so this compiles to no branch.
	var sign uint64
	if text[i] == '-' {
		sign = 1
	}
	i += int(sign)
	if text[start] == '+' {
		i++
	}

	first := i
	var mantissa uint64
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		mantissa = mantissa*10 + uint64(text[i]-'0')
	}
	digits, exponent, kind := i-first, 0, Integer
	if i < len(text) && text[i] == mark {
		i++
		fraction := i
		if i+24 <= len(text) {
			window := (*[24]byte)(text[i:])
			word, count := leadingDigits(window[:8])
			mantissa, i = appendDigits(mantissa, word, count), i+count
			if count == 8 {
				// Whether 15, 16 or 17 digits follow is unpredictable, so both
				// further words are taken without a branch.
				second, secondCount := leadingDigits(window[8:])
				third, thirdCount := leadingDigits(window[16:])
				thirdCount &= -(secondCount >> 3)
				mantissa = appendDigits(appendDigits(mantissa, second, secondCount), third, thirdCount)
				i += secondCount + thirdCount
			}
		}
		for ; i < len(text) && text[i]-'0' <= 9; i++ {
			mantissa = mantissa*10 + uint64(text[i]-'0')
		}
		digits, exponent, kind = digits+i-fraction, fraction-i, Float
	}
	if digits == 0 {
		return 0, None, start
	}
	if i < len(text) && text[i]|0x20 == 'e' {
		if power, after := scanExponent(text, i+1); after > 0 {
			exponent, i, kind = exponent+power, after, Float
		}
	}
	if digits > maxDigits {
		digits -= leadingZeros(text[first:i], mark)
	}

	if digits <= maxDigits {
		if kind == Integer && mantissa <= math.MaxInt64+sign && (mantissa != 0 || sign == 0) {
			return (mantissa ^ -sign) + sign, Integer, i
		}
		if kind == Float && mantissa <= 1<<53 && uint(-exponent) < uint(len(exactPowers)) {
			// Both operands are exact, so the quotient is rounded only once.
			return math.Float64bits(float64(int64(mantissa))/exactPowers[-exponent]) | sign<<63, Float, i
		}
		if magnitude, ok := nearest(mantissa, exponent); ok && (kind == Float || mantissa == 0) {
			return magnitude | sign<<63, Float, i
		}
	}
	value, kind = scanSlowly(text[start:i], mark, kind)
	if kind == None {
		i = start
	}
	return value, kind, i
}

// leadingDigits returns eight bytes as digits, the first in the lowest byte, and
// how many of them really are digits.
func leadingDigits(text []byte) (word uint64, count int) {
	word = binary.LittleEndian.Uint64(text) ^ 0x3030303030303030
	return word, bits.TrailingZeros64((word+0x7676767676767676|word)&0x8080808080808080) >> 3
}

// appendDigits writes the first count digits of word after those of mantissa.
func appendDigits(mantissa, word uint64, count int) uint64 {
	step := &digitSteps[count&15]
	word = word * step.shift * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return mantissa*step.power + word*(10000<<32+1)>>32
}

// scanExponent returns an end of 0 if there are no digits.
func scanExponent(text []byte, i int) (power, end int) {
	sign := 1
	if i < len(text) && (text[i] == '-' || text[i] == '+') {
		sign = ',' - int(text[i]) // the comma lies between the two signs
		i++
	}
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		power, end = min(power*10+int(text[i]-'0'), 1e8), i+1
	}
	return sign * power, end
}

func leadingZeros(number []byte, mark byte) int {
	zeros := 0
	for _, c := range number {
		if c == '0' {
			zeros++
		} else if c != mark {
			break
		}
	}
	return zeros
}

func scanSlowly(number []byte, mark byte, written Kind) (uint64, Kind) {
	plain := append(make([]byte, 0, 32), number...)
	for i, c := range plain {
		if c == mark {
			plain[i] = '.'
		}
	}
	value, err := strconv.ParseFloat(string(plain), 64)
	switch {
	case err != nil:
		return 0, None
	case written == Integer:
		return math.Float64bits(value), LargeInteger
	}
	return math.Float64bits(value), Float
}
