package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
)

// mostCommonFreedom keeps a row's own samples in charge once it has a dozen, however alike the others look.
const mostCommonFreedom = 8

// Common returns the spread that rows of one kind share. Pooled with a row's own, it gives the moderated t-test
// of Smyth (2004), "Linear models and empirical Bayes methods for assessing differential expression", section 6.2.
//
// The rows' true variances are taken to follow a scaled inverse chi-square distribution, which is fitted to the mean
// and the variance of the logarithms of their sample variances. Rows that differ much give it few degrees of freedom.
// Fewer than four rows give it none.
func Common(spreads []Spread) Spread {
	var logs []float64
	var sampling float64
	for _, s := range spreads {
		if half := s.Freedom / 2; half > 0 && s.Variance > 0 {
			logs = append(logs, math.Log(s.Variance)-mathext.Digamma(half)+math.Log(half))
			sampling += trigamma(half)
		}
	}
	if len(logs) < 4 {
		return Spread{}
	}
	center, scatter := stat.MeanVariance(logs, nil)
	// The other rows can lend no more degrees of freedom than they have.
	half := min(inverseTrigamma(scatter-sampling/float64(len(logs))), mostCommonFreedom/2, float64(len(logs)-1)/2)
	return Spread{Variance: math.Exp(center + mathext.Digamma(half) - math.Log(half)), Freedom: 2 * half}
}

func trigamma(x float64) float64 { return mathext.Zeta(2, x) }

// inverseTrigamma bisects, as trigamma falls from infinity to 0.
func inverseTrigamma(y float64) float64 {
	lo, hi := 1e-3, 1e3
	for range 30 {
		if middle := math.Sqrt(lo * hi); trigamma(middle) > y {
			lo = middle
		} else {
			hi = middle
		}
	}
	return hi
}
