// Package verdict turns evidence into rows. The gate and the comparison of saved outputs are both judged here.
//
// Below it, benchtext reads samples, stats makes an estimate of them, rule says what
// an estimate means, decide what the samples so far have shown, policy what a repository allows, and record is the JSON.
package verdict

import (
	"cmp"
	"math"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Evidence is what is known of one benchmark in one unit. The first field that is set after Rule decides.
type Evidence struct {
	Unit string
	Rule rule.Rule

	// Failed says that the benchmark did not run to its end.
	Failed bool
	// Added and Removed say that the unit is on one side only.
	Added, Removed bool
	// Skipped says that the change cannot affect it.
	Skipped bool
	// Verdict, if set, holds whatever the estimate shows.
	Verdict string
	// Excused says that it has its verdict, but is not gated.
	Excused bool

	// Unbounded says that the samples rule nothing out, whatever their interval.
	Unbounded bool
	// Estimate has N of 0 if there are no samples. For a unit of one side, only that side is set.
	Estimate stats.Estimate
	Note     string
}

// Row has the fields of results.Row, which it converts to. That package
// calls Judge, so it cannot be imported here, and lends its string types instead.
type Row[Verdict, Basis, Excuse ~string] struct {
	Package    string
	Name       string
	Unit       string
	Base       *float64
	Head       *float64
	Change     *float64
	CI         *[2]float64
	Bound      *float64
	RuleOut    float64
	P          *float64
	N          int
	Verdict    Verdict
	Evidence   Basis
	Gated      bool
	Excuse     Excuse
	Floor      float64
	Detectable *float64
	Note       string
}

// Excused returns the evidence of a count, as it stands beside that of the same benchmark's time.
// More instructions can be faster ones, so a count does not fail a benchmark that has surely improved.
func Excused(count, time Evidence) Evidence {
	judged := func(e Evidence) string { return Judge[string, string, string]("", "", e).Verdict }
	if count.Excused = judged(time) == rule.Improved && (judged(count) == rule.Regressed || judged(count) == rule.Inconclusive); count.Excused {
		count.Note = "it does not fail for its count, since its time has improved"
	}
	return count
}

// Judge gives the row of that evidence.
func Judge[Verdict, Basis, Excuse ~string](pkg, name string, e Evidence) Row[Verdict, Basis, Excuse] {
	row := Row[Verdict, Basis, Excuse]{Package: pkg, Name: name, Unit: e.Unit, N: e.Estimate.N, Gated: e.Rule.Gated && !e.Excused, Note: e.Note}
	sampled := e.Estimate.N > 0
	switch {
	case e.Failed:
		row.Verdict = rule.Failed
	case e.Added:
		if row.Verdict = rule.Added; sampled {
			row.Head = &e.Estimate.Head
		}
	case e.Removed:
		if row.Verdict = rule.Removed; sampled {
			row.Base = &e.Estimate.Base
		}
	case e.Skipped:
		if row.Verdict, row.Change = rule.Unchanged, new(0.0); sampled {
			row.Base, row.Head = &e.Estimate.Base, &e.Estimate.Head
		}
	case !sampled:
		row.Verdict = rule.Inconclusive
	default:
		row.Base, row.Head, row.Change, row.CI, row.P = e.Estimate.Figures()
		row.Bound, row.Verdict = e.Rule.Bound(e.Estimate), Verdict(cmp.Or(e.Verdict, e.Rule.Judge(e.Estimate)))
		if e.Unbounded {
			row.Bound = nil
		}
		if row.Verdict == rule.Inconclusive && row.Gated {
			row.Detectable = e.Rule.Detectable(e.Estimate)
		}
		if moved := math.Abs(e.Estimate.Head - e.Estimate.Base); row.Verdict == rule.Unchanged && moved > e.Rule.Threshold*math.Abs(e.Estimate.Base) && moved < e.Rule.Floor {
			row.Floor = e.Rule.Floor
		}
	}
	return row
}
