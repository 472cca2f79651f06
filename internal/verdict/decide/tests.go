package decide

import (
	"math"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// suspect notes whether the row looks slower, in all of its pairs or in the long ones alone.
func (r *Row) suspect() {
	if len(r.samples) < r.test.Screening || r.mayBeStray() {
		r.slower, r.later = false, false
		return
	}
	all := r.moderated(r.agreeing().summary())
	r.slower = r.Rule.LooksWorse(all.Point()) && r.isWorse(all.Estimate(2*rule.Alpha))
	r.later = r.departure() > unlikely && r.looksWorse(r.samples.long()) && !r.looksWorse(r.samples.short())
	if (r.slower || r.later) && !r.suspected {
		r.suspected = true
		r.test.suspects++
	}
}

// mayBeStray reports whether a count differs by no more than the runtime's own allocations, and has not yet done so
// too often for chance. Those come in at most every other run, so eight in a row come once in 256.
func (r *Row) mayBeStray() bool {
	const pastChance = 8
	return len(r.samples) < pastChance && r.Rule.Stray > 0 && len(r.samples.where(func(s Sample) bool {
		return math.Abs(s.Head-s.Base)*s.Iterations > r.Rule.Stray
	})) == 0
}

// isWorse reports whether the estimate is past the threshold, and its interval excludes zero.
func (r *Row) isWorse(e stats.Estimate) bool { return r.Rule.LooksWorse(e) && (e.Lo > 0 || e.Hi < 0) }

func (r *Row) looksWorse(pairs series) bool {
	return len(pairs) > 0 && r.Rule.LooksWorse(pairs.summary().Point())
}

func (r *Row) look(last bool) {
	if r.narrowing != nil {
		r.narrow(last)
		return
	}
	if long := r.samples.long(); r.allocatesNothing(long) {
		r.settle(rule.Unchanged, stats.Estimate{P: 1, N: len(long)}, long.groups())
		return
	}
	if r.proof == nil {
		r.confirm(last)
	}
	if r.proof != nil {
		r.verify(last)
	} else {
		r.clear(last)
	}
}

// allocatesNothing reports whether a count is zero on both sides in the steady state. Its short pairs then show only what a run allocates once.
func (r *Row) allocatesNothing(long series) bool {
	counted := long.where(func(s Sample) bool { return s.Base != 0 || s.Head != 0 })
	return r.Rule.Stray > 0 && r.test.Checked && len(r.samples) >= r.test.Screening && len(long) > 0 && len(counted) == 0
}

// confirm tests the fresh pairs of a suspect.
func (r *Row) confirm(last bool) {
	fresh, least := r.samples.fresh(), r.test.Confirming
	if r.later {
		fresh = fresh.long()
	}
	if r.Rule.Stray > 0 {
		least++ // what a sync.Pool has to make again can agree in a few runs by chance
	}
	if !r.slower && !r.later || len(fresh) < least {
		return
	}
	if share := r.confirming.due(len(fresh), last); share > 0 {
		if e := r.withScreening(fresh.summary()).Estimate(share * r.test.Alpha / float64(r.test.suspects)); r.isWorse(e) {
			r.proof, r.provenAfter = &Result{Estimate: e, Groups: fresh.groups()}, len(r.samples)
		}
	}
}

// verify lets a slowdown count only if it is still past the threshold in the steady state. Where the long pairs show less, they decide alone.
func (r *Row) verify(last bool) {
	long, since := r.samples.long(), r.samples[r.provenAfter:].long()
	// An earlier long pair may be the very chance that made it a suspect.
	agree := r.looksWorse(long) && (r.looksWorse(since) || len(since) == 0)
	// Short runs of a count are mostly what a process allocates once, so they prove nothing of the long ones.
	departure := r.departure()
	apart := departure > decisive || r.Rule.Stray > 0
	switch own := r.toBlame().Estimate(rule.Alpha); {
	case last && (len(long) == 0 || len(long) == 1 && !agree && !apart): // one long pair has no spread to judge by
		r.settle(rule.Inconclusive, r.proof.Estimate, r.proof.Groups)
	case len(since) == 0 && !last && r.test.Checked:
	case r.Rule.Stray > 0 && len(long) < 2 && !last:
	case agree && apart && r.isWorse(own):
		r.regress(own, long.groups(), last)
	case agree && !apart && departure > -unlikely:
		r.regress(r.proof.Estimate, r.samples.groups(), last)
	default:
		r.judgeLongRuns(long, last)
	}
}

// ofSteadyState is the part of a row's error rate for clearing a suspect by its long pairs. The screen has the rest.
const ofSteadyState = 0.2

func (r *Row) judgeLongRuns(long series, last bool) {
	share := r.steady.due(len(long), last)
	if share == 0 {
		return
	}
	if e := r.toBlame().Estimate(2 * share * rule.Alpha); r.isWorse(e) && len(long) > 1 {
		r.regress(e, long.groups(), last)
		return
	}
	r.conclude(r.ofLongRuns().Estimate(2*share*ofSteadyState*rule.Alpha), long, true, last)
}

// clear tests whether a slowdown is ruled out.
func (r *Row) clear(last bool) {
	complete := r.checked() && len(r.samples) >= r.test.Screening
	if !last && (!complete || r.Rule.Precision > 0 && !r.isPrecise(r.screen.next())) {
		return
	}
	share := (1 - ofSteadyState) * r.screen.due(len(r.samples), last)
	if share == 0 {
		return
	}
	e, behind := r.reported(share)
	r.conclude(e, behind, complete && !r.slower && !r.later, last)
}

// reported is screened, with a gain held to the error rate over all rows, since any one row's passes the run.
func (r *Row) reported(share float64) (stats.Estimate, series) {
	e, behind := r.screened(share)
	if r.Rule.Gains(e) {
		return r.screened(share / r.test.gatedRows())
	}
	return e, behind
}

// screened returns the estimate at that share of the error rate, and the pairs behind it.
func (r *Row) screened(share float64) (stats.Estimate, series) {
	behind := r.agreeing()
	e := r.moderated(behind.summary()).Estimate(2 * share * rule.Alpha)
	// Where the long pairs differ, they are what go test shows.
	own := r.ofLongRuns().Estimate(2 * share * rule.Alpha)
	differ := math.Abs(r.departure()) > decisive || r.Rule.Stray > 0 && !r.Rule.RulesOut(e)
	if r.later || differ && own.N > 0 && r.Rule.RulesOut(own) {
		return own, r.samples.long()
	}
	return e, behind
}

// conclude settles a row that is not slower, and at the last look any other.
func (r *Row) conclude(e stats.Estimate, behind series, ready, last bool) {
	if r.Rule.Stray > 0 {
		// The floor is for what go test shows, and short runs of a count show more.
		e = r.atSteadyState(e, behind.summary().Relative())
	}
	r.mayGain = r.Rule.MayGain(e)
	switch {
	case !last && (r.mayGain || !r.Rule.IsPrecise(e)):
	case ready && r.Rule.RulesOut(e) && r.Rule.Proves(e):
		r.settle(r.label(e), e, behind.groups())
	case last:
		r.settle(rule.Inconclusive, e, behind.groups())
	}
}
