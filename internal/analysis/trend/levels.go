// Package trend finds steps and slow drift in a noisy series, for package history. It knows nothing of
// commits or benchmarks. Values are on a scale where changes add up, such as logarithms.
//
// Levels is change-point detection by optimal partitioning: least squares, with a penalty for each cut,
// on winsorized values. Increments is a scan over cumulative sums, for values that are each a change from the last.
// For optimal partitioning, see https://rdrr.io/pkg/opart/man/opart_gaussian.html.
package trend

import (
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Change is a step at the point First, or a drift through the points First to Last.
type Change struct {
	First, Last int
	From, To    float64
}

// MinLevels is the fewest points whose noise can be told from a change.
const MinLevels = 8

// Levels finds the changes past threshold in values that each have their own error.
// A new level counts once it has held for three points.
func Levels(values []float64, threshold float64) []Change {
	if len(values) < MinLevels || slices.Max(values)-slices.Min(values) <= threshold {
		return nil
	}
	n := float64(len(values))
	noise := max(noiseOf(values), threshold/1000, 1e-9)
	s := newSums(winsorize(values, 2*noise))
	// A cut must explain more than the best of n chance ones would, and a short series tells its noise poorly.
	penalty := noise * noise * (2*math.Log(n) + 12) * (1 + 24/n)
	cuts := s.mergeRecurringLevels(s.optimalPartition(penalty), values)

	var changes []Change
	for i := 1; i < len(cuts)-1; {
		change, used := s.explain(cuts, i, penalty)
		changes, i = append(changes, change), i+used
	}
	return joinSmall(changes, threshold)
}

// noiseOf returns the standard deviation of a point. It looks at neighbours
// up to 16 apart, since a machine's speed regime can last for several runs.
func noiseOf(values []float64) (noise float64) {
	const quantile, sigmasAtQuantile = 0.75, 1.15
	gaps := make([]float64, 0, len(values))
	for lag := 1; lag == 1 || lag <= min(len(values)/24, 16); lag *= 2 {
		gaps = gaps[:0]
		for i := lag; i < len(values); i++ {
			gaps = append(gaps, math.Abs(values[i]-values[i-lag]))
		}
		slices.Sort(gaps)
		noise = max(noise, gaps[int(quantile*float64(len(gaps)-1))]/sigmasAtQuantile/math.Sqrt2)
	}
	return noise
}

// winsorize pulls each point to within limit of the median of five around it. That keeps the edge of a step.
func winsorize(values []float64, limit float64) []float64 {
	clamped := make([]float64, len(values))
	for i, v := range values {
		window := [5]float64(values[min(max(i-2, 0), len(values)-5):])
		slices.Sort(window[:])
		clamped[i] = min(max(v, window[2]-limit), window[2]+limit)
	}
	return clamped
}

// sums holds running totals of y and of i*y, with the median taken off y.
type sums struct {
	center float64
	y, iy  []float64
}

func newSums(values []float64) sums {
	s := sums{stats.Median(values), make([]float64, len(values)+1), make([]float64, len(values)+1)}
	for i, v := range values {
		s.y[i+1], s.iy[i+1] = s.y[i]+v-s.center, s.iy[i]+float64(i)*(v-s.center)
	}
	return s
}

func (s sums) mean(from, to int) float64 { return s.center + (s.y[to]-s.y[from])/float64(to-from) }

// explained is how much of the sum of squares one level takes from [from, to).
func (s sums) explained(from, to int) float64 {
	sum := s.y[to] - s.y[from]
	return sum * sum / float64(to-from)
}

// optimalPartition returns the bounds of the levels that explain most, less a penalty for each.
func (s sums) optimalPartition(penalty float64) []int {
	// A cut that has not paid off by then is placed later, which keeps the time linear.
	const lookBack = 96
	n := len(s.y) - 1
	best, start := make([]float64, n+1), make([]int, n+1)
	for to := 1; to <= n; to++ {
		start[to] = start[to-1]
		best[to] = best[start[to]] + s.explained(start[to], to)
		for from := max(to-lookBack, 0); from < to; from++ {
			if score := best[from] + s.explained(from, to); score > best[to] {
				best[to], start[to] = score, from
			}
		}
		best[to] -= penalty
	}
	cuts := []int{n}
	for to := n; to > 0; to = start[to] {
		cuts = append(cuts, start[to])
	}
	slices.Reverse(cuts)
	return cuts
}

// mergeRecurringLevels joins two levels if one of them keeps recurring within the other. A shared
// machine has a few speed regimes, and can stay at one for many runs in a row.
func (s sums) mergeRecurringLevels(cuts []int, values []float64) []int {
	const nearly, often = 0.75, 0.07
	recursIn := func(from, to int, other float64) bool {
		own, count := s.mean(from, to), 0
		for _, v := range values[from:to] {
			if (v-own)/(other-own) > nearly {
				count++
			}
		}
		return count > 1 && float64(count) > often*float64(to-from)
	}
	for i := 1; i < len(cuts)-1; i++ {
		from, at, to := cuts[i-1], cuts[i], cuts[i+1]
		if recursIn(from, at, s.mean(at, to)) || recursIn(at, to, s.mean(from, at)) {
			cuts, i = slices.Delete(cuts, i, i+1), max(i-2, 0)
		}
	}
	return cuts
}

// explain describes cut i as a step, or it and some that follow as a ramp, whichever fits better.
func (s sums) explain(cuts []int, i int, penalty float64) (change Change, used int) {
	const mostCuts = 64
	step := func(i int) Change {
		return Change{cuts[i], cuts[i], s.mean(cuts[i-1], cuts[i]), s.mean(cuts[i], cuts[i+1])}
	}
	change, used = step(i), 1
	rising, bestGain := change.To > change.From, 0.0
	steps := s.explained(cuts[i-1], cuts[i])
	for j := i; j < min(len(cuts)-1, i+mostCuts) && step(j).To > step(j).From == rising; j++ {
		steps += s.explained(cuts[j], cuts[j+1]) - penalty
		ramp, explained := s.fitRamp(cuts[i-1], cuts[j+1], cuts[i], cuts[j])
		if gain := explained - 1.3*penalty - steps; gain > bestGain && ramp.Last-ramp.First >= minDrift-1 {
			change, used, bestGain = ramp, j-i+1, gain
		}
	}
	return change, used
}

// minDrift is the fewest points of a drift. Fewer cannot be told from steps.
const minDrift = 4

// fitRamp fits a level, a straight line and another level to [from, to). It starts from a line through first to last.
func (s sums) fitRamp(from, to, first, last int) (best Change, explained float64) {
	explained = math.Inf(-1)
	try := func(first, last int) {
		// The shape x is 0 before first, rises by 1/length at each point, and is 1 from last on.
		n, length, after := float64(to-from), float64(last-first+1), float64(to-last-1)
		sumX, sumXX := (length+1)/2+after, (length+1)*(2*length+1)/(6*length)+after
		sumY := s.y[to] - s.y[from]
		sumXY := (s.iy[last+1]-s.iy[first]-float64(first-1)*(s.y[last+1]-s.y[first]))/length + s.y[to] - s.y[last+1]
		covariance := sumXY - sumX*sumY/n
		height := covariance / (sumXX - sumX*sumX/n)
		if e := sumY*sumY/n + height*covariance; e > explained {
			level := s.center + (sumY-height*sumX)/n
			best, explained = Change{first, last, level, level + height}, e
		}
	}
	try(first, last)
	for range 4 {
		for first, last := from+1, best.Last; first <= last; first++ {
			try(first, last)
		}
		for first, last := best.First, best.First; last < to; last++ {
			try(first, last)
		}
	}
	return best, explained
}

// joinSmall makes a drift of small changes that follow each other in one direction, and drops those that stay small.
func joinSmall(changes []Change, threshold float64) []Change {
	small := func(c Change) bool { return math.Abs(c.To-c.From) <= threshold }
	var joined []Change
	for i, c := range changes {
		if i > 0 && small(c) && small(changes[i-1]) && c.To > c.From == (changes[i-1].To > changes[i-1].From) {
			joined[len(joined)-1].Last, joined[len(joined)-1].To = c.Last, c.To
		} else {
			joined = append(joined, c)
		}
	}
	return slices.DeleteFunc(joined, small)
}
