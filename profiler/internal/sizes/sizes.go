// Package sizes computes and writes counts of bytes for package profiler.
// A size is never negative, and a result that does not fit is an error, never a wrapped number.
package sizes

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
)

// ErrOverflow says that a size does not fit in an int64.
var ErrOverflow = errors.New("size overflows int64")

// Arithmetic keeps its first error, so that a formula is checked once, at its end.
type Arithmetic struct{ Err error }

// Size checks an input. The error calls it what.
func (a *Arithmetic) Size(what string, n int64) int64 {
	if n < 0 && a.Err == nil {
		a.Err = fmt.Errorf("%s is %d: it cannot be negative", what, n)
	}
	return max(n, 0)
}

// Mul multiplies two sizes.
func (a *Arithmetic) Mul(x, y int64) int64 { return a.fit(bits.Mul64(uint64(x), uint64(y))) }

// Sum adds sizes.
func (a *Arithmetic) Sum(terms ...int64) (total int64) {
	for _, term := range terms {
		total = a.fit(0, uint64(total)+uint64(term))
	}
	return total
}

func (a *Arithmetic) fit(high, low uint64) int64 {
	if high == 0 && low <= math.MaxInt64 {
		return int64(low)
	}
	if a.Err == nil {
		a.Err = ErrOverflow
	}
	return 0
}

// Format writes a count of bytes in binary units.
func Format(n int64) string {
	if -1024 < n && n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	value, unit := float64(n)/1024, 0
	for math.Abs(value) >= 1023.995 {
		value, unit = value/1024, unit+1
	}
	return fmt.Sprintf("%.2f %ciB", value, "KMGTPE"[unit])
}
