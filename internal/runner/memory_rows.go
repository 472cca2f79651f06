package runner

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/memprobe"
	"github.com/tensorbench/tensorbench/internal/rule"
	"github.com/tensorbench/tensorbench/internal/stats"
	"github.com/tensorbench/tensorbench/results"
)

// leastPeakFloor covers what the runtime and package testing hold on some runs and not on others.
const leastPeakFloor = 32 << 10

func memoryUnits() []string {
	return []string{rule.Peak, "leaked-B/op", "leaked-goroutines/op", "leaked-fds/op"}
}

// figures returns one side's figure in each round that has it.
func (t *memoryTrial) figures(side int, unit string) (values []float64, sites []memprobe.Site) {
	for _, round := range t.rounds {
		for _, f := range round[side].Figures() {
			if f.Unit == unit && (!t.noLeaks || strings.HasPrefix(unit, "peak")) {
				values = append(values, f.Value)
				if len(f.Sites) > 0 {
					sites = f.Sites
				}
			}
		}
	}
	return values, sites
}

// memoryVotes judges each round by itself.
func (g *gate) memoryVotes(b *benchmark, unit string) map[string]int {
	r, votes := g.ruleFor(b, unit), map[string]int{}
	bases, _ := b.memory.figures(base, unit)
	heads, _ := b.memory.figures(head, unit)
	for i := range min(len(bases), len(heads)) {
		if round := b.memory.rounds[i]; unit == rule.Peak {
			r.Floor = float64(max(round[base].Peak.Resolution, round[head].Peak.Resolution, leastPeakFloor))
		}
		diff := heads[i] - bases[i]
		votes[r.Judge(stats.Estimate{Base: bases[i], Head: heads[i], Lo: diff, Hi: diff})]++
	}
	return votes
}

func (g *gate) memoryChanged(b *benchmark) bool {
	return slices.ContainsFunc(memoryUnits(), func(unit string) bool {
		votes := g.memoryVotes(b, unit)
		return votes[rule.Regressed]+votes[rule.Improved] > 0
	})
}

func (g *gate) memoryRows(b *benchmark) []results.Row {
	t := b.memory
	if t == nil || !b.comparable() {
		return nil
	}
	var rows []results.Row
	for _, unit := range memoryUnits() {
		row := results.Row{Package: b.pkg.path, Name: printedName(b.name, b.pkg.procs), Unit: unit, Gated: true, Verdict: results.Inconclusive}
		bases, _ := t.figures(base, unit)
		heads, sites := t.figures(head, unit)
		row.N = min(len(bases), len(heads))
		switch {
		case slices.Contains(b.units(), unit):
			continue // the benchmark reports it by itself
		case len(t.rounds) == 0 || row.N == 0 && t.noLeaks:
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
		switch votes := g.memoryVotes(b, unit); {
		case 2*votes[rule.Unchanged] > row.N:
			row.Verdict = results.Unchanged
		case row.N == 1:
			row.Note = "it looks changed, but the budget ended before fresh processes confirmed that" + moreBudgetHint
		case votes[rule.Regressed] == row.N:
			row.Verdict, row.Note = results.Regressed, g.describeSites(b, unit, sites)
		case votes[rule.Improved] == row.N:
			row.Verdict = results.Improved
		default:
			row.Note = "its memory differs from one process to the next: make the benchmark deterministic"
		}
		rows = append(rows, row)
	}
	return rows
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
	case "leaked-goroutines/op":
		verb = "started"
	case "leaked-fds/op":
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
				fmt.Fprintf(&note, "  %s (%s:%d)\n", f.Function, g.sides[head].relative(f.File), f.Line)
			}
		}
	}
	return strings.TrimSuffix(note.String(), "\n")
}

// writeText gives each round a line of benchmark text.
func (t *memoryTrial) writeText(out *bytes.Buffer, name string, side int) {
	if t == nil {
		return
	}
	for _, round := range t.rounds {
		fmt.Fprintf(out, "%s\t1", name)
		for _, f := range round[side].Figures() {
			if !t.noLeaks || strings.HasPrefix(f.Unit, "peak") {
				writeValue(out, f.Value, f.Unit)
			}
		}
		out.WriteByte('\n')
	}
}
