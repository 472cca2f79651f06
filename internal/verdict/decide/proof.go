package decide

import (
	"math"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Proven reports whether the last look, if it came now, would show all that is demanded of the row.
func (r *Row) Proven() bool {
	switch {
	case !r.Open():
		return true
	case r.Rule.Precision > 0 && !r.isPrecise(ofLastLook):
		return false
	case r.Rule.RuleOut == 0:
		return r.narrowing == nil || r.Rule.Precision == 0
	case r.narrowing != nil || !r.checked():
		return false
	case r.proof != nil:
		return r.Rule.Proves(r.ofLongRuns().Estimate(2 * ofLastLook * ofSteadyState * rule.Alpha))
	}
	e, behind := r.screened((1 - ofSteadyState) * ofLastLook)
	return r.Rule.Proves(r.atSteadyState(e, behind.summary().Relative()))
}

// isPrecise reports whether a look with that share of the error rate would have a narrow enough interval. A width says nothing of the verdict, so asking costs no error rate.
func (r *Row) isPrecise(share float64) bool {
	e, _ := r.reported((1 - ofSteadyState) * share)
	return r.Rule.IsPrecise(e)
}

// Suspect reports whether it looks slower or may have the gain that is wanted, and has no verdict yet.
func (r *Row) Suspect() bool { return r.Open() && (r.slower || r.later || r.proof != nil || r.mayGain) }

// Fails reports whether it has regressed by more than is excused.
func (r *Row) Fails() bool {
	return r.result.Verdict == rule.Regressed && !r.Rule.Excuses(r.result.Estimate)
}

// regress settles a row that is slower, unless its interval must still get narrower.
func (r *Row) regress(e stats.Estimate, behind []stats.Group, last bool) {
	underCeiling := r.Rule.Excuses(e) && !r.Rule.Proves(e)
	if (underCeiling || !r.Rule.IsPrecise(e)) && !last {
		r.narrowing = &Result{Estimate: e, Groups: behind}
		return
	}
	r.settle(rule.Regressed, e, behind)
}

// narrow goes on with a regression until it is precise enough, and surely under any ceiling or surely over it.
func (r *Row) narrow(last bool) {
	behind := r.samples.fresh()
	if math.Abs(r.departure()) > decisive {
		behind = r.samples.long()
	}
	e := r.withScreening(behind.summary()).Estimate(2 * ofLastLook * rule.Alpha)
	if !r.isWorse(e) {
		e = r.narrowing.Estimate
	}
	best := e
	if best.Head = e.Base + e.Lo; r.Rule.HigherIsBetter {
		best.Head = e.Base + e.Hi
	}
	placed := r.Rule.Proves(e) || !r.Rule.Excuses(best)
	if last || placed && r.Rule.IsPrecise(e) {
		r.settle(rule.Regressed, e, behind.groups())
	}
}
