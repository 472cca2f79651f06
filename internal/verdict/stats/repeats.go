package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// leastSpread is the standard deviation, as a share, that repeats are taken to have when they agree better than that.
const leastSpread = 1e-4

// Repeats compares the means of two or more counts a side, by Student's two-sample t-test at level 1-alpha.
func Repeats(base, head []float64, alpha float64) Estimate {
	e := Estimate{N: min(len(base), len(head))}
	var variances [2]float64
	e.Base, variances[0] = stat.MeanVariance(base, nil)
	e.Head, variances[1] = stat.MeanVariance(head, nil)
	m, n := float64(len(base)), float64(len(head))
	spread := math.Sqrt(((m-1)*variances[0] + (n-1)*variances[1]) / (m + n - 2))
	stdErr := max(spread, leastSpread*max(math.Abs(e.Base), 1)) * math.Sqrt(1/m+1/n)
	t, diff := distuv.StudentsT{Sigma: 1, Nu: m + n - 2}, e.Head-e.Base
	margin := -t.Quantile(alpha/2) * stdErr
	e.Lo, e.Hi, e.P = diff-margin, diff+margin, 2*t.CDF(-math.Abs(diff)/stdErr)
	return e
}
