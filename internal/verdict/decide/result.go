package decide

import (
	"math"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// label names a row that is not slower. Any row could look improved by chance, so that takes the error rate over their number.
func (r *Row) label(e stats.Estimate) string {
	if r.Rule.Judge(e) == rule.Improved && !r.mayBeStray() && e.P < rule.Alpha/r.test.gatedRows() {
		return rule.Improved
	}
	return rule.Unchanged
}

// judgeBothWays is the one look of an exhaustive test.
func (r *Row) judgeBothWays() {
	behind := r.samples
	summary := r.moderated(behind.summary())
	if math.Abs(r.departure()) > decisive && r.Rule.Judge(r.samples.long().summary().Point()) != r.Rule.Judge(summary.Point()) {
		behind = r.samples.long()
		summary = r.withScreening(behind.summary())
	}
	r.Rule.TwoSided = true
	e := summary.Estimate(r.test.Alpha / r.test.gatedRows())
	if !e.Bounded() {
		r.settle(rule.Inconclusive, e, behind.groups())
		return
	}
	r.settle(r.Rule.Judge(e), e, behind.groups())
}

// describe gives a row that is not gated its figures.
func (r *Row) describe() {
	behind := r.samples
	if long := r.samples.long(); len(long) > 1 {
		behind = long
	}
	e := r.moderated(behind.summary()).Estimate(rule.Alpha)
	r.settle(r.Rule.Judge(e), e, behind.groups())
}

func (r *Row) settle(verdict string, e stats.Estimate, behind []stats.Group) {
	short := r.samples.short()
	overruled := r.looksWorse(short) != r.Rule.LooksWorse(e) && math.Abs(r.departure()) > decisive
	r.result = Result{Verdict: verdict, Estimate: r.atSteadyState(e, stats.Summarise(behind).Relative()), Groups: behind, Overruled: overruled, Unchecked: !r.checked(), Wanted: r.Need()}
}

// atSteadyState gives an estimate the level of the long pairs, which is what go test prints. A count gets their very figures.
func (r *Row) atSteadyState(e stats.Estimate, relative bool) stats.Estimate {
	long := r.samples.long()
	if len(long) == 0 {
		return e
	}
	level := long.median()
	if scale := level.Base / e.Base; relative && scale > 0 && scale != 1 {
		e.Base, e.Head, e.Lo, e.Hi = level.Base, scale*e.Head, scale*e.Lo, scale*e.Hi
	}
	own := stats.Estimate{Base: level.Base, Head: level.Head}
	if r.Rule.Memory && r.Rule.Judge(own.Point()) == r.Rule.Judge(e.Point()) {
		e.Base, e.Head = level.Base, level.Head
		e.Lo, e.Hi = min(e.Lo, e.Head-e.Base), max(e.Hi, e.Head-e.Base)
	}
	return e
}
