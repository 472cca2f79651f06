package decide

import (
	"math"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Row is one unit of a benchmark.
type Row struct {
	Unit string
	Rule rule.Rule

	test    *Test
	kind    kind
	samples series

	suspected   bool    // at any time
	slower      bool    // at the last look, in all of its pairs
	later       bool    // the same, in the long ones alone
	proof       *Result // of the fresh pairs, until the long ones agree
	provenAfter int     // so many pairs
	narrowing   *Result // a regression, until it is precise enough and has ruled out its ceiling
	mayGain     bool    // at the last look
	screen      looks
	confirming  looks
	steady      looks // of the long pairs alone
	result      Result
}

// Result is where a row has ended.
type Result struct {
	Verdict  string
	Estimate stats.Estimate
	Groups   []stats.Group // the pairs behind the verdict, by layout
	// Overruled says that short pairs show something else than the long ones.
	Overruled bool
	// Unchecked says that no long pair has shown the steady state.
	Unchecked bool
	// Wanted is the pair that an inconclusive row would have had next.
	Wanted Need
}

// Need is the pair that a row needs next. Of several, the larger serves them all.
type Need int

// The needs.
const (
	Nothing Need = iota
	Screen       // a short pair
	Check        // one long pair, for the steady state
	Confirm      // a fresh, longer pair of a suspect
	Verify       // a suspect's pair as long as under go test
)

// Add takes a pair. A row that has its verdict keeps it.
func (r *Row) Add(s Sample) {
	if r.result.Verdict == "" {
		s.fresh = r.suspected && (s.Long || s.Longer)
		r.samples = append(r.samples, s).withoutStrays(r.Rule.Stray)
	}
}

// Open reports whether it is gated and has no verdict yet.
func (r *Row) Open() bool { return r.Rule.Gated && r.result.Verdict == "" }

// Result is complete after Close.
func (r *Row) Result() Result { return r.result }

// Need says how it is to be sampled.
func (r *Row) Need() Need {
	switch {
	case !r.Open():
		return Nothing
	case r.narrowing != nil && math.Abs(r.departure()) <= decisive:
		return Confirm
	case r.proof != nil:
		return Verify
	case r.later:
		return Check
	case r.slower:
		return Confirm
	case !r.checked() && len(r.samples) >= r.test.Screening:
		return Check
	case r.Rule.Goals != (rule.Goals{}) && math.Abs(r.departure()) > decisive:
		return Check // the long pairs decide, so only more of them narrow its interval
	}
	return Screen
}

// Urgency is the size of the slowdown that its pairs suggest, until the test that is next has had its first looks. It is 0 for most rows.
func (r *Row) Urgency() float64 {
	early := len(r.samples) < r.test.Screening || (r.slower || r.later) && r.confirming.taken < 2 || r.proof != nil && r.steady.taken == 0
	if !r.Open() || !early || r.narrowing != nil || len(r.samples) == 0 || r.test.Exhaustive {
		return 0
	}
	// A pair that was disturbed is soon outvoted.
	return max(Slowdown(r.Rule, r.samples.median()), Slowdown(r.Rule, r.samples.long().median()))
}

// Slowdown returns a pair's size on a scale of 0 to 1 if it looks worse, or 0.
func Slowdown(r rule.Rule, p stats.Pair) float64 {
	if !r.Gated || !r.LooksWorse(stats.Estimate{Base: p.Base, Head: p.Head}) {
		return 0
	}
	return min(math.Abs(p.Head-p.Base)/max(math.Abs(p.Base), math.Abs(p.Head)), 1)
}

func (r *Row) checked() bool { return !r.test.Checked || len(r.samples.long()) > 0 }
