package results

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Compare judges head against base. Medians and p-values are benchstat's. The
// two files that one gate run saved are recognised, and compared pair by pair.
func Compare(base, head *Set, opts ...Option) (*Comparison, error) {
	if base == nil || head == nil || base.out == nil || head.out == nil {
		return nil, errors.New("results: Compare needs two sets from Read")
	}
	c := &comparer{base: base.out, head: head.out, settings: settings{thresholds: rule.DefaultThresholds()}}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&c.settings)
		}
	}
	if err := rule.CheckThreshold(c.thresholds.Other); err != nil {
		return nil, err
	}
	if err := c.checkDirections(); err != nil {
		return nil, err
	}

	matches, warnings := matchBenchmarks(c.base, c.head)
	c.warnings = append(warnings, machineWarnings(c.base, c.head)...)
	c.skips = map[benchtext.ID]string{}
	for _, skip := range c.head.Skips {
		c.skips[skip.ID] = skip.Message
	}
	for _, m := range matches {
		c.addRows(m)
	}
	c.addUnreached()
	c.estimateAll()
	var rows []Row
	var gated []Verdict
	times := map[benchtext.ID]verdict.Evidence{}
	for _, p := range c.rows {
		if p.Unit == rule.Time {
			times[p.ID] = p.Evidence
		}
	}
	for _, p := range c.rows {
		if p.Unit == rule.Instructions && c.counted() {
			p.Evidence = verdict.Excused(p.Evidence, times[p.ID])
		}
		row := Row(verdict.Judge[Verdict, Evidence, Excuse](p.Package, p.Name, p.Evidence))
		if row.Verdict == Inconclusive && row.Gated && !p.Estimate.Bounded() && row.Note == "" {
			row.Note = fmt.Sprintf("too few samples to show a change of any size: use -count %d or more", c.samplesNeeded)
		}
		if p.Skipped {
			row.Evidence = Unreached
		}
		if rows = append(rows, row); row.Gated {
			gated = append(gated, row.Verdict)
		}
	}
	return &Comparison{Schema: 1, Verdict: rule.Overall(gated), Warnings: append([]string{}, c.warnings...), Benchmarks: rows}, nil
}

type comparer struct {
	settings
	base, head *benchtext.Output
	skips      map[benchtext.ID]string
	rows       []pendingRow
	measured   []measuredRow
	warnings   []string
	// samplesNeeded is the fewest samples a side that give a row an interval.
	samplesNeeded int
}

// pendingRow is a row that is not yet judged.
type pendingRow struct {
	benchtext.ID
	verdict.Evidence
}

// measuredRow has samples on both sides. It waits until the number of such rows is known.
type measuredRow struct {
	index      int
	base, head []float64
	rule       rule.Rule
	exact      bool // declared so by a Unit line
}

func (c *comparer) checkDirections() error {
	for unit, b := range c.base.Units {
		if h := c.head.Units[unit]; b.Better != "" && h.Better != "" && b.Better != h.Better {
			return fmt.Errorf("%s declares Unit %s better=%s, but %s declares better=%s: make them agree",
				c.base.Source, unit, b.Better, c.head.Source, h.Better)
		}
	}
	return nil
}

func (c *comparer) addRows(m *match) {
	if len(m.failures) > 0 {
		failed := verdict.Evidence{Unit: rule.Time, Rule: rule.Rule{Gated: true}, Failed: true, Note: strings.Join(m.failures, "\n")}
		c.rows = append(c.rows, pendingRow{m.ID, failed})
		return
	}
	anyGated := false
	hasTime := m.base.Find(rule.Time) != nil && m.head.Find(rule.Time) != nil
	for _, unit := range benchtext.UnitsOf(m.base, m.head) {
		b, h := c.base.Units[unit], c.head.Units[unit]
		declared := benchtext.Unit{Better: cmp.Or(h.Better, b.Better), Exact: b.Exact || h.Exact}
		r := rule.For(unit, declared, hasTime || m.base == nil || m.head == nil, c.thresholds.Of(unit, c.counted()))
		if b, h := c.base.Config[benchtext.CounterKey], c.head.Config[benchtext.CounterKey]; unit == rule.Instructions && b != nil && h != nil && !slices.Equal(b, h) {
			r.Gated = false
			if warning := fmt.Sprintf("%s is not gated: %s counted it in %s, and %s in %s; give both runs the same --counter", unit, b[0], c.base.Source, h[0], c.head.Source); !slices.Contains(c.warnings, warning) {
				c.warnings = append(c.warnings, warning)
			}
		}
		if unit == rule.Peak {
			r.Floor = max(median(m.base.Find(rule.PeakResolution)), median(m.head.Find(rule.PeakResolution)))
		}
		e := c.evidence(m, unit, r, declared.Exact)
		c.rows, anyGated = append(c.rows, pendingRow{m.ID, e}), anyGated || e.Rule.Gated
	}
	if !anyGated && m.base != nil && m.head != nil {
		c.warnings = append(c.warnings, fmt.Sprintf("nothing of %s is gated: report ns/op, or declare a unit's direction with a line such as \"Unit NAME better=lower\"", m.fullName()))
	}
}

// addUnreached gives a row to each benchmark that a gate run has skipped. Only that run's own base can vouch for it.
func (c *comparer) addUnreached() {
	for _, id := range c.head.Unreached {
		if c.base.Find(id) != nil || c.head.Find(id) != nil {
			continue
		}
		e := verdict.Evidence{Unit: rule.Time, Rule: rule.Rule{Gated: true}, Skipped: c.paired()}
		if !e.Skipped {
			e.Note = "the gate run that saved " + c.head.Source + " did not measure it: pass --all to that run"
		}
		c.rows = append(c.rows, pendingRow{id, e})
	}
}

// counted reports whether tensorbench has counted the instructions.
func (c *comparer) counted() bool { return c.head.Config[benchtext.CounterKey] != nil }

// paired reports whether one gate run has saved both sides.
func (c *comparer) paired() bool {
	run := c.base.Config[benchtext.PairingKey]
	return len(run) == 1 && slices.Equal(run, c.head.Config[benchtext.PairingKey])
}

func median(s *benchtext.Series) float64 {
	if s == nil || len(s.Values) == 0 {
		return 0
	}
	return stats.Median(s.Values)
}

// evidence is complete for a row that cannot be measured. One that can is queued for its estimate.
func (c *comparer) evidence(m *match, unit string, r rule.Rule, exact bool) verdict.Evidence {
	e := verdict.Evidence{Unit: unit, Rule: r}
	base, head := m.base.Find(unit), m.head.Find(unit)
	// A metric that never was a number says nothing of the change. Go prints such a time for a failure.
	if unit != rule.Time && base != nil && head != nil && len(base.Values)+len(head.Values) == 0 {
		e.Rule.Gated, e.Note = false, "no value on either side is a finite number"
		c.warnings = append(c.warnings, fmt.Sprintf("%s of %s is not gated: %s", unit, m.fullName(), e.Note))
		return e
	}
	for i, s := range []*benchtext.Series{base, head} {
		if s == nil || s.NonFinite == 0 {
			continue
		}
		source := []string{c.base.Source, c.head.Source}[i]
		if len(s.Values) == 0 {
			e.Failed, e.Note = true, "no value in "+source+" is a finite number"
			return e
		}
		c.warnings = append(c.warnings, fmt.Sprintf("%s: left out %d non-finite %s values of %s", source, s.NonFinite, unit, m.Name))
	}
	switch {
	case base == nil:
		e.Added, e.Estimate = true, stats.Estimate{Head: median(head), N: len(head.Values)}
	case head == nil:
		e.Removed, e.Estimate = true, stats.Estimate{Base: median(base), N: len(base.Values)}
		e.Rule.Gated, e.Note = r.Gated && !c.allowRemoved, c.explainRemoval(m, unit)
	default:
		c.measured = append(c.measured, measuredRow{len(c.rows), base.Values, head.Values, r, exact})
	}
	return e
}

func (c *comparer) explainRemoval(m *match, unit string) string {
	const cure = "; if that is intended, pass --allow-removed"
	if m.head != nil {
		return fmt.Sprintf("%s is missing from %s: run both sides with the same flags, such as -benchmem%s", unit, c.head.Source, cure)
	}
	stem, _ := benchtext.SplitProcs(m.Name)
	if reason, ok := c.skips[benchtext.ID{Package: m.Package, Name: stem}]; ok {
		return fmt.Sprintf("skipped in %s (%s)%s", c.head.Source, reason, cure)
	}
	return fmt.Sprintf("missing from %s: it was deleted, renamed or skipped, or a crash came first%s", c.head.Source, cure)
}

// noiseless reports whether a row needs no statistics. Allocation counts that
// repeat exactly would otherwise widen the interval of every other row.
func (m measuredRow) noiseless() bool {
	repeats := func(values []float64) bool { return len(values) >= 3 && slices.Min(values) == slices.Max(values) }
	return m.exact || m.rule.Memory && repeats(m.base) && repeats(m.head)
}

// estimateAll divides the error rate among the rows that have noise.
func (c *comparer) estimateAll() {
	noisy := 0
	for _, m := range c.measured {
		if m.rule.Gated && !m.noiseless() {
			noisy++
		}
	}
	alpha := rule.Alpha / float64(max(noisy, 1))
	c.samplesNeeded = stats.SamplesNeeded(alpha)
	for _, m := range c.measured {
		c.rows[m.index].Estimate = c.estimate(m, alpha)
	}
}

func (c *comparer) estimate(m measuredRow, alpha float64) stats.Estimate {
	switch {
	case m.exact:
		return stats.Exact(m.base, m.head)
	case c.paired() && len(m.base) == len(m.head):
		groups := make([]stats.Group, len(m.base))
		for i := range groups {
			groups[i] = stats.Group{{Base: m.base[i], Head: m.head[i], Iterations: 1}}
		}
		return stats.Total(groups, alpha)
	}
	e := stats.Unpaired(m.base, m.head, alpha)
	if m.noiseless() {
		return e.Point()
	}
	return e
}
