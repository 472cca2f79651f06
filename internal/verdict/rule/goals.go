package rule

import (
	"math"

	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Goals are what someone who optimises wants to know beyond a verdict. Both are shares of the base, or 0.
type Goals struct {
	// Gain is the improvement that some row must surely have.
	Gain float64
	// Precision is how far an interval may reach each way.
	Precision float64
}

// IsPrecise reports whether the interval is as narrow as was asked for.
// Past a doubling its arms may grow with the change: +900% would take hours to know within a point.
func (g Goals) IsPrecise(e stats.Estimate) bool {
	diff := e.Head - e.Base
	arm := max(diff-e.Lo, e.Hi-diff)
	return g.Precision == 0 || arm <= g.Precision*max(math.Abs(e.Base), math.Abs(e.Head)/2)
}

// Gains reports whether all of the interval is better than the base by the Gain.
func (r Rule) Gains(e stats.Estimate) bool {
	return r.Gain > 0 && -r.worst(e) >= r.Gain*math.Abs(e.Base)
}

// MayGain reports whether the interval leaves open if the row has the Gain.
func (r Rule) MayGain(e stats.Estimate) bool {
	best := e
	best.Lo, best.Hi = e.Hi, e.Lo
	return r.Gains(best) && !r.Gains(e)
}
