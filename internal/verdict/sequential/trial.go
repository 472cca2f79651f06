// Package sequential decides when one benchmark has been sampled enough.
//
// It looks at the samples only at fixed points, and each look spends a fixed
// share of the row's error rate, so stopping early does not raise that rate. A
// change counts only after other link layouts, which had no part in finding it, show it too.
package sequential

import (
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// A visit is a few pairs from two fresh processes of one link layout.
const (
	searchLayouts  = 48
	confirmLayouts = 12
	layouts        = searchLayouts + confirmLayouts

	// FirstLook is the number of visits before any verdict.
	FirstLook = 6
	// ConfirmVisits is the number of visits that usually confirm a change.
	ConfirmVisits = 4
	// A change goes back to the search if it has not shown again after so many
	// visits, or after as many as it took to find.
	patience = 12
	// confirmAlpha is two-sided, and is spent at each look of a confirmation.
	confirmAlpha = 0.1
	// totalShare is the part of a look's error rate that goes to the untrimmed estimate.
	totalShare = 0.2
	lastLook   = 384
	// lastShare is the part of a row's error rate that is kept for the end of the budget.
	lastShare = 0.25
)

// lookShare returns the part of a row's error rate that is spent after so many
// visits. With lastShare, the parts add up to 1.
func lookShare(visits int) float64 {
	switch visits {
	case 12, 24:
		return 0.1
	case FirstLook, 9, 18:
		return 0.08
	case 36, 48:
		return 0.065
	case 72, 96:
		return 0.04
	case 144, 192, 288, lastLook:
		return 0.025
	}
	return 0
}

// Trial holds the rows of one benchmark.
type Trial struct {
	Rows []*Row
	// NoEarlyLooks keeps every row open, to learn what a whole budget can show.
	NoEarlyLooks bool

	visits   [layouts]int
	searched int  // visits to search layouts
	closed   bool // the last look has been taken
}

// Row is one unit of a benchmark.
type Row struct {
	Unit  string
	Rule  rule.Rule
	Alpha float64 // its part of the whole run's error rate

	// Verdict is empty until the row is settled or the trial is finished.
	Verdict  string
	Estimate stats.Estimate
	// Claim is a change that has been seen and not confirmed.
	Claim string

	groups       [layouts]stats.Group
	confirmation [confirmLayouts]stats.Group
	confirmed    int     // visits since the claim
	claimAlpha   float64 // of the look that made the claim
	claimByTotal bool
	refuted      float64 // earlier claims; each makes the next confirmation stricter, so retries do not add up
}

func (r *Row) open() bool { return r.Verdict == "" && r.Rule.Gated }

// Confirming reports whether the next visit checks a claim.
func (t *Trial) Confirming() bool {
	return slices.ContainsFunc(t.Rows, func(r *Row) bool { return r.open() && r.Claim != "" })
}

// Done reports whether more samples would be of no use.
func (t *Trial) Done() bool {
	if t.searched == 0 {
		return false
	}
	return !t.Confirming() && (t.closed || !slices.ContainsFunc(t.Rows, (*Row).open))
}

// Searched returns the number of visits, without those that confirm.
func (t *Trial) Searched() int { return t.searched }

// NextLayout returns a layout that has had the fewest visits: preferred, if that
// is one. The search keeps to the first limit layouts, but never to fewer than FirstLook.
func (t *Trial) NextLayout(preferred, limit int) int {
	first, pool := 0, t.visits[:min(max(limit, FirstLook), searchLayouts)]
	if t.Confirming() {
		first, pool = searchLayouts, t.visits[searchLayouts:]
	}
	fewest := slices.Min(pool)
	if i := preferred - first; i >= 0 && i < len(pool) && pool[i] == fewest {
		return preferred
	}
	return first + slices.Index(pool, fewest)
}

// Visit adds the pairs of one visit, by unit, and looks at them if a look is due.
func (t *Trial) Visit(layout int, pairs map[string][]stats.Pair) {
	t.visits[layout]++
	confirming := layout >= searchLayouts
	if !confirming {
		t.searched++
	}
	for _, r := range t.Rows {
		// A row without a claim stays out of the confirming layouts, which keeps them fresh for it.
		if r.Verdict != "" || confirming != (r.Claim != "") {
			continue
		}
		r.groups[layout] = append(r.groups[layout], pairs[r.Unit]...)
		if confirming {
			r.confirmation[layout-searchLayouts] = append(r.confirmation[layout-searchLayouts], pairs[r.Unit]...)
			if r.confirmed++; r.confirmed == ConfirmVisits || lookShare(r.confirmed) > 0 {
				r.confirm(t.searched)
			}
		} else if share := lookShare(t.searched); share > 0 && r.open() && !t.NoEarlyLooks {
			r.look(share)
		}
	}
}

// Close takes the last look. Only confirming visits may follow.
func (t *Trial) Close() {
	if t.closed {
		return
	}
	t.closed = true
	for _, r := range t.Rows {
		if r.Verdict == "" && r.Claim == "" {
			r.look(lastShare)
		}
	}
}

// Finish gives every row a verdict.
func (t *Trial) Finish() {
	t.Close()
	for _, r := range t.Rows {
		if r.Verdict == "" && r.Claim != "" && r.confirmed >= ConfirmVisits-1 {
			r.confirm(t.searched)
		}
		if r.Verdict == "" {
			r.Verdict = rule.Inconclusive
		}
	}
}

// A Suspicion is what the open rows point to so far. It guides where the budget goes, and decides nothing.
type Suspicion struct {
	Size   float64 // of the worst regression that an estimate shows, or 0
	Chance float64 // that some row is truly past its threshold
}

// Suspicion sums up the open rows.
func (t *Trial) Suspicion() (s Suspicion) {
	const oneSigma = 0.317
	for _, r := range t.Rows {
		groups := r.Groups()
		if !r.open() || len(groups) == 0 {
			continue
		}
		e := r.typical(groups, oneSigma)
		if r.Rule.Judge(e.Point()) == rule.Regressed {
			s.Size = max(s.Size, math.Abs((e.Head-e.Base)/e.Base))
		}
		if z := r.Rule.Excess(e) / ((e.Hi - e.Lo) / 2); !math.IsNaN(z) {
			s.Chance = max(s.Chance, (1+math.Erf(z/math.Sqrt2))/2)
		}
	}
	return s
}

// VisitsToConfirm returns about how many visits a change found now would need.
// One that was hard to find is hard to confirm.
func (t *Trial) VisitsToConfirm() int { return max(2*ConfirmVisits, t.searched/3) }

// Groups returns the row's pairs, by link layout.
func (r *Row) Groups() []stats.Group { return nonEmpty(r.groups[:]) }

func nonEmpty(groups []stats.Group) []stats.Group {
	return slices.DeleteFunc(slices.Clone(groups), func(g stats.Group) bool { return len(g) == 0 })
}

func (r *Row) look(share float64) {
	groups := r.Groups()
	if len(groups) == 0 {
		return
	}
	r.Estimate = r.estimate(groups, r.Alpha*share)
	switch verdict := r.Rule.Judge(r.Estimate); verdict {
	case rule.Unchanged:
		r.Verdict = verdict
	case rule.Regressed, rule.Improved:
		r.Claim, r.claimAlpha = verdict, r.Alpha*share
		r.claimByTotal = r.Estimate == stats.Total(groups, r.claimAlpha*totalShare)
	}
}

func (r *Row) confirm(searched int) {
	fresh := nonEmpty(r.confirmation[:])
	// The fresh samples must show the direction; all samples together decide the size.
	direction := r.Rule
	direction.Threshold, direction.Floor = 0, r.Rule.Floor/2
	estimate := r.typical
	if r.claimByTotal {
		estimate = stats.Total
	}
	shown := len(fresh) > 0 && direction.Judge(estimate(fresh, confirmAlpha/math.Pow(4, r.refuted))) == r.Claim

	r.Estimate = r.estimate(r.Groups(), r.claimAlpha)
	switch verdict := r.Rule.Judge(r.Estimate); {
	case verdict == rule.Unchanged, verdict == r.Claim && shown:
		r.Verdict, r.Claim = verdict, ""
	case r.confirmed >= min(max(patience, searched), lastLook):
		r.refuted++
		r.Claim, r.confirmed, r.confirmation = "", 0, [confirmLayouts]stats.Group{}
	}
}

// typical takes the median of each layout for memory units. Most of their samples
// agree exactly, and the rest include an allocation of the runtime's own, such as a thread.
func (r *Row) typical(groups []stats.Group, alpha float64) stats.Estimate {
	if r.Rule.Memory {
		medians := make([]stats.Group, len(groups))
		pairs := 0
		for i, g := range groups {
			medians[i], pairs = stats.Group{g.Median()}, pairs+len(g)
		}
		e := stats.Total(medians, alpha)
		e.N = pairs
		return e
	}
	return stats.Typical(groups, alpha)
}

// estimate prefers the typical pair, unless only the total shows a regression:
// then the outliers are on one side, and are the code's own.
func (r *Row) estimate(groups []stats.Group, alpha float64) stats.Estimate {
	typical := r.typical(groups, alpha*(1-totalShare))
	if r.Rule.Judge(typical) == rule.Regressed {
		return typical
	}
	total := stats.Total(groups, alpha*totalShare)
	if r.Rule.Judge(total) == rule.Regressed {
		return total
	}
	// Such a regression takes longer to prove, and must not be called unchanged meanwhile.
	if r.Rule.Judge(typical) == rule.Unchanged && r.Rule.Judge(stats.Total(groups, hintAlpha)) == rule.Regressed {
		return total
	}
	return typical
}

// hintAlpha is the level at which the total is enough to keep a row open.
const hintAlpha = 0.2
