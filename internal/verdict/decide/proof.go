package decide

import (
	"math"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Proven reports whether the last look, if it came now, would rule out the slowdown that is demanded of the row.
func (r *Row) Proven() bool {
	switch {
	case !r.Open() || r.Rule.RuleOut == 0:
		return true
	case r.excused != nil || !r.checked():
		return false
	case r.proof != nil:
		return r.Rule.Proves(r.ofLongRuns().Estimate(2 * ofLastLook * ofSteadyState * rule.Alpha))
	}
	e, behind := r.screened((1 - ofSteadyState) * ofLastLook)
	return r.Rule.Proves(r.atSteadyState(e, behind.summary().Relative()))
}

// Suspect reports whether it looks slower, and has no verdict yet.
func (r *Row) Suspect() bool { return r.Open() && (r.slower || r.later || r.proof != nil) }

// Fails reports whether it has regressed by more than is excused.
func (r *Row) Fails() bool {
	return r.result.Verdict == rule.Regressed && !r.Rule.Excuses(r.result.Estimate)
}

// regress settles a row that is slower, unless that is excused up to a ceiling which it has not yet ruled out.
func (r *Row) regress(e stats.Estimate, behind []stats.Group, last bool) {
	if r.Rule.Excuses(e) && !r.Rule.Proves(e) && !last {
		r.excused = &Result{Estimate: e, Groups: behind}
		return
	}
	r.settle(rule.Regressed, e, behind)
}

// narrow goes on with an excused regression until it is surely under its ceiling, or surely over it.
func (r *Row) narrow(last bool) {
	behind := r.samples.fresh()
	if math.Abs(r.departure()) > decisive {
		behind = r.samples.long()
	}
	e := r.withScreening(behind.summary()).Estimate(2 * ofLastLook * rule.Alpha)
	if !r.isWorse(e) {
		e = r.excused.Estimate
	}
	best := e
	if best.Head = e.Base + e.Lo; r.Rule.HigherIsBetter {
		best.Head = e.Base + e.Hi
	}
	if last || r.Rule.Proves(e) || !r.Rule.Excuses(best) {
		r.settle(rule.Regressed, e, behind.groups())
	}
}
