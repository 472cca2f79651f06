// Package stats estimates how much a measurement changed, with an interval. Package rule judges that.
//
//	Summarise  Student's paired t-test of the groups' log ratios
//	Common     the spread that rows of one kind share, towards which each row's is shrunk
//	Unpaired   the Mann-Whitney U test, and the Hodges-Lehmann interval
//
// Too few samples give an interval without bounds, never a narrow one.
// docs/method.md and docs/compare.md give sources for the methods.
package stats

import "math"

// Estimate is the change from Base to Head.
type Estimate struct {
	Base, Head float64
	// Lo and Hi bound Head - Base. They are infinite when the samples are too few.
	Lo, Hi float64
	// P is the two-sided p-value of "no change", without any correction.
	P float64
	// N is the number of samples a side, or of pairs.
	N int
}

// Bounded reports whether there is an interval.
func (e Estimate) Bounded() bool { return !math.IsInf(e.Lo, 0) && !math.IsInf(e.Hi, 0) }

// Figures returns the values of a report's row, with nil for each that does not exist.
// The change and its interval are shares of the base.
func (e Estimate) Figures() (base, head, change *float64, ci *[2]float64, p *float64) {
	relative := func(diff float64) float64 { return diff / math.Abs(e.Base) }
	if c := relative(e.Head - e.Base); finite(c) {
		change = &c
	}
	if lo, hi := relative(e.Lo), relative(e.Hi); finite(lo) && finite(hi) {
		ci = &[2]float64{lo, hi}
	}
	return &e.Base, &e.Head, change, ci, &e.P
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// scale is where changes are additive: logarithms if all values are positive, else the values.
type scale struct{ logarithmic bool }

func (s scale) to(value float64) float64 {
	if s.logarithmic {
		return math.Log(value)
	}
	return value
}

// diff turns a shift on this scale into a difference from base.
func (s scale) diff(base, shift float64) float64 {
	if s.logarithmic && !math.IsInf(shift, 0) {
		return base * math.Expm1(shift)
	}
	return shift
}

// Point returns the estimate as if it were certain.
func (e Estimate) Point() Estimate {
	e.Lo, e.Hi = e.Head-e.Base, e.Head-e.Base
	return e
}
