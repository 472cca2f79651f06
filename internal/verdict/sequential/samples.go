package sequential

import (
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

const (
	// FirstLook is the number of pairs before any interval.
	FirstLook = 3
	// lastShare is the part of the error rate that is kept for the end of the budget.
	lastShare = 0.2
	// totalShare is the part of a look's error rate that goes to the untrimmed estimate.
	totalShare = 0.1
	// oneSigma is the error rate of an interval of one standard error.
	oneSigma = 0.317
)

// lookShare returns the part of the error rate that is spent after so many pairs.
// With lastShare, the parts add up to 1.
func lookShare(pairs int) float64 {
	switch pairs {
	case 9, 12, 16, 21:
		return 0.1
	case 6, 7, 28, 36:
		return 0.06
	case FirstLook, 4, 5, 48:
		return 0.025
	case 64, 96, 128, 192, 256, 384:
		return 0.01
	}
	return 0
}

// samples are the pairs of one row at one length.
type samples struct {
	groups  []stats.Group // by layout
	layouts []int
	pairs   int
	rough   stats.Estimate // of one standard error

	// From the last look.
	estimate stats.Estimate
	verdict  string // empty if it gave none
	exact    bool
}

func (s *samples) add(layout int, pair stats.Pair) {
	i := slices.Index(s.layouts, layout)
	if i < 0 {
		i, s.layouts, s.groups = len(s.groups), append(s.layouts, layout), append(s.groups, nil)
	}
	s.groups[i] = append(s.groups[i], pair)
	s.pairs++
	s.rough = stats.Typical(s.groups, oneSigma)
}

// look judges the pairs so far, with a share of the error rate. With none, only a count that repeats exactly is judged.
func (s *samples) look(row *Row, share float64) {
	r := row.Rule
	if e, sure := s.repeated(r); e.N > 0 {
		if s.estimate, s.verdict, s.exact = e, "", sure; sure {
			s.verdict = r.Judge(e)
		}
		return
	}
	if s.exact {
		s.verdict, s.exact = "", false
	}
	if share == 0 || s.pairs == 0 {
		return
	}
	s.estimate = estimate(r, s.groups, row.Alpha*share)
	// A slowdown can escape past only one end of the interval (two one-sided tests).
	if own := estimate(r, s.groups, 2*rule.Alpha*share); r.Judge(own) == rule.Unchanged && r.Judge(s.estimate) != rule.Regressed {
		s.estimate = own
	}
	if s.verdict = r.Judge(s.estimate); s.verdict == rule.Inconclusive || !s.estimate.Bounded() {
		s.verdict = ""
	}
}

// repeated returns the estimate of a count that differs by the same amount in every pair, but for the
// runtime's strays. Those only add, so each side's lowest figure is its own. N is 0 if it does not repeat.
func (s *samples) repeated(r rule.Rule) (e stats.Estimate, sure bool) {
	// A stray can come in every other run, so a change no larger than one must show this often.
	const pairsPastStrays = 12
	if !r.Memory || s.pairs < 2 {
		return e, false
	}
	all := slices.Concat(s.groups...)
	lowest := all[0]
	for _, p := range all {
		lowest = stats.Pair{Base: min(lowest.Base, p.Base), Head: min(lowest.Head, p.Head), Iterations: min(lowest.Iterations, p.Iterations)}
	}
	diff, stray := lowest.Head-lowest.Base, r.Stray/lowest.Iterations
	if slices.ContainsFunc(all, func(p stats.Pair) bool {
		return p.Head-p.Base != diff && max(p.Base-lowest.Base, p.Head-lowest.Head) > stray
	}) {
		return e, false
	}
	if e = (stats.Estimate{Base: lowest.Base, Head: lowest.Head, N: s.pairs}).Point(); diff == 0 {
		e.P = 1
	}
	return e, r.Judge(e) == rule.Unchanged || math.Abs(diff) > stray || s.pairs >= pairsPastStrays
}

// estimate prefers the typical pair, unless only the total shows a regression:
// then the outliers are on one side, and are the code's own.
func estimate(r rule.Rule, groups []stats.Group, alpha float64) stats.Estimate {
	typical := stats.Typical(groups, alpha*(1-totalShare))
	if r.Judge(typical) == rule.Regressed {
		return typical
	}
	total := stats.Total(groups, alpha*totalShare)
	if r.Judge(total) == rule.Regressed && total.Bounded() {
		return total
	}
	// Such a regression takes longer to prove, and must not be called unchanged meanwhile.
	const hintAlpha = 0.2
	if r.Judge(typical) == rule.Unchanged && r.Judge(stats.Total(groups, hintAlpha)) == rule.Regressed {
		return total
	}
	return typical
}
