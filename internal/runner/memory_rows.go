package runner

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
	"github.com/tensorbench/tensorbench/results"
)

// leastPeakFloor covers what the runtime and package testing hold on some runs and not on others.
const leastPeakFloor = 32 << 10

// measuring returns the rounds that measured a unit.
func (t *memoryTrial) measuring(unit string) []memoryRound {
	return slices.DeleteFunc(slices.Clone(t.rounds), func(r memoryRound) bool {
		return unit == rule.Peak && !r.peak || unit != rule.Peak && !r.leaks
	})
}

// figures returns one side's figure in each round that has it.
func (t *memoryTrial) figures(side int, unit string) (values []float64, sites []memprobe.Site) {
	for _, round := range t.measuring(unit) {
		for _, f := range round.reports[side].Figures() {
			if f.Unit == unit {
				values = append(values, f.Value)
				if len(f.Sites) > 0 {
					sites = f.Sites
				}
			}
		}
	}
	return values, sites
}

func (r memoryRound) peakFloor() float64 {
	return float64(max(r.reports[base].Peak.Resolution, r.reports[head].Peak.Resolution, leastPeakFloor))
}

// memoryVotes judges each round by itself.
func (g *gate) memoryVotes(b *benchmark, unit string) map[string]int {
	r, votes, rounds := g.ruleFor(b, unit), map[string]int{}, b.memory.measuring(unit)
	bases, _ := b.memory.figures(base, unit)
	heads, _ := b.memory.figures(head, unit)
	for i := range min(len(bases), len(heads)) {
		if unit == rule.Peak {
			r.Floor = rounds[i].peakFloor()
		}
		diff := heads[i] - bases[i]
		vote := r.Judge(stats.Estimate{Base: bases[i], Head: heads[i], Lo: diff, Hi: diff})
		// An interrupted search may have missed a leak, which must not decide the verdict.
		lower := head
		if vote == rule.Regressed {
			lower = base
		}
		if unit != rule.Peak && rounds[i].reports[lower].Leaks.Interrupted {
			vote = rule.Inconclusive
		}
		votes[vote]++
	}
	return votes
}

// unsettled reports whether any of the units needs another round.
func (g *gate) unsettled(b *benchmark, units ...string) bool {
	return slices.ContainsFunc(units, func(unit string) bool {
		votes := g.memoryVotes(b, unit)
		return votes[rule.Regressed]+votes[rule.Improved] > 0 || votes[rule.Inconclusive] > 0 && votes[rule.Unchanged] == 0
	})
}

func (g *gate) memoryRows(b *benchmark) []results.Row {
	if b.memory == nil || !b.measurable() {
		return nil
	}
	return b.memory.rows
}

func (g *gate) judgeMemory(b *benchmark) []results.Row {
	t := b.memory
	var rows []results.Row
	for _, unit := range rule.MemoryPassUnits() {
		row := results.Row{Package: b.pkg.path, Name: printedName(b.name, b.pkg.procs), Unit: unit, Gated: g.ruleFor(b, unit).Gated, Verdict: results.Inconclusive}
		bases, _ := t.figures(base, unit)
		heads, sites := t.figures(head, unit)
		row.N = min(len(bases), len(heads))
		switch {
		case slices.Contains(b.units(), unit):
			continue // the benchmark reports it by itself
		case b.added():
			if len(heads) > 0 {
				row.Verdict, row.Head, row.N = results.Added, &heads[0], 1
				rows = append(rows, row)
			}
			continue
		case len(t.measuring(unit)) == 0:
			row.Note = "there was no time to measure its memory" + moreBudgetHint
			rows = append(rows, row)
			continue
		case row.N == 0:
			continue // this system does not count open files
		}
		row.Base, row.Head = new(stats.Median(bases)), new(stats.Median(heads))
		if *row.Base != 0 {
			row.Change = new(*row.Head / *row.Base - 1)
		}
		votes := g.memoryVotes(b, unit)
		switch counted := row.N - votes[rule.Inconclusive]; {
		case counted == 0:
			row.Note = "the machine was too busy to watch a whole run for leaks"
		case 2*votes[rule.Unchanged] > counted:
			row.Verdict = results.Unchanged
		case counted == 1:
			row.Note = "it looks changed, but the budget ended before fresh processes confirmed that" + moreBudgetHint
		case votes[rule.Regressed] == counted:
			row.Verdict, row.Note = results.Regressed, g.describeSites(b, unit, sites)
		case votes[rule.Improved] == counted:
			row.Verdict = results.Improved
		default:
			row.Note = "its memory differs from one process to the next: make the benchmark deterministic"
		}
		rows = append(rows, row)
	}
	return rows
}

// heap returns the live heap over time behind a row, from the first round that measured it.
func (t *memoryTrial) heap(unit string) *record.Sides[[2]float64] {
	if t == nil || unit != rule.Peak && unit != rule.LeakedBytes || len(t.measuring(unit)) == 0 {
		return nil
	}
	var curves [2][][2]float64
	for side, report := range t.measuring(unit)[0].reports {
		if curves[side] = report.Leaks.Curve; unit == rule.Peak {
			curves[side] = report.Peak.Curve
		}
		curves[side] = thinCurve(curves[side])
	}
	if len(curves[base]) < 2 && len(curves[head]) < 2 {
		return nil
	}
	return &record.Sides[[2]float64]{Base: curves[base], Head: curves[head]}
}

// thinCurve keeps the highest point of each stretch, so the peak stays in it.
func thinCurve(points [][2]float64) (thinned [][2]float64) {
	for stretch := range slices.Chunk(points, len(points)/record.MaxSamples+1) {
		thinned = append(thinned, slices.MaxFunc(stretch, func(a, b [2]float64) int { return cmp.Compare(a[1], b[1]) }))
	}
	return thinned
}

// describeSites names first the site that has grown most, which need not be the largest.
func (g *gate) describeSites(b *benchmark, unit string, sites []memprobe.Site) string {
	const mostSites, mostFrames = 2, 6
	if len(sites) == 0 {
		return "no single site was found"
	}
	// Lines move between revisions, so sites are matched by their functions.
	_, baseSites := b.memory.figures(base, unit)
	growth := func(s memprobe.Site) int64 {
		for _, old := range baseSites {
			if slices.EqualFunc(s.Stack, old.Stack, func(a, b memprobe.Frame) bool { return a.Function == b.Function }) {
				return s.Amount - old.Amount
			}
		}
		return s.Amount
	}
	sites = slices.Clone(sites)
	slices.SortStableFunc(sites, func(a, b memprobe.Site) int { return cmp.Compare(growth(b), growth(a)) })

	verb := "allocated"
	switch unit {
	case rule.LeakedGoroutines:
		verb = "started"
	case rule.LeakedFiles:
		verb = "opened"
	}
	var note strings.Builder
	for i, site := range sites[:min(len(sites), mostSites)] {
		if i > 0 && growth(site) < growth(sites[0])/4 {
			break
		}
		fmt.Fprintf(&note, "%s at\n", verb)
		for _, f := range site.Stack[:min(len(site.Stack), mostFrames)] {
			if !strings.Contains(f.Function, "/"+overlayFolder+"/") && !strings.HasPrefix(f.Function, "github.com/tensorbench/tensorbench/benchmarks.") {
				fmt.Fprintf(&note, "  %s (%s:%d)\n", f.Function, g.shownPath(f.File), f.Line)
			}
		}
	}
	return strings.TrimSuffix(note.String(), "\n")
}

// writeText saves the figures behind each settled row, as exact values, so that
// compare comes to the gate's verdict. Its statistics would need far more rounds.
func (t *memoryTrial) writeText(out *bytes.Buffer, name string, side int) {
	if t == nil {
		return
	}
	var values bytes.Buffer
	for _, row := range t.rows {
		if row.Verdict == results.Inconclusive || row.Verdict == results.Added && side == base {
			continue
		}
		fmt.Fprintf(out, "Unit %s assume=exact\n", row.Unit)
		writeValue(&values, *[2]*float64{base: row.Base, head: row.Head}[side], row.Unit)
		if row.Unit == rule.Peak {
			var floors []float64
			for _, round := range t.measuring(rule.Peak) {
				floors = append(floors, round.peakFloor())
			}
			writeValue(&values, stats.Median(floors), rule.PeakResolution)
		}
	}
	if values.Len() > 0 {
		fmt.Fprintf(out, "%s\t1%s\n", name, &values)
	}
}
