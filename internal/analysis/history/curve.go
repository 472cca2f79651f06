package history

import (
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// CurvePoint is a point to draw. Error is the standard error of its logarithm, or 0 if that is not known.
type CurvePoint struct {
	Run          int
	Value, Error float64
}

// Curve returns a series as the analysis sees it, given its findings. If all its runs were paired, it is relative:
// each point is its base's level times its change, from 1. Only the changes within a finding move the level, or noise would add up.
func (h *History) Curve(s *Series, findings []Finding) (points []CurvePoint, relative bool) {
	relative = !rule.For(s.Unit, benchtext.Unit{}, true, 0).Memory && !slices.ContainsFunc(s.Points, func(p Point) bool { return !p.Paired })
	levels, last := map[string]float64{}, 1.0
	for _, p := range s.Points {
		point, run := CurvePoint{Run: int(p.Run), Value: p.Value}, &h.Runs[p.Run]
		if relative {
			if _, known := levels[run.Base]; !known {
				levels[run.Base] = last
			}
			point.Value, point.Error = levels[run.Base]*math.Exp(float64(p.Size)), float64(p.Error)
			if slices.ContainsFunc(findings, func(f Finding) bool { return f.firstRun <= p.Run && p.Run <= f.lastRun }) {
				last = point.Value
			}
			levels[run.Commit] = last
		}
		if !math.IsNaN(point.Value) && !math.IsInf(point.Error, 1) {
			points = append(points, point)
		}
	}
	if !relative {
		noise := noiseOf(points)
		for i := range points {
			points[i].Error = noise
		}
	}
	return points, relative
}

// noiseOf goes by the median step between neighbours, which a few real steps do not move.
func noiseOf(points []CurvePoint) float64 {
	const medianStep = 0.954 // of normal noise, in standard deviations
	var steps []float64
	for i := 1; i < len(points); i++ {
		if points[i].Value > 0 && points[i-1].Value > 0 {
			steps = append(steps, math.Abs(math.Log(points[i].Value/points[i-1].Value)))
		}
	}
	if len(steps) < 3 {
		return 0
	}
	return stats.Median(steps) / medianStep
}
