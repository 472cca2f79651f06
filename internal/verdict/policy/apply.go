package policy

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// Apply returns the rows of one benchmark under the limits, removals and waivers.
// measured is false for a benchmark that the change cannot affect; a limit then needs no figure.
func (p *Policy) Apply(pkg, name string, rows []results.Row, measured bool, now time.Time) []results.Row {
	if len(rows) == 0 {
		return nil
	}
	rows = slices.Clone(rows)
	runs := slices.ContainsFunc(rows, func(r results.Row) bool { return r.Verdict != results.Failed && r.Verdict != results.Removed })
	seen := map[string]bool{}
	for _, l := range slices.Backward(p.limits) {
		if !runs || seen[l.unit] || !l.picksBenchmark(pkg, name) {
			continue
		}
		seen[l.unit] = true
		i := slices.IndexFunc(rows, func(r results.Row) bool { return r.Unit == l.unit })
		if i < 0 && measured {
			i, rows = len(rows), append(rows, results.Row{Package: pkg, Name: rows[0].Name, Unit: l.unit})
		}
		if i >= 0 && (measured || rows[i].Head != nil) {
			p.enforce(l, &rows[i])
		}
	}
	for i := range rows {
		p.excuse(pkg, name, &rows[i], now)
	}
	return rows
}

func (p *Policy) enforce(l limit, row *results.Row) {
	switch {
	case row.Head == nil && row.Verdict != results.Removed:
		row.Verdict, row.Gated = results.Inconclusive, true
		addNote(row, fmt.Sprintf("it was not measured, so the limit at %s is not checked", p.place(l.selector)))
	case l.exceededBy(*row):
		row.Verdict, row.Gated, row.Detectable, row.Floor = results.Regressed, true, nil, 0
		addNote(row, fmt.Sprintf("over its limit of %.10g %s, at %s", l.max, l.unit, p.place(l.selector)))
	}
}

func (l limit) exceededBy(row results.Row) bool {
	// A leak below its floor cannot be told from none.
	floor := 0.0
	if slices.Contains(rule.LeakUnits(), l.unit) {
		floor = rule.For(l.unit, benchtext.Unit{}, true, 0).Floor
	}
	// Counts are whole, and an estimate of them may be a hair off.
	return row.Head != nil && *row.Head >= floor && *row.Head > l.max && (floor > 0 || *row.Head-l.max >= 0.5)
}

func (p *Policy) overLimit(pkg, name string, row results.Row) bool {
	for _, l := range slices.Backward(p.limits) {
		if l.picks(pkg, name, row.Unit) {
			return l.exceededBy(row)
		}
	}
	return false
}

func (p *Policy) excuse(pkg, name string, row *results.Row, now time.Time) {
	if !row.Gated || row.Verdict == results.Unchanged || row.Verdict == results.Improved || row.Verdict == results.Added {
		return
	}
	for _, s := range p.removals {
		if row.Verdict == results.Removed && s.picks(pkg, name, row.Unit) {
			row.Gated, row.Note = false, "declared at "+p.place(s)
			return
		}
	}
	var tooLow *waiver
	for _, w := range p.waivers {
		switch {
		case !w.picks(pkg, name, row.Unit) || w.expired(now):
		case w.ceiling == nil, p.hasSize(pkg, name, *row) && sizeOf(*row) <= *w.ceiling+1e-9:
			row.Gated, row.Excuse = false, w.kind()
			addNote(row, p.describe(w)+": "+w.reason)
			return
		case p.hasSize(pkg, name, *row) && row.Verdict == results.Regressed && (tooLow == nil || *w.ceiling > *tooLow.ceiling):
			tooLow = &w
		}
	}
	if tooLow != nil {
		addNote(row, "it is past what was "+p.describe(*tooLow))
	}
}

// hasSize reports whether a ceiling can excuse the row. A failure, a removal and a passed limit have no size.
func (p *Policy) hasSize(pkg, name string, row results.Row) bool {
	return row.Base != nil && row.Head != nil && !p.overLimit(pkg, name, row)
}

func (w waiver) kind() results.Excuse {
	if w.commit != "" {
		return results.Accepted
	}
	return results.Waived
}

func (p *Policy) describe(w waiver) string {
	text := string(w.kind())
	if w.ceiling != nil && !math.IsInf(*w.ceiling, 1) {
		text += fmt.Sprintf(" up to %.6g%%", 100**w.ceiling)
	}
	if w.commit != "" {
		return fmt.Sprintf("%s by commit %.12s", text, w.commit)
	}
	return fmt.Sprintf("%s until %s at %s", text, w.expires.Format(time.DateOnly), p.place(w.selector))
}

// Uncovered returns the row of an edited function that nothing has measured, if its package must be covered.
func (p *Policy) Uncovered(pkg, function string, now time.Time) (row results.Row, demanded bool) {
	for _, s := range p.coverage {
		if glob(s.pkg, pkg) {
			row = results.Row{Package: pkg, Name: function, Unit: rule.Coverage, Verdict: results.Failed, Gated: true}
			row.Note = fmt.Sprintf("it was edited and no benchmark executes it, but %s demands that one does: add a benchmark, or pass --tests", p.place(s))
			// To a waiver, a function is no test, whatever its name.
			p.excuse(pkg, "."+function, &row, now)
			return row, true
		}
	}
	return row, false
}

// UnusedCoverage returns a warning for each demand that picks none of a whole run's packages.
func (p *Policy) UnusedCoverage(packages []string) (warnings []string) {
	for _, s := range p.coverage {
		if !slices.ContainsFunc(packages, func(pkg string) bool { return glob(s.pkg, pkg) }) {
			warnings = append(warnings, p.place(s)+": this rule matches no package; write an import path, in which * stands for any text")
		}
	}
	return warnings
}

func (w waiver) expired(now time.Time) bool {
	return w.commit == "" && !now.Before(w.expires.AddDate(0, 0, 1))
}

// Expired returns a warning for each waiver that no longer holds.
func (p *Policy) Expired(now time.Time) []string {
	var warnings []string
	for _, w := range p.waivers {
		if w.expired(now) {
			warnings = append(warnings, fmt.Sprintf("%s: the waiver of %s expired on %s; delete or renew it", p.place(w.selector), w.name, w.expires.Format(time.DateOnly)))
		}
	}
	return warnings
}

// Unused returns a warning for each limit or threshold that picks none of a whole run's benchmarks.
// The sub-benchmarks of the unlisted ones are not known.
func (p *Policy) Unused(benchmarks []benchtext.ID, unlisted ...benchtext.ID) []string {
	var selectors []selector
	for _, t := range p.thresholds {
		selectors = append(selectors, t.selector)
	}
	for _, l := range p.limits {
		selectors = append(selectors, l.selector)
	}
	var warnings []string
	for _, s := range selectors {
		if !isTest(s.name) && !slices.ContainsFunc(benchmarks, func(id benchtext.ID) bool { return s.picksBenchmark(id.Package, id.Name) }) &&
			!slices.ContainsFunc(unlisted, func(id benchtext.ID) bool { return s.mayPickBelow(id.Package, id.Name) }) {
			warnings = append(warnings, p.place(s)+": this rule matches no benchmark; write names without their -N suffix")
		}
	}
	return slices.Compact(warnings)
}

func (p *Policy) place(s selector) string { return fmt.Sprintf("%s:%d", p.Path, s.line) }

func addNote(row *results.Row, note string) { row.Note = strings.TrimSpace(note + "\n" + row.Note) }
