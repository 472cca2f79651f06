package stats

import (
	"math"
	"slices"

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
	var bases, heads []float64
	for _, p := range g {
		bases, heads = append(bases, p.Base), append(heads, p.Head)
	}
	return Pair{Median(bases), Median(heads), 1}
}

const (
	// huberLimit is where a pair stops gaining influence, in standard deviations.
	// With the usual 1.345 and a dozen pairs, the far tails that the looks rely on are several times too thin.
	huberLimit = 2
	madToSigma = 1.4826
	// With fewer pairs, the spread is too uncertain to tell an outlier.
	minPairsToClip = 12
)

// Typical estimates the change of a typical pair, at level 1-alpha. It limits
// the pull of outliers (Huber), which on a shared machine are mostly other people's work.
func Typical(groups []Group, alpha float64) Estimate {
	s := scaleOf(groups)
	var bases []float64
	shifts := make([][]float64, len(groups))
	var all []float64
	for i, g := range groups {
		for _, p := range g {
			bases = append(bases, p.Base)
			shifts[i] = append(shifts[i], s.to(p.Head)-s.to(p.Base))
		}
		all = append(all, shifts[i]...)
	}
	center, limit := huber(all)
	// A clipped value says nothing of the spread, so it gives no degree of freedom.
	informative := 0
	for _, g := range shifts {
		if slices.ContainsFunc(g, func(v float64) bool { return math.Abs(v-center) <= limit }) {
			informative++
		}
	}
	return s.estimate(s.level(bases), center, standardError(shifts, center, limit), informative, len(all), alpha)
}

// Total estimates the change of the total cost, at level 1-alpha. Nothing is
// left out, so it sees a cost that only a few samples pay.
func Total(groups []Group, alpha float64) Estimate {
	means := make([]Group, len(groups))
	var bases []float64
	pairs := 0
	for i, g := range groups {
		base, head := g.Mean()
		means[i] = Group{{Base: base, Head: head}}
		bases = append(bases, base)
		pairs += len(g)
	}
	s := scaleOf(means)
	shifts := make([][]float64, len(groups))
	var all []float64
	for i, g := range means {
		shifts[i] = []float64{s.to(g[0].Head) - s.to(g[0].Base)}
		all = append(all, shifts[i]...)
	}
	center := clippedMean(all, all[0], math.Inf(1))
	return s.estimate(s.level(bases), center, standardError(shifts, center, math.Inf(1)), len(groups), pairs, alpha)
}

func scaleOf(groups []Group) scale {
	for _, g := range groups {
		for _, p := range g {
			if p.Base <= 0 || p.Head <= 0 {
				return scale{}
			}
		}
	}
	return scale{logarithmic: true}
}

// level is the base that a shift applies to. Values that are mostly zero need
// the mean, or the shift could take the head below zero.
func (s scale) level(bases []float64) float64 {
	if s.logarithmic {
		return Median(bases)
	}
	return clippedMean(bases, bases[0], math.Inf(1))
}

// huber returns the robust centre of values, and the distance at which they were clipped.
func huber(values []float64) (center, limit float64) {
	center = Median(values)
	distances := make([]float64, len(values))
	for i, v := range values {
		distances[i] = math.Abs(v - center)
	}
	limit = huberLimit * madToSigma * Median(distances)
	if limit == 0 || len(values) < minPairsToClip {
		return clippedMean(values, center, math.Inf(1)), math.Inf(1)
	}
	for range 20 {
		center = clippedMean(values, center, limit)
	}
	return center, limit
}

func clippedMean(values []float64, center, limit float64) float64 {
	var sum float64
	for _, v := range values {
		sum += min(max(v-center, -limit), limit)
	}
	return center + sum/float64(len(values))
}

// standardError is the jackknife over groups, each step taken to first order.
// For groups of one value and no limit, it is the standard error of a t-test.
func standardError(groups [][]float64, center, limit float64) float64 {
	pulls, unclipped := make([]float64, len(groups)), make([]float64, len(groups))
	var allUnclipped float64
	for i, g := range groups {
		for _, v := range g {
			pulls[i] += min(max(v-center, -limit), limit)
			if math.Abs(v-center) <= limit {
				unclipped[i]++
			}
		}
		allUnclipped += unclipped[i]
	}
	var squares float64
	for i, pull := range pulls {
		if unclipped[i] == allUnclipped {
			return math.Inf(1)
		}
		step := pull / (allUnclipped - unclipped[i])
		squares += step * step
	}
	n := float64(len(groups))
	return math.Sqrt(squares * (n - 1) / n)
}

func (s scale) estimate(base, shift, stdErr float64, groups, pairs int, alpha float64) Estimate {
	e := Estimate{Base: base, Head: base + s.diff(base, shift), Lo: math.Inf(-1), Hi: math.Inf(1), P: 1, N: pairs}
	// Counts come back from the logarithm a hair off.
	if rounded := math.Round(e.Head); rounded != 0 && math.Abs(e.Head/rounded-1) < 1e-12 {
		e.Head = rounded
	}
	// Two samples agree by chance too often to be called free of noise.
	if groups < 2 || groups == 2 && stdErr == 0 || math.IsInf(stdErr, 1) {
		return e
	}
	t := distuv.StudentsT{Sigma: 1, Nu: float64(groups - 1)}
	margin := -t.Quantile(alpha/2) * stdErr
	e.Lo, e.Hi = min(s.diff(base, shift-margin), e.Head-base), max(s.diff(base, shift+margin), e.Head-base)
	if shift != 0 {
		e.P = 2 * t.CDF(-math.Abs(shift)/stdErr)
	}
	return e
}
