package runner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/sequential"
	"github.com/tensorbench/tensorbench/results"
)

const (
	allowRemovedHint = "; if that is intended, pass --allow-removed or declare it in " + policy.FileName
	moreBudgetHint   = "; raise --budget or narrow --bench"
)

func (g *gate) outcome() *Outcome {
	var rows []results.Row
	var details []record.Detail
	for _, p := range g.packages {
		if p.failure != "" {
			rows = append(rows, g.policy.Apply(p.path, "", []results.Row{p.failedRow()}, false, time.Now())...)
			continue
		}
		for _, b := range p.benchmarks {
			own := append(g.rows(b), g.memoryRows(b)...)
			for i, row := range own {
				if row.Verdict == results.Regressed {
					own[i].Note = joinLines(row.Note, b.causes[row.Unit].note, "to reproduce: "+g.reproduce(b, row.Unit))
				}
				if detail, ok := b.detail(row); ok {
					details = append(details, detail)
				}
			}
			rows = append(rows, g.policy.Apply(p.path, b.name, own, !p.identical, time.Now())...)
		}
	}
	return &Outcome{&record.Record{Comparison: record.Sum(rows, g.warnings), Run: g.finishRun(), Details: details}, g.text()}
}

func joinLines(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

func (p *pkg) failedRow() results.Row {
	return results.Row{Package: p.path, Unit: rule.Time, Verdict: results.Failed, Gated: true, Note: p.failure}
}

func (g *gate) rows(b *benchmark) []results.Row {
	row := results.Row{Package: b.pkg.path, Name: printedName(b.name, b.pkg.procs), Unit: rule.Time, Gated: true}
	switch {
	case b.failure != "":
		row.Verdict, row.Note = results.Failed, b.failure
	case b.notRun && b.pkg.identical:
		row.Verdict, row.Note = results.Unchanged, "the binaries are identical"
	case b.notRun:
		row.Verdict, row.Note = results.Inconclusive, "there was no time to run it once"+moreBudgetHint
	case !b.comparable() && b.ancestor(func(a *benchmark) bool { return a.failure != "" }) != nil:
		return nil // a failed ancestor kept it from running, and has its own row
	default:
		var rows []results.Row
		for _, unit := range b.units() {
			row.Unit, row.Gated = unit, g.ruleFor(b, unit).Gated
			rows = append(rows, g.fill(row, b))
		}
		return rows
	}
	return []results.Row{row}
}

// ancestor returns b or an ancestor of it for which test holds, or nil.
func (b *benchmark) ancestor(test func(*benchmark) bool) *benchmark {
	for _, other := range b.pkg.benchmarks {
		if test(other) && strings.HasPrefix(b.name+"/", other.name+"/") {
			return other
		}
	}
	return nil
}

func (b *benchmark) units() []string { return benchtext.UnitsOf(b.first[head], b.first[base]) }

func (g *gate) fill(row results.Row, b *benchmark) results.Row {
	if b.glanced.Find(row.Unit) != nil {
		row.Head, row.N = new(value(b.glanced, row.Unit)), 1
	}
	switch {
	case b.pkg.identical:
		row.Verdict, row.Base, row.Note = results.Unchanged, row.Head, "the binaries are identical"
		if row.Base == nil || *row.Base != 0 {
			row.Change = new(0.0)
		}
	case b.first[base].Find(row.Unit) == nil:
		row.Verdict = results.Added
	case b.first[head].Find(row.Unit) == nil:
		row.Verdict, row.Gated, row.Note = results.Removed, row.Gated && !g.AllowRemoved, b.explainRemoval(row.Unit)+allowRemovedHint
	default:
		return fillMeasured(row, b, b.decisive(row.Unit))
	}
	return row
}

func (b *benchmark) explainRemoval(unit string) string {
	if b.first[head] != nil {
		return "it no longer reports " + unit
	}
	if a := b.ancestor(func(a *benchmark) bool { return a.skipped }); a != nil {
		return strings.TrimSuffix("skipped in the working tree: "+a.skipReason, ": ")
	}
	return "deleted or renamed in the working tree"
}

// decisive returns the finished row that speaks for a unit: the long series' if it tells of something worse.
func (b *benchmark) decisive(unit string) *sequential.Row {
	b.short.Finish()
	row := b.short.row(unit)
	if b.long == nil || unit != rule.Time || row.Verdict == rule.Regressed {
		return row
	}
	b.long.Finish()
	if long := b.long.Rows[0]; long.Verdict == rule.Regressed || long.Verdict == rule.Inconclusive && row.Verdict != rule.Inconclusive {
		return long
	}
	return row
}

func fillMeasured(row results.Row, b *benchmark, r *sequential.Row) results.Row {
	row.Verdict, row.N = results.Verdict(r.Verdict), r.Estimate.N
	if row.N > 0 {
		row.Base, row.Head, row.Change, row.CI, row.P = r.Estimate.Figures()
	}
	switch {
	case row.N == 0 && b.short.Searched() > 0 && b.long == nil:
		row.Verdict, row.Note = results.Failed, "no sample of it is a finite number"
	case row.Verdict == results.Regressed && b.long != nil && r == b.long.Rows[0]:
		row.Note = fmt.Sprintf("it shows only in runs of about %d iterations: look for a periodic cost, such as garbage collection", b.long.plan.iterations)
	case row.Verdict != results.Inconclusive || !row.Gated:
	case r.Claim != "":
		row.Detectable = r.Rule.Detectable(r.Estimate)
		row.Note = "it looks " + r.Claim + ", but the budget ended before other link layouts confirmed that" + moreBudgetHint
	case row.N == 0 || !r.Estimate.Bounded():
		row.Note = "the budget paid for too few samples to show a change of any size" + moreBudgetHint
	default:
		row.Detectable = r.Rule.Detectable(r.Estimate)
		row.Note = "too noisy to settle within the budget" + moreBudgetHint
	}
	return row
}
