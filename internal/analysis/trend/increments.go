package trend

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Increment is one point's change from the point before, as a paired run measured it.
type Increment struct {
	Size float64
	// Error is a standard error. It is 0 where the gate skipped the benchmark, and infinite if unknown.
	Error float64
	// Confirmed says that other link layouts showed it too.
	Confirmed bool
}

// falseChange is the chance that noise alone gives a series a step, and the same again for a drift.
const falseChange = 0.003

// Increments finds the changes past threshold. From is 0 in each.
func Increments(points []Increment, threshold float64) []Change {
	variances, usual, measured := pooledVariances(points)
	if measured == 0 {
		return nil
	}
	sigmas := -distuv.UnitNormal.Quantile(falseChange / float64(2*measured))

	var changes []Change
	sum, variance := make([]float64, len(points)+1), make([]float64, len(points)+1)
	for i, p := range points {
		noise := math.Sqrt(variances[i])
		// An outlier must not make a drift, nor must a run that stopped at a rough estimate.
		most := 3*min(noise, usual) + threshold/2
		size := min(max(p.Size, -most), most)
		switch {
		case math.Abs(p.Size) > threshold && (p.Confirmed || math.Abs(p.Size) > sigmas*noise):
			changes = append(changes, Change{i, i, 0, p.Size})
			size, noise = 0, 0
		case math.IsInf(noise, 1):
			size, noise = 0, 0
		}
		sum[i+1], variance[i+1] = sum[i]+size, variance[i]+noise*noise
	}
	// Overlapping windows are worth a few times as many tests as there are points.
	changes = append(changes, drifts(sum, variance, sigmas+0.25, threshold)...)
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.First, b.First) })
	return changes
}

// pooledVariances gives no point less than the series' usual error, because a run
// that stops early tends to think too well of itself. It also counts the points that were measured.
func pooledVariances(points []Increment) (variances []float64, usual float64, measured int) {
	var errs []float64
	for _, p := range points {
		if p.Error > 0 && !math.IsInf(p.Error, 1) {
			errs = append(errs, p.Error)
		}
		if p.Size != 0 {
			measured++
		}
	}
	if len(errs) > 0 {
		usual = stats.Median(errs)
	}
	variances = make([]float64, len(points))
	for i, p := range points {
		if p.Error > 0 {
			variances[i] = math.Pow(max(p.Error, usual), 2)
		}
	}
	excess := overdispersion(points, variances)
	for i := range variances {
		variances[i] *= excess
	}
	return variances, usual, measured
}

// overdispersion is by how much a series varies more than its errors say, and at least 1.
// It goes by the differences of neighbours, in which a drift cancels.
func overdispersion(points []Increment, variances []float64) float64 {
	const outlier = 3
	var scores []float64
	for i, p := range points {
		if !p.Confirmed && variances[i] > 0 && !math.IsInf(variances[i], 1) {
			scores = append(scores, min(max(p.Size/math.Sqrt(variances[i]), -outlier), outlier))
		}
	}
	if len(scores) < MinLevels {
		return 1
	}
	squares := 0.0
	for i := 1; i < len(scores); i++ {
		gap := scores[i] - scores[i-1]
		squares += gap * gap
	}
	return max(squares/2/float64(len(scores)-1), 1)
}

// drifts takes the most significant window, then the next that does not touch it, and so on.
func drifts(sum, variance []float64, sigmas, threshold float64) (found []Change) {
	type window struct {
		Change
		z float64
	}
	var windows []window
	for length := minDrift; length < len(sum); length += 1 + length/8 {
		for first := 0; first+length < len(sum); first++ {
			size := sum[first+length] - sum[first]
			spread := variance[first+length] - variance[first] + 1e-12
			if math.Abs(size) > threshold && size*size > sigmas*sigmas*spread {
				windows = append(windows, window{Change{first, first + length - 1, 0, size}, math.Abs(size) / math.Sqrt(spread)})
			}
		}
	}
	slices.SortStableFunc(windows, func(a, b window) int { return cmp.Compare(b.z, a.z) })
	for _, w := range windows {
		if !slices.ContainsFunc(found, func(c Change) bool { return c.First <= w.Last && w.First <= c.Last }) {
			found = append(found, w.Change)
		}
	}
	return found
}
