package decide

import (
	"math"

	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// screening summarises the pairs that show the row's noise. Long ones may differ for a cause, so they count only where there are no others.
func (r *Row) screening() stats.Summary {
	if short := r.samples.short(); len(short) > 1 {
		return short.summary()
	}
	return r.samples.where(func(s Sample) bool { return !s.fresh }).summary()
}

// moderated pools the spread of some pairs with what is known of the row's like.
func (r *Row) moderated(s stats.Summary) stats.Summary {
	if s.Spread = s.Pool(r.test.Prior); s.Relative() {
		s.Spread = s.Pool(r.test.common[r.kind])
	}
	return s
}

// withScreening pools the spread of long pairs with that of the screen, which is no smaller.
func (r *Row) withScreening(s stats.Summary) stats.Summary {
	const mostFreedom = 4 // so that their own spread soon outweighs it
	screen := r.moderated(r.screening()).SpreadAs(s)
	s.Spread = s.Pool(stats.Spread{Variance: screen.Variance, Freedom: min(screen.Freedom, mostFreedom)})
	return s
}

// ofLongRuns summarises the long pairs. Most noise of an allocation count is what a run allocates once or now and then,
// such as a pool's buffers, so its variance falls at least as fast as the iterations rise. That of time hardly falls.
func (r *Row) ofLongRuns() stats.Summary {
	long, short := r.samples.long(), r.samples.short()
	own := long.summary()
	s := r.withScreening(own)
	if r.Rule.Stray > 0 && len(long) > 0 && len(short) > 1 {
		s.Variance = max(s.Variance*min(short.median().Iterations/long.median().Iterations, 1), own.Variance)
	}
	return s
}

// toBlame is ofLongRuns for a regression. Where the long pairs of a count scatter by themselves, the short ones lend them no certainty.
func (r *Row) toBlame() stats.Summary {
	s, own := r.ofLongRuns(), r.samples.long().summary()
	if r.Rule.Stray > 0 && own.Variance > 0 && own.Variance >= s.Variance {
		return own
	}
	return s
}

// departure returns by how many standard errors the long pairs are worse than the short ones.
func (r *Row) departure() float64 {
	short, long := r.moderated(r.samples.short().summary()), r.samples.long().summary()
	if short.Groups == 0 || long.Groups == 0 {
		return 0
	}
	gap := long.Shift - short.Shift
	if short.Relative() != long.Relative() {
		early, late := short.Point(), long.Point()
		gap, short.Spread = late.Head-late.Base-(early.Head-early.Base), short.SpreadAs(stats.Summary{})
	}
	if r.Rule.HigherIsBetter {
		gap = -gap
	}
	const least = 1e-9 // for pairs without noise
	return gap / max(math.Sqrt(short.Variance*(1/float64(short.Groups)+1/float64(long.Groups))), least)
}

// The quantiles of the normal distribution for a one-sided 5%, and for what chance hardly explains.
const unlikely, decisive = 1.645, 4

// agreeing returns the pairs that screen the row. Long ones that are far better would only widen the interval.
func (r *Row) agreeing() series {
	if r.departure() < -decisive {
		return r.samples.where(func(s Sample) bool { return !s.Long })
	}
	return r.samples
}
