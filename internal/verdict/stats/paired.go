package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Pair is two samples taken one right after the other, over the same number of iterations.
type Pair struct {
	Base, Head float64
	Iterations float64
}

// Group holds pairs that share a source of error, such as a link layout. Only
// groups are independent, so their number sets the degrees of freedom.
type Group []Pair

// Mean returns the group's cost of an iteration on each side.
func (g Group) Mean() (base, head float64) {
	var iterations float64
	for _, p := range g {
		iterations += p.Iterations
	}
	// Summing offsets keeps a constant exact.
	for _, p := range g {
		base += (p.Base - g[0].Base) * p.Iterations / iterations
		head += (p.Head - g[0].Head) * p.Iterations / iterations
	}
	return g[0].Base + base, g[0].Head + head
}

// Median returns the median of each side.
func (g Group) Median() Pair {
	var bases, heads, iterations []float64
	for _, p := range g {
		bases, heads, iterations = append(bases, p.Base), append(heads, p.Head), append(iterations, p.Iterations)
	}
	return Pair{Median(bases), Median(heads), Median(iterations)}
}

// Summary is what some pairs say of a change: the mean of the groups' shifts, and how they scatter.
// A shift is the logarithm of a ratio if all values are positive, and else a difference.
type Summary struct {
	Base, Shift float64
	Spread
	Groups, Pairs int

	scale scale
}

// Spread is the variance of one group's shift, and the degrees of freedom behind it.
type Spread struct{ Variance, Freedom float64 }

// Pool returns the spread of both together.
func (s Spread) Pool(other Spread) Spread {
	freedom := s.Freedom + other.Freedom
	if freedom == 0 {
		return Spread{}
	}
	return Spread{(s.Variance*s.Freedom + other.Variance*other.Freedom) / freedom, freedom}
}

// Summarise leaves nothing out, so it sees a cost that only a few samples pay.
func Summarise(groups []Group) Summary {
	s := Summary{Groups: len(groups), scale: scale{logarithmic: true}}
	if len(groups) == 0 {
		return s
	}
	var bases, heads, shifts []float64
	for _, g := range groups {
		base, head := g.Mean()
		bases, heads, s.Pairs = append(bases, base), append(heads, head), s.Pairs+len(g)
		s.scale.logarithmic = s.scale.logarithmic && base > 0 && head > 0
	}
	for i := range bases {
		shifts = append(shifts, s.scale.to(heads[i])-s.scale.to(bases[i]))
	}
	// Values that are mostly zero need the mean, or the shift could take the head below zero.
	if s.Base, s.Shift = mean(bases), mean(shifts); s.scale.logarithmic {
		s.Base = Median(bases)
	}
	for _, shift := range shifts {
		s.Variance += (shift - s.Shift) * (shift - s.Shift)
	}
	if s.Freedom = float64(len(groups) - 1); s.Freedom > 0 {
		s.Variance /= s.Freedom
	}
	return s
}

// mean sums offsets, which keeps a constant exact.
func mean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v - values[0]
	}
	return values[0] + sum/float64(len(values))
}

// SpreadAs returns its spread on the scale of another summary, to first order.
func (s Summary) SpreadAs(other Summary) Spread {
	switch {
	case s.Relative() && !other.Relative():
		s.Variance *= s.Base * s.Base
	case !s.Relative() && other.Relative():
		s.Variance /= other.Base * other.Base
	}
	return s.Spread
}

// Relative reports whether its shifts are logarithms of ratios.
func (s Summary) Relative() bool { return s.scale.logarithmic }

// Point returns the estimate as if it were certain.
func (s Summary) Point() Estimate {
	e := Estimate{Base: s.Base, Head: s.Base + s.scale.diff(s.Base, s.Shift), P: 1, N: s.Pairs}
	// Counts come back from the logarithm a hair off.
	if rounded := math.Round(e.Head); rounded != 0 && math.Abs(e.Head/rounded-1) < 1e-12 {
		e.Head = rounded
	}
	return e.Point()
}

// Estimate is Student's paired t-interval at level 1-alpha.
func (s Summary) Estimate(alpha float64) Estimate {
	e := s.Point()
	// Two samples agree by chance too often to be called free of noise.
	if s.Groups == 0 || s.Freedom == 0 || s.Freedom <= 1 && s.Variance == 0 {
		e.Lo, e.Hi = math.Inf(-1), math.Inf(1)
		return e
	}
	t, stdErr := distuv.StudentsT{Sigma: 1, Nu: s.Freedom}, math.Sqrt(s.Variance/float64(s.Groups))
	margin, diff := -t.Quantile(alpha/2)*stdErr, e.Head-e.Base
	if margin > 0 {
		e.Lo, e.Hi = min(s.scale.diff(s.Base, s.Shift-margin), diff), max(s.scale.diff(s.Base, s.Shift+margin), diff)
	}
	if s.Shift != 0 {
		e.P = 2 * t.CDF(-math.Abs(s.Shift)/stdErr)
	}
	return e
}

// Total estimates the change of the total cost, at level 1-alpha.
func Total(groups []Group, alpha float64) Estimate { return Summarise(groups).Estimate(alpha) }
