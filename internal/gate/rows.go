package gate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench/startup"
	"github.com/tensorbench/tensorbench/internal/gate/explain"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

const allowRemovedHint = "; if that is intended, pass --allow-removed or declare it in " + policy.FileName

// finding is what all meters have found about one case. Its readings, rows and explanations have one entry for each unit.
type finding struct {
	*plan.Case
	printed      string // its name, with the -N suffix
	failure      string
	timing       *plan.Evidence
	counted      *plan.Evidence   // nil unless counts have left profiles
	startup      *startup.Subject // of a program whose start-up was timed
	latency      *record.Sides[[2]float64]
	spent, wants time.Duration

	readings  []plan.Reading
	rows      []results.Row
	explained []explain.Row
}

// judge gives the rows of each case, before the policy's limits and waivers.
func (g *gate) judge(cases []*plan.Case, evidence []map[*plan.Case]*plan.Evidence) (findings []*finding) {
	for _, c := range cases {
		if c.Broken || c.Elsewhere {
			continue
		}
		f := &finding{Case: c, failure: c.Failure, timing: evidence[0][c]}
		if c.Name() != "" {
			f.printed = plan.PrintedName(c.Name(), g.procs(c.Package))
		}
		for _, byCase := range evidence {
			if e := byCase[c]; e != nil {
				f.readings, f.spent, f.wants = append(f.readings, e.Readings...), f.spent+e.Spent, f.wants+e.Wants
				if e.Iterations > 0 {
					f.counted = e
				}
				if f.failure == "" {
					f.failure = e.Failure
				}
			}
		}
		f.readings = g.complete(f)
		f.takeCurve()
		if count, time := f.reading(rule.Instructions), f.reading(rule.Time); count != nil && time != nil && !c.Reports(rule.Instructions) {
			count.Evidence = verdict.Excused(count.Evidence, time.Evidence)
		}
		for _, r := range f.readings {
			g.checkDirection(c, &r.Evidence)
			row := results.Row(verdict.Judge[results.Verdict, results.Evidence, results.Excuse](c.Package.Path, f.printed, r.Evidence))
			if row.Evidence = results.Measured; r.Skipped {
				row.Evidence = results.Unreached
			}
			if r.Skipped && c.Reach == plan.Identical {
				row.Evidence, row.Note = results.Identical, "the binaries are identical"
			}
			f.rows = append(f.rows, row)
		}
		if f.Comparable() && f.Reached() && g.Unit == "" && !f.Package.Program && !slices.ContainsFunc(f.readings, func(r plan.Reading) bool { return r.Rule.Gated && !r.Rule.Memory }) {
			g.log.Warn("nothing of %s is gated but its allocations: report ns/op, or a unit such as ns/row, rows/s or reads/op", c.Name())
		}
		f.explained, findings = make([]explain.Row, len(f.rows)), append(findings, f)
	}
	return findings
}

// complete returns a reading for each unit of the case, also for those that no meter has measured.
func (g *gate) complete(f *finding) (readings []plan.Reading) {
	whole := verdict.Evidence{Unit: rule.Time, Rule: rule.Rule{Gated: true, RuleOut: g.Demand.Of(g.Thresholds.Other)}}
	if f.Package.Program {
		whole.Unit = map[bool]string{true: rule.Size, false: rule.InitTime}[strings.HasPrefix(f.Name(), rule.Program)]
	}
	switch {
	case f.failure != "":
		whole.Failed, whole.Note = true, f.failure
	case f.Unequal != "":
		whole.Note = f.Unequal
	case f.NotRun:
		whole.Note = "there was no time to run it once" + plan.MoreTime
	case f.Slow > 0:
		whole.Note = fmt.Sprintf("one iteration takes about %v or more, with or without the change: it needs a --budget of at least %v, or leave it out with --bench", f.Slow, slowBudget*f.Slow)
	case f.First == [2]*plan.Result{}:
		whole.Skipped = true
	default:
		for _, unit := range f.units() {
			if r := f.reading(unit); r != nil {
				readings = append(readings, *r)
			} else {
				readings = append(readings, plan.Reading{Evidence: g.unmeasured(f.Case, unit)})
			}
		}
		return readings
	}
	return []plan.Reading{{Evidence: whole}}
}

// takeCurve moves the percentiles that are only drawn out of the readings.
func (f *finding) takeCurve() {
	var curve record.Sides[[2]float64]
	f.readings = slices.DeleteFunc(f.readings, func(r plan.Reading) bool {
		digits, drawn := strings.CutPrefix(r.Unit, rule.CurvePrefix)
		if percentile, err := strconv.ParseFloat(digits, 64); drawn && err == nil && r.Estimate.N > 0 && !r.Added {
			curve.Base, curve.Head = append(curve.Base, [2]float64{percentile, r.Estimate.Base}), append(curve.Head, [2]float64{percentile, r.Estimate.Head})
			f.latency = &curve
		}
		return drawn
	})
}

// reading returns that of a unit, or nil.
func (f *finding) reading(unit string) *plan.Reading {
	if i := slices.IndexFunc(f.readings, func(r plan.Reading) bool { return r.Unit == unit }); i >= 0 {
		return &f.readings[i]
	}
	return nil
}

// slowBudget is the runs of a slow benchmark that a verdict takes: a few pairs.
const slowBudget = 12

func (f *finding) units() (units []string) {
	add := func(unit string) {
		if !slices.Contains(units, unit) {
			units = append(units, unit)
		}
	}
	for _, first := range []*plan.Result{f.First[plan.Head], f.First[plan.Base]} {
		for i := 0; first != nil && i < len(first.Units); i++ {
			// A count stands beside its time.
			if add(first.Units[i]); first.Units[i] == rule.Time && f.reading(rule.Instructions) != nil {
				add(rule.Instructions)
			}
		}
	}
	for _, r := range f.readings {
		add(r.Unit)
	}
	return units
}

// unmeasured is the evidence of a unit that is not reached, or that only one side has.
func (g *gate) unmeasured(c *plan.Case, unit string) verdict.Evidence {
	e := verdict.Evidence{Unit: unit, Rule: g.ruleFor(c, unit)}
	switch head := c.First[plan.Head]; {
	case !c.Reached():
		e.Skipped = true
		return e
	case head != nil && slices.Contains(head.Units, unit):
		e.Added = true
		return e
	case head != nil:
		e.Note = "it no longer reports " + unit
	case c.Skipped:
		e.Note = strings.TrimSuffix("skipped in "+g.snapshot.Trees[plan.Head].Name+": "+c.SkipReason, ": ")
	default:
		e.Note = "deleted or renamed in " + g.snapshot.Trees[plan.Head].Name
	}
	e.Removed, e.Rule.Gated, e.Note = true, e.Rule.Gated && !g.AllowRemoved, e.Note+allowRemovedHint
	return e
}

// nothingRan is the error for a run without a row, which must not pass.
func (g *gate) nothingRan() error {
	if g.ignoring {
		g.log.Warn("%s ignores some benchmarks", g.policy.Path)
	}
	return errors.New(strings.Join(append([]string{plan.NoMatch(g.Bench, g.Packages).Error()}, g.log.Warnings()...), "\n"))
}
