package stats

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
	"gonum.org/v1/gonum/stat/distuv"
)

// Median returns the median as benchstat does. The values must be finite, and not none.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// newSample copies the values, because benchmath sorts them in place.
func newSample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
}

// Unpaired compares two independent samples. The medians and the Mann-Whitney
// p-value are benchstat's; the interval is that test's own (Hodges-Lehmann), at level 1-alpha.
func Unpaired(base, head []float64, alpha float64) Estimate {
	b, h := newSample(base), newSample(head)
	e := Estimate{
		Base: Median(base), Head: Median(head),
		Lo: math.Inf(-1), Hi: math.Inf(1),
		P: min(benchmath.AssumeNothing.Compare(b, h).P, 1),
		N: min(len(base), len(head)),
	}
	k := rankOfBound(len(base), len(head), alpha)
	if k == 0 {
		return e
	}
	s := scale{logarithmic: b.Values[0] > 0 && h.Values[0] > 0}
	for _, values := range [][]float64{b.Values, h.Values} {
		for i, v := range values {
			values[i] = s.to(v)
		}
	}
	// The ratio of medians can lie just outside the interval, which is built on all pairs.
	e.Lo = min(s.diff(e.Base, kthDifference(b.Values, h.Values, k)), e.Head-e.Base)
	e.Hi = max(s.diff(e.Base, -kthDifference(h.Values, b.Values, k)), e.Head-e.Base)
	return e
}

// Exact compares a unit that has no noise. As in benchstat, each side is its
// most common value; the interval spans whatever else was seen.
func Exact(base, head []float64) Estimate {
	b := benchmath.AssumeExact.Summary(newSample(base), 1)
	h := benchmath.AssumeExact.Summary(newSample(head), 1)
	e := Estimate{Base: b.Center, Head: h.Center, Lo: h.Lo - b.Hi, Hi: h.Hi - b.Lo, N: min(len(base), len(head))}
	if e.Base == e.Head {
		e.P = 1
	}
	return e
}

// SamplesNeeded returns the fewest samples a side for which Unpaired has an interval.
func SamplesNeeded(alpha float64) int {
	n := 1
	for rankOfBound(n, n, alpha) == 0 {
		n++
	}
	return n
}

// rankOfBound returns k such that the kth smallest and the kth largest of all
// m*n differences bound the shift at level 1-alpha, or 0 if there is no such k.
func rankOfBound(m, n int, alpha float64) int {
	const exactLimit = 2500
	if m*n > exactLimit {
		fm, fn := float64(m), float64(n)
		u := fm*fn/2 + distuv.UnitNormal.Quantile(alpha/2)*math.Sqrt(fm*fn*(fm+fn+1)/12)
		return int(max(u, 0))
	}
	// The orderings with each value of U are the coefficients of a Gaussian binomial.
	m, n = min(m, n), max(m, n)
	orderings, total := make([]float64, m*n/2+1), 1.0
	orderings[0] = 1
	for i := 1; i <= m; i++ {
		for u := len(orderings) - 1; u >= n+i; u-- {
			orderings[u] -= orderings[u-n-i]
		}
		for u := i; u < len(orderings); u++ {
			orderings[u] += orderings[u-i]
		}
		total *= float64(n+i) / float64(i)
	}
	tail := 0.0
	for k, count := range orderings {
		if tail += count / total; tail > alpha/2 {
			return k
		}
	}
	return len(orderings)
}

// kthDifference returns the kth smallest y-x over two sorted samples. It bisects
// on the value, so that its memory does not grow with the number of pairs.
func kthDifference(xs, ys []float64, k int) float64 {
	lo, hi := ys[0]-xs[len(xs)-1], ys[len(ys)-1]-xs[0]
	for lo < hi {
		mid := lo + (hi-lo)/2
		if mid == hi {
			mid = lo
		}
		// Count the differences up to mid, and find their nearest neighbours on both sides.
		count, below, above, j := 0, lo, hi, 0
		for _, x := range xs {
			for j < len(ys) && ys[j]-x <= mid {
				j++
			}
			count += j
			if j > 0 {
				below = max(below, ys[j-1]-x)
			}
			if j < len(ys) {
				above = min(above, ys[j]-x)
			}
		}
		if count >= k {
			hi = below
		} else {
			lo = above
		}
	}
	return lo
}
