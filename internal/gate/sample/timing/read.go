package timing

import (
	"maps"
	"math"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/sample"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// read learns from a run, and returns its pair and how long its sides took.
func (s *state) read(r sample.Request, asked [2]worker.Run, run *bench.Run) (_ sample.Pair, wall time.Duration) {
	if run == nil {
		return sample.Pair{Rough: true}, 0
	}
	if run.Failure != nil {
		return sample.Pair{Failure: s.Blame(run.Failure.Side, run.Failure.Message)}, 0
	}
	var results [2]*plan.Result
	for _, side := range s.Sides() {
		results[side] = run.Outcomes[side].Results[s.Names[side]]
		s.crew = max(s.crew, results[side].Crew)
	}
	faithful := true
	if s.chosen && !run.Way.Alone && asked[plan.Head].Method != worker.Sequential {
		if results, faithful = s.onQuietMachine(results); !faithful {
			s.method = worker.Sequential
		}
	}
	for _, side := range s.Sides() {
		wall += results[side].Wall
	}
	if run.Way.Siblings {
		s.inPlace = results
	} else if !s.isAsInPlace(results) {
		s.Needs.Siblings = true
		return sample.Pair{Rough: true}, wall
	}
	length := s.length(r)
	counts := s.Learn(length, r.Long, results) && faithful
	if s.Added() {
		return sample.Pair{Figures: s.figures(results), Rough: !counts}, wall
	}
	if counts && !s.chosen {
		s.choose(results)
		if counts = s.chosen && s.method == worker.Sequential; !counts {
			results, _ = s.onQuietMachine(results)
		}
	}
	pair := sample.Pair{Figures: s.figures(results), Rough: !counts || asked[plan.Base].Iterations == 0 || asked[plan.Head].Iterations == 0}
	if !pair.Rough {
		pair.Like, pair.Length = s.like(), max(s.Paces(r.Long)[plan.Base].Loop(), s.Paces(r.Long)[plan.Head].Loop())
	}
	return pair, wall
}

// onQuietMachine returns the results without the other side's turns and the waits for a core.
// It reports false if the benchmark has a figure of its own clock, which those have spoilt.
func (s *state) onQuietMachine(results [2]*plan.Result) (quiet [2]*plan.Result, faithful bool) {
	faithful = true
	for side, needed := range s.reader.Needed(results) {
		raw, solo, r := results[side], s.solo[side], *results[side]
		r.Timed, r.Values = needed, maps.Clone(raw.Values)
		if raw.Slices != nil {
			r.Wall = 0
			for _, slice := range raw.Slices {
				r.Wall += slice.Wall
			}
			r.Excess = plan.Seconds(raw.Excess.Seconds() * r.Wall.Seconds() / max(raw.Wall, 1).Seconds())
		}
		for unit := range r.Values {
			power, known := powerOfTime(unit, raw, solo)
			r.Values[unit] *= math.Pow(needed.Seconds()/max(raw.Timed, 1).Seconds(), power)
			faithful = faithful && known
		}
		quiet[side] = &r
	}
	return quiet, faithful
}

// powerOfTime says how a figure follows the benchmark's timer: 1 for a time, -1 for a rate, and 0 for a count or a constant.
// It compares two runs, since a name does not tell which clock a figure is from.
func powerOfTime(unit string, now, before *plan.Result) (power float64, known bool) {
	const printed, alike = 1e-3, 0.02
	each := func(r *plan.Result) float64 { return r.Timed.Seconds() / float64(r.Iterations) }
	within := func(a, b, share float64) bool { return math.Abs(a/b-1) < share }
	value, earlier, slower := now.Values[unit], before.Values[unit], each(now)/each(before)
	switch {
	case unit == rule.Time && within(value, each(now), printed):
		return 1, true
	case rule.IsCount(unit) || unit == rule.CPU || value == earlier && !rule.RestatesTime(unit) || !finite(value):
		return 0, true
	case strings.HasSuffix(unit, "/s"):
		return -1, within(value*slower, earlier, alike)
	case within(value, earlier*slower, alike):
		return 1, true
	case within(value*slower, earlier, alike):
		return -1, true
	}
	return 0, false
}

// isAsInPlace reports whether a pair without siblings ran about as the one with them, by the clock and by its own figures.
func (s *state) isAsInPlace(results [2]*plan.Result) bool {
	apart := func(a, b float64) bool { return max(math.Abs(a), math.Abs(b)) > 3*min(math.Abs(a), math.Abs(b)) }
	for side, now := range results {
		then := s.inPlace[side]
		if apart(now.Timed.Seconds()/float64(now.Iterations), then.Timed.Seconds()/float64(then.Iterations)) {
			return false
		}
		for unit, value := range now.Values {
			// Allocations are left out, as they differ with b.N.
			if unit != "B/op" && unit != "allocs/op" && apart(value, then.Values[unit]) {
				return false
			}
		}
	}
	return true
}

// figures returns the units that are finite on each side, and counts the others.
func (s *state) figures(results [2]*plan.Result) (figures []sample.Figure) {
	head := results[plan.Head]
	for _, unit := range s.unitsOf(head) {
		var values [2]float64
		lost, whole := s.lost[unit], true
		for _, side := range s.Sides() {
			value, reported := results[side].Values[unit]
			if values[side] = value; !reported || !finite(value) {
				lost[side]++
				whole = false
			}
		}
		if s.lost[unit] = lost; whole {
			figures = append(figures, sample.Figure{Unit: unit, Pair: stats.Pair{Base: values[plan.Base], Head: values[plan.Head], Iterations: float64(head.Iterations)}})
		}
	}
	return figures
}

// unitsOf follows a benchmark that reports other units in a real run than in one iteration.
func (s *state) unitsOf(head *plan.Result) []string {
	units := append([]string(nil), head.Units...)
	for _, unit := range s.First[plan.Head].Units {
		if _, reported := head.Values[unit]; !reported {
			units = append(units, unit)
		}
	}
	return units
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
