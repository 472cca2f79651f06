// Package bisect finds the commit behind a regression from noisy comparisons.
//
// It measures nothing itself: the command answers each Question by running the gate. Each commit is
// compared with the same good one, so errors do not add up. An unsure answer is asked again with more
// effort, and a culprit is confirmed only by a regression against its own parent.
package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

// Search is one bisection. Commits are full hashes.
type Search struct {
	Good, Bad string
	Threshold float64
	// Between is checkout.Repo's.
	Between func(ctx context.Context, good []string, bad string) ([]string, error)
	// Parents returns a commit's parents.
	Parents func(ctx context.Context, commit string) ([]string, error)
	Measure func(context.Context, Question) ([]results.Row, error)
	Report  func(Step) // may be nil
}

// Question asks for one paired comparison.
type Question struct {
	Base, Head string
	// Row limits it to one benchmark and unit. It is nil for the first, which chooses that row.
	Row       *results.Row
	Threshold float64
	// Effort multiplies the budget.
	Effort int
	// Final is the comparison of the culprit with its parent, which is worth profiling.
	Final bool
}

// Step is what was concluded about one commit.
type Step struct {
	Commit string   `json:"commit"`
	Status string   `json:"status"` // good, bad or skipped
	Change *float64 `json:"change"` // from the good commit
	Note   string   `json:"note,omitempty"`
}

const (
	good    = "good"
	bad     = "bad"
	skipped = "skipped"

	maxEffort   = 4
	maxSearches = 2
)

// Result names the first bad commit, or else the candidates for it.
type Result struct {
	// Commit is empty if skipped commits hide which it is.
	Commit     string
	Candidates []string
	// Confirmed says that Commit regresses against its own parent.
	Confirmed bool
	// Total compares the two ends, and Own the candidates with what came before them.
	Total results.Row
	Own   *results.Row
	Steps []Step
}

// Run searches. If the culprit shows no regression of its own, a step was wrong, and it searches again with more effort.
func (s Search) Run(ctx context.Context) (*Result, error) {
	total, err := s.chooseRow(ctx)
	if err != nil {
		return nil, err
	}
	r := &Result{Total: total}
	for search, effort := 1, 1; ; search, effort = search+1, 2*effort {
		goods, culprit, err := s.narrow(ctx, r, effort)
		if err == nil {
			err = s.confirm(ctx, r, goods, culprit)
		}
		if err != nil || r.Confirmed || r.Own == nil || search == maxSearches {
			return r, err
		}
	}
}

// chooseRow returns the row that regressed most between the two ends.
func (s Search) chooseRow(ctx context.Context) (results.Row, error) {
	for effort := 1; ; effort *= 2 {
		rows, err := s.Measure(ctx, Question{Base: s.Good, Head: s.Bad, Threshold: s.Threshold, Effort: effort})
		if err != nil {
			return results.Row{}, err
		}
		having := func(verdict results.Verdict) []results.Row {
			return slices.DeleteFunc(slices.Clone(rows), func(r results.Row) bool { return !r.Gated || r.Verdict != verdict })
		}
		failed, unsure := having(results.Failed), len(having(results.Inconclusive)) > 0
		switch regressed := having(results.Regressed); {
		case len(regressed) > 0:
			return slices.MaxFunc(regressed, func(a, b results.Row) int { return cmp.Compare(size(a), size(b)) }), nil
		case len(failed) > 0:
			return results.Row{}, fmt.Errorf("both --good and --bad must work, but %s %s fails: %s", failed[0].Package, failed[0].Name, failed[0].Note)
		case unsure && effort < maxEffort:
		case unsure:
			return results.Row{}, errors.New("it is too noisy to tell whether --bad is worse than --good: raise --budget or narrow --bench")
		case len(having(results.Unchanged))+len(having(results.Improved)) == 0:
			return results.Row{}, errors.New("no benchmark that matches reports that unit at both --good and --bad: check --bench and --unit, add --instructions for a count, or choose a later --good")
		default:
			return results.Row{}, fmt.Errorf("--bad is not worse than --good by %.6g%% or more, so there is nothing to find; for peaks and leaks, add --memory", 100*s.Threshold)
		}
	}
}

// size is infinite for a change from zero.
func size(row results.Row) float64 {
	if row.Change == nil {
		return math.Inf(1)
	}
	return math.Abs(*row.Change)
}

// narrow halves the commits until no more can be tested. It returns the last bad one.
func (s Search) narrow(ctx context.Context, r *Result, effort int) (goods []string, culprit string, err error) {
	goods, culprit = []string{s.Good}, s.Bad
	skips := map[string]bool{}
	for inARow := 0; ; {
		if r.Candidates, err = s.Between(ctx, goods, culprit); err != nil {
			return nil, "", err
		}
		open := slices.DeleteFunc(slices.Clone(r.Candidates), func(c string) bool { return c == culprit || skips[c] })
		if len(open) == 0 {
			return goods, culprit, nil
		}
		// Broken commits come in stretches, so each further skip moves further from the middle.
		step, err := s.classify(ctx, r.Total, open[min(1<<min(inARow, 20)-1, len(open)/2)], effort)
		if err != nil {
			return nil, "", err
		}
		switch step.Status {
		case good:
			goods, inARow = append(goods, step.Commit), 0
		case bad:
			culprit, inARow = step.Commit, 0
		default:
			skips[step.Commit] = true
			inARow++
		}
		if r.Steps = append(r.Steps, step); s.Report != nil {
			s.Report(step)
		}
	}
}

// halfway is the threshold that parts the good commits from the bad.
func (s Search) halfway(total results.Row) float64 {
	if total.Change == nil || *total.Change <= -1 {
		return s.Threshold
	}
	return math.Abs(math.Sqrt(1+*total.Change) - 1)
}

// classify compares a commit with the good end, and measures again while its interval holds both answers.
func (s Search) classify(ctx context.Context, total results.Row, commit string, effort int) (Step, error) {
	step, halfway := Step{Commit: commit}, s.halfway(total)
	for ; ; effort *= 2 {
		row, err := s.measure(ctx, Question{Base: s.Good, Head: commit, Row: &total, Threshold: halfway, Effort: effort})
		if err != nil {
			return step, err
		}
		step.Change, step.Status = row.Change, good
		switch row.Verdict {
		case results.Regressed:
			step.Status = bad
		case results.Failed, results.Removed, results.Added:
			step.Status, step.Note = skipped, row.Note
		case results.Inconclusive:
			// share is how much of the whole regression a change is.
			share := func(change float64) float64 { return change / *total.Change }
			known := row.Change != nil && total.Change != nil
			switch {
			case known && row.CI != nil && max(share(row.CI[0]), share(row.CI[1])) < 0.9 && math.Abs(*row.Change) < halfway:
			case effort < maxEffort:
				continue
			case !known:
				step.Status, step.Note = skipped, row.Note
			case share(*row.Change) > 0 && math.Abs(*row.Change) > halfway:
				step.Status = bad
				fallthrough
			default:
				step.Note = "too noisy to be sure, so it goes by the estimate"
			}
		}
		return step, nil
	}
}

// confirm compares the culprit with its parent or, past skipped commits, with the last good one.
func (s Search) confirm(ctx context.Context, r *Result, goods []string, culprit string) error {
	before := goods[len(goods)-1]
	r.Commit, r.Own = "", nil
	if len(r.Candidates) == 1 {
		parents, err := s.Parents(ctx, culprit)
		if err != nil {
			return err
		}
		if r.Commit = culprit; len(parents) > 0 {
			before = parents[0]
		}
	}
	for effort := 1; effort <= maxEffort && (r.Own == nil || r.Own.Verdict == results.Inconclusive); effort *= 2 {
		row, err := s.measure(ctx, Question{Base: before, Head: culprit, Row: &r.Total, Threshold: min(s.Threshold, s.halfway(r.Total)), Effort: effort, Final: true})
		if err != nil || row.Verdict == results.Failed {
			return err
		}
		r.Own = &row
	}
	r.Confirmed = r.Own.Verdict == results.Regressed
	return nil
}

// measure returns the row that the question is about, or the failure that stands in its place.
func (s Search) measure(ctx context.Context, q Question) (results.Row, error) {
	rows, err := s.Measure(ctx, q)
	found := results.Row{Verdict: results.Failed, Note: "the benchmark is not there"}
	for _, row := range rows {
		switch {
		case row.Verdict == results.Failed || row.Name == q.Row.Name && row.Unit == q.Row.Unit:
			return row, err
		case row.Verdict == results.Unchanged && (row.Name == q.Row.Name || skipCovers(row, *q.Row)):
			found = results.Row{Verdict: results.Unchanged} // a skipped benchmark may lack its other units
		}
	}
	return found, err
}

// skipCovers reports whether the gate skipped wanted as a part of row. Either name may have a -N suffix.
func skipCovers(row, wanted results.Row) bool {
	parent, _ := benchtext.SplitProcs(row.Name)
	name, _ := benchtext.SplitProcs(wanted.Name)
	return record.Skipped(row) && row.Package == wanted.Package && strings.HasPrefix(name+"/", parent+"/")
}
