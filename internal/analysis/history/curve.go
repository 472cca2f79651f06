package history

import (
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// CurvePoint is a point to draw.
type CurvePoint struct {
	Run   int
	Value float64
}

// Curve returns a series as the analysis sees it. If all its runs were paired,
// it is relative: each point is its base's times its change, from 1.
func (h *History) Curve(s *Series) (points []CurvePoint, relative bool) {
	relative = !rule.For(s.Unit, benchtext.Unit{}, true, 0).Memory && !slices.ContainsFunc(s.Points, func(p Point) bool { return !p.Paired })
	levels, last := map[string]float64{}, 1.0
	for _, p := range s.Points {
		if run := &h.Runs[p.Run]; relative {
			if _, known := levels[run.Base]; !known {
				levels[run.Base] = last
			}
			last = levels[run.Base] * math.Exp(float64(p.Size))
			p.Value, levels[run.Commit] = last, last
		}
		if !math.IsNaN(p.Value) {
			points = append(points, CurvePoint{int(p.Run), p.Value})
		}
	}
	return points, relative
}
