// Package sequential decides when one benchmark has been sampled enough.
//
// Pairs come in three lengths. Short ones are cheap, so many of them, in many
// link layouts, give a narrow interval. But only a long run is the program that
// go test measures, so a verdict of shorter pairs counts only once the longest
// agree with it. Where they do not, the longest decide alone.
//
// Each length is looked at only after fixed numbers of pairs, and each look spends
// a fixed share of the row's error rate (alpha spending), so stopping early does
// not raise that rate. No verdict comes from anything but such a look, or from a
// count that repeats exactly.
//
// Any row can raise a false alarm, so a change is judged at the row's part of the
// run's error rate (Bonferroni). A slowdown passes only if its own row is called
// unchanged, however many others there are, so that is judged at the whole rate
// (two one-sided tests). docs/method.md gives a source for each method.
package sequential

import (
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Length is how long each side of a pair runs.
type Length int

// The lengths, from the shortest.
const (
	Short Length = iota
	Long         // as long as a budget that is shared by many allows
	Full         // as long as under go test
)

// lengthShare is each length's part of a row's error rate.
var lengthShare = [...]float64{Short: 0.8, Long: 0.1, Full: 0.1}

// Trial holds the rows of one benchmark.
type Trial struct {
	Rows []*Row
	// NoEarlyLooks keeps every row open, to learn what a whole budget can show.
	NoEarlyLooks bool

	rounds [len(lengthShare)]int
}

// Add takes one pair, by unit, and looks at the rows if a look is due.
func (t *Trial) Add(length Length, layout int, pairs map[string]stats.Pair) {
	t.rounds[length]++
	for _, r := range t.Rows {
		pair, ok := pairs[r.Unit]
		if !ok || r.Rule.Gated && r.Result().Settled && length <= r.longest() {
			continue
		}
		s := &r.samples[length]
		if s.add(layout, pair); !t.NoEarlyLooks {
			s.look(r, lengthShare[length]*lookShare(s.pairs))
		}
	}
}

// Close takes the last look. Nothing may be added after it.
func (t *Trial) Close() {
	for _, r := range t.Rows {
		settled := r.Result().Settled
		for length := range r.samples {
			if s := &r.samples[length]; !settled && s.verdict == "" {
				s.look(r, lengthShare[length]*lastShare)
			}
		}
	}
}

// Rounds returns the number of pairs of one length.
func (t *Trial) Rounds(length Length) int { return t.rounds[length] }

// Need is what the open rows ask for. It guides where the budget goes, and decides nothing.
type Need struct {
	Open bool
	// Long says that the next pair should be a long one.
	Long bool
	// Doubt says that long pairs have to confirm a change, or contradict the short ones.
	Doubt bool
	// Pairs is about how many more short pairs would settle the row that is nearest to a verdict.
	Pairs float64
	// Size is that of the worst regression that an estimate shows, or 0.
	Size float64
	// Chance is about how likely it is that some row is truly past its threshold.
	Chance float64
}

// Need sums up the open rows.
func (t *Trial) Need() (n Need) {
	n.Pairs = math.Inf(1)
	for _, r := range t.Rows {
		if !r.Rule.Gated || r.Result().Settled {
			continue
		}
		own := r.need()
		n.Open, n.Long, n.Doubt = true, n.Long || own.Long, n.Doubt || own.Doubt
		n.Pairs, n.Size, n.Chance = min(n.Pairs, own.Pairs), max(n.Size, own.Size), max(n.Chance, own.Chance)
	}
	return n
}

// Changed reports whether a settled row has regressed or improved.
func (t *Trial) Changed() bool {
	return slices.ContainsFunc(t.Rows, func(r *Row) bool {
		result := r.Result()
		return result.Settled && result.Verdict != rule.Unchanged
	})
}
