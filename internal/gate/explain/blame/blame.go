// Package blame finds the functions and lines that grew between two profiles of the same work.
//
// Package explain gives it each side's profile, and words what it finds. Lines are matched through
// package edits, so a line that has only moved is not taken for a new cost.
package blame

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/explain/edits"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// Pair is a profile of each side.
type Pair struct {
	Profiles [2]Profile
	Diff     *edits.Diff
	// Sampled says that the values are numbers of random samples, and not exact.
	Sampled bool
}

// Cause is a function that grew, or a costly one that was edited. Its place is the line that grew most.
type Cause struct {
	Frame
	Totals [2]float64
	// Edit is set if its code has changed, or a constant or variable that it names.
	Edit *edits.Edit
	// Lines are those of the head that grew, the most first.
	Lines []Line

	score float64
}

// Line is a line of the head, or all lines of one edit.
type Line struct {
	record.Place
	Growth float64

	most float64 // the largest sample so far, which gives the place
}

// Growth is in the profile's unit.
func (c Cause) Growth() float64 { return c.Totals[plan.Head] - c.Totals[plan.Base] }

const (
	// noiseLevel is the score, in standard deviations, that one of many functions reaches by chance.
	noiseLevel = 3
	// An edited function with this share of the profile is named even if noise hides its growth.
	costlyShare = 0.05
	leastGrowth = 0.002
)

// account is what one function spent.
type account struct {
	Cause
	lines map[edits.Region]*Line
	depth int  // the fewest calls between it and a sample
	moved bool // its caller answers for it
}

// ledger holds accounts by function.
type ledger map[string]*account

func (l ledger) of(f Frame) *account {
	if l[f.Function] == nil {
		l[f.Function] = &account{Cause: Cause{Frame: f}, lines: map[edits.Region]*Line{}, depth: math.MaxInt}
	}
	return l[f.Function]
}

func (a *account) add(r edits.Region, side int, at record.Place, value float64) {
	if a.Totals[side] += value; a.lines[r] == nil {
		a.lines[r] = &Line{}
	}
	line := a.lines[r]
	if line.Growth += float64(2*side-1) * value; side == plan.Head && value > line.most {
		line.Place, line.most = at, value
	}
}

// close sorts the lines, and moves the place to the first.
func (a *account) close() {
	for _, line := range a.lines {
		if line.most > 0 {
			a.Lines = append(a.Lines, *line)
		}
	}
	slices.SortFunc(a.Lines, func(x, y Line) int { return cmp.Or(cmp.Compare(y.Growth, x.Growth), cmp.Compare(x.Line, y.Line)) })
	if len(a.Lines) > 0 {
		a.Place = a.Lines[0].Place
	}
	a.Lines = slices.DeleteFunc(a.Lines, func(line Line) bool { return line.Growth <= 0 })
}

// Causes returns up to limit functions, the likeliest cause first.
//
// A sample counts for its innermost function, for its innermost function in the
// repository, where a call into a library can be changed, and for its innermost edited one.
func (p Pair) Causes(limit int) (causes []Cause) {
	accounts, edited := ledger{}, p.editedFunctions()
	for side, samples := range p.Profiles {
		for _, s := range samples {
			own := slices.IndexFunc(s.Frames, func(f Frame) bool { return f.Own })
			for i, f := range s.Frames {
				// A function counts once, also in a recursion.
				if (i == 0 || i == own || edited[f.Function]) && (i == 0 || s.Frames[0].Function != f.Function) {
					accounts.of(f).add(p.Diff.Region(side, f.Place), side, f.Place, s.Value)
				}
				if edited[f.Function] {
					break
				}
			}
		}
	}
	total := p.Profiles[plan.Base].Sum(nil)
	for _, a := range accounts {
		if a.close(); edited[a.Function] && a.Totals[plan.Head] > 0 {
			if edit, ok := p.Diff.OfFunction(a.Place); ok {
				a.Edit = &edit
			}
		}
		if a.score = p.score(a.Cause, total); a.score > 0 {
			causes = append(causes, a.Cause)
		}
	}
	slices.SortFunc(causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.Function, b.Function))
	})
	// Some functions grow by chance in any two profiles, and would only bury the cause.
	causes = causes[:min(len(causes), limit)]
	var score, growth float64
	for _, c := range causes {
		score, growth = max(score, c.score), max(growth, c.Growth())
	}
	return slices.DeleteFunc(causes, func(c Cause) bool {
		return p.Sampled && c.Edit == nil && c.score < score && (c.score < score/5 || c.Growth() < growth/5)
	})
}

func (p Pair) editedFunctions() map[string]bool {
	edited := map[string]bool{}
	for _, s := range p.Profiles[plan.Head] {
		for _, f := range s.Frames {
			if _, known := edited[f.Function]; !known && f.Own {
				_, edited[f.Function] = p.Diff.OfFunction(f.Place)
			}
		}
	}
	return edited
}

// score is 0 or less for a function that is no cause.
func (p Pair) score(c Cause, total float64) float64 {
	if c.Growth() <= leastGrowth*total && (!p.Sampled || c.Edit == nil || c.Totals[plan.Head] <= costlyShare*total) {
		return 0
	}
	score := c.Growth()
	if p.Sampled {
		// Counts of samples vary by their square root, so a hot function must grow more to stand out.
		score /= math.Sqrt(c.Totals[plan.Base] + c.Totals[plan.Head])
	}
	switch {
	case c.Edit != nil:
		return max(8*score, noiseLevel)
	case c.Own:
		return 2 * score
	case p.Sampled && score < noiseLevel:
		return score / 4
	}
	return score
}

// EditedLines returns the function whose edited lines, with all that they call, cost most beyond the lines
// that they replace. Its totals are theirs alone. It leaves out the regions that have another explanation.
func (p Pair) EditedLines(explained func(edits.Region) bool) (best Cause, ok bool) {
	accounts, inBase := ledger{}, map[string]bool{}
	for side, samples := range p.Profiles {
		for _, s := range samples {
			var counted []string
			for i, f := range s.Frames {
				inBase[f.Function] = inBase[f.Function] || side == plan.Base
				if !f.Own || slices.Contains(counted, f.Function) {
					continue
				}
				if _, edited := p.Diff.OfLine(side, f.Place); edited && !explained(p.Diff.Region(side, f.Place)) {
					a := accounts.of(f)
					a.add(p.Diff.Region(side, f.Place), side, f.Place, s.Value)
					// A new function may only hold moved code, so its edited caller answers for it.
					if a.depth, counted = min(a.depth, i), append(counted, f.Function); side == plan.Head && len(counted) > 1 && !inBase[counted[len(counted)-2]] {
						accounts[counted[len(counted)-2]].moved = true
					}
				}
			}
		}
	}
	list := slices.DeleteFunc(slices.Collect(maps.Values(accounts)), func(a *account) bool { return a.moved || a.Growth() <= 0 })
	if len(list) == 0 {
		return best, false
	}
	// A caller grows with its callee, so of those that grew about as much, the innermost is the cause.
	most := slices.MaxFunc(list, func(a, b *account) int { return cmp.Compare(a.Growth(), b.Growth()) }).Growth()
	list = slices.DeleteFunc(list, func(a *account) bool { return a.Growth() < 0.8*most })
	a := slices.MinFunc(list, func(a, b *account) int {
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.Function, b.Function))
	})
	a.close()
	edit, _ := p.Diff.OfLine(plan.Head, a.Place)
	a.Edit = &edit
	return a.Cause, true
}
