// Package rule says which units are gated, and turns the estimate of a change into a verdict.
//
// It stands between package stats, which estimates, and package verdict, which makes rows. The gate
// and compare both judge through a Rule, so equal estimates get equal verdicts.
package rule

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

const (
	// DefaultThreshold is the share by which a row may change.
	DefaultThreshold = 0.03
	// Alpha is the chance that any interval of a comparison misses the truth.
	Alpha = 0.05

	// TestThreshold and TestAlpha hold for tests that stand in for benchmarks. Their figures are
	// those of the edited code alone, and nobody has said that its speed matters.
	TestThreshold = 0.5
	TestAlpha     = 0.01

	// SizeThreshold and InitThreshold, with their floors, leave room for the code of a feature.
	SizeThreshold = 0.1
	InitThreshold = 0.25
	// MedianThreshold and TailThreshold are for percentiles of latency, which the scheduler moves far more than a mean.
	MedianThreshold = 0.1
	TailThreshold   = 0.5
)

// The verdicts, in the words of package results. Judge gives the first four.
const (
	Regressed    = "regressed"
	Improved     = "improved"
	Unchanged    = "unchanged"
	Inconclusive = "inconclusive"
	Added        = "added"
	Removed      = "removed"
	Failed       = "failed"
	Passed       = "passed"
)

// Overall sums up the verdicts of the gated rows. A failure or removal outranks
// a regression, and a regression outranks an inconclusive row.
func Overall[Verdict ~string](gated []Verdict) Verdict {
	switch {
	case slices.Contains(gated, Failed) || slices.Contains(gated, Removed):
		return Failed
	case slices.Contains(gated, Regressed):
		return Regressed
	case slices.Contains(gated, Inconclusive):
		return Inconclusive
	}
	return Passed
}

// Rule is how one row is judged.
type Rule struct {
	Gated          bool
	HigherIsBetter bool
	Threshold      float64 // a share of the base
	Floor          float64 // in the row's unit; only memory, start-up and tests have one
	Memory         bool
	// TwoSided calls a row unchanged only if a gain is ruled out too.
	TwoSided bool
	// Stray is how much the runtime may add to a count in a whole run, by starting a thread or a timer.
	Stray float64
	// RuleOut is the slowdown that it must rule out to pass without a verdict, and Ceiling one that is excused. Both are shares of the base, or 0.
	RuleOut, Ceiling float64
	Goals
}

// Thresholds are the shares by which rows may change.
type Thresholds struct {
	Other  float64
	Counts float64 // of the instructions that tensorbench has counted, and not the benchmark itself
}

// DefaultThresholds returns those that hold until the user gives one for all rows.
func DefaultThresholds() Thresholds { return Thresholds{Other: DefaultThreshold, Counts: 0.01} }

// Of returns the threshold of a unit. counted says that tensorbench has counted the instructions.
func (t Thresholds) Of(unit string, counted bool) float64 {
	switch {
	case unit == Instructions && counted:
		return t.Counts
	case unit == Size:
		return max(t.Other, SizeThreshold)
	case IsOfProgram(unit):
		return max(t.Other, InitThreshold)
	case Percentile(unit) >= 90:
		return max(t.Other, TailThreshold)
	case Percentile(unit) > 0:
		return max(t.Other, MedianThreshold)
	}
	return t.Other
}

// RestatesTime reports whether a unit is a fixed amount of work over the time of an operation.
func RestatesTime(unit string) bool { return unit == "B/s" || unit == "FLOP/s" }

// For returns the rule of a unit. hasTime says that the benchmark also reports
// its time, which is then gated once.
func For(unit string, declared benchtext.Unit, hasTime bool, threshold float64) Rule {
	r := Rule{Threshold: threshold, Gated: true}
	switch {
	case declared.Better != "":
		r.HigherIsBetter = declared.Better == "higher"
	case IsTime(unit):
	case strings.HasSuffix(unit, "/s"):
		r.HigherIsBetter = true
	case !strings.HasSuffix(unit, "/op") && !strings.HasSuffix(unit, "-B"):
		r.Gated = false
	}
	if RestatesTime(unit) {
		r.Gated = !hasTime
	}
	switch unit {
	case "peak/theoretical", PeakResolution:
		r.Gated = false
	case "B/op":
		r.Floor, r.Stray = 16, 8<<10
	case "allocs/op":
		r.Floor, r.Stray = 1, 8
	case LeakedBytes:
		r.Floor = 32
	case LeakedNative:
		r.Floor = 32
	case PeakNative, ProcessPeak, Size, InitBytes:
		r.Floor = 1 << 20
	case LeakedGoroutines, LeakedFiles:
		r.Floor = 0.01
	}
	r.Memory = r.Floor > 0 || unit == Peak
	if unit == InitTime {
		r.Floor = 2e-3
	}
	return r
}

// HasDirection reports whether a unit's name or its declaration says which way is better.
func HasDirection(unit string, declared benchtext.Unit) bool {
	return For(unit, declared, false, 0).Gated
}

// InTest returns the rule for edited code that a test calls so often.
func (r Rule) InTest(unit string, calls float64) Rule {
	// A stopwatch is this coarse around one of many calls, and around a lone one that misses the cache.
	const each, lone = 3e-9, 30e-9
	if r.Stray = 0; unit == Time {
		r.Floor = max(each*calls, lone)
	}
	return r
}

// Judge returns one of the four outcomes. A row that is not gated never regresses or improves.
func (r Rule) Judge(e stats.Estimate) string {
	diff := e.Head - e.Base
	if e.Base == 0 && r.Floor > 0 {
		if !r.matters(0, diff) {
			return Unchanged
		}
		return r.direction(diff)
	}
	switch {
	case (e.Lo > 0 || e.Hi < 0) && r.matters(e.Base, diff):
		return r.direction(diff)
	case !r.matters(e.Base, e.Lo) && !r.matters(e.Base, e.Hi):
		return Unchanged
	case r.Gated && !r.TwoSided && r.RulesOut(e):
		return Unchanged
	}
	return Inconclusive
}

// worst returns the end of the interval that is worse, as a difference that is positive for a slowdown.
func (r Rule) worst(e stats.Estimate) float64 {
	if r.HigherIsBetter {
		return -e.Lo
	}
	return e.Hi
}

// RulesOut reports whether the interval holds no slowdown that matters.
func (r Rule) RulesOut(e stats.Estimate) bool {
	return r.worst(e) <= 0 || !r.matters(e.Base, r.worst(e))
}

// LooksWorse reports whether the estimate is a slowdown that matters, whatever its interval.
func (r Rule) LooksWorse(e stats.Estimate) bool { return !r.RulesOut(e.Point()) }

// Bound returns the largest slowdown that the interval holds, as a share of the base, or nil if there is none.
func (r Rule) Bound(e stats.Estimate) *float64 {
	bound := r.worst(e) / math.Abs(e.Base)
	if r.worst(e) == 0 {
		bound = 0
	}
	if math.IsNaN(bound) || math.IsInf(bound, 0) {
		return nil
	}
	return &bound
}

// matters reports whether diff is past the threshold and reaches the floor.
func (r Rule) matters(base, diff float64) bool {
	const rounding = 1e-9 // 100 to 103 is not past 3%, whatever the last bit says
	size := math.Abs(diff)
	return size > r.Threshold*math.Abs(base)*(1+rounding) && size >= r.Floor*(1-rounding)
}

func (r Rule) direction(diff float64) string {
	switch {
	case !r.Gated:
		return Inconclusive
	case diff > 0 == r.HigherIsBetter:
		return Improved
	}
	return Regressed
}

// Detectable returns the share of the base by which a row would have had to
// change to get a verdict from these samples, or nil if no change would have.
func (r Rule) Detectable(e stats.Estimate) *float64 {
	diff := e.Head - e.Base
	// Intervals of ratios are skewed; what counts is the arm that points back to zero from a worse value.
	arm := (e.Head / (e.Base + e.Lo)) - 1
	if r.HigherIsBetter {
		arm = 1 - e.Head/(e.Base+e.Hi)
	}
	if e.Head <= 0 || e.Base+e.Lo <= 0 {
		arm = max(diff-e.Lo, e.Hi-diff) / math.Abs(e.Base)
	}
	size := max(arm, r.Threshold, r.Floor/math.Abs(e.Base))
	if !e.Bounded() || math.IsNaN(size) || math.IsInf(size, 0) {
		return nil
	}
	return &size
}

// CheckThreshold refuses a threshold that would let every change pass.
func CheckThreshold(threshold float64) error {
	if !(threshold >= 0) || math.IsInf(threshold, 1) {
		return fmt.Errorf("the threshold is %v: use a finite share of 0 or more, such as 0.03 for 3%%", threshold)
	}
	return nil
}

// ParsePercent turns 3% into 0.03. It wants the sign, because a bare 0.5 could mean 0.5% or 50%.
func ParsePercent(text string) (float64, error) {
	number, hasSign := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !hasSign && value != 0 || CheckThreshold(value) != nil {
		return 0, errors.New("write a percentage of 0 or more with its sign, such as 3% or 0.5%")
	}
	return value / 100, nil
}
