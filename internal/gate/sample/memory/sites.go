package memory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// heap returns the live heap over time behind a row, from the first round that measured it.
func (t *trial) heap(unit string) *record.Sides[[2]float64] {
	if unit != rule.Peak && unit != rule.LeakedBytes || len(t.measuring(unit)) == 0 {
		return nil
	}
	var curves [2][][2]float64
	for side, report := range t.measuring(unit)[0].reports {
		if curves[side] = report.Leaks.Curve; unit == rule.Peak {
			curves[side] = report.Peak.Curve
		}
		curves[side] = thinCurve(curves[side])
	}
	if len(curves[plan.Base]) < 2 && len(curves[plan.Head]) < 2 {
		return nil
	}
	return &record.Sides[[2]float64]{Base: curves[plan.Base], Head: curves[plan.Head]}
}

// thinCurve keeps the highest point of each stretch, so the peak stays in it.
func thinCurve(points [][2]float64) (thinned [][2]float64) {
	for stretch := range slices.Chunk(points, len(points)/record.MaxSamples+1) {
		thinned = append(thinned, slices.MaxFunc(stretch, func(a, b [2]float64) int { return cmp.Compare(a[1], b[1]) }))
	}
	return thinned
}

// describeSites names first the site that has grown most, which need not be the largest.
func (t *trial) describeSites(snapshot *plan.Snapshot, unit string, sites []memprobe.Site) string {
	const mostSites = 2
	if len(sites) == 0 {
		return "no single site was found"
	}
	// Lines move between revisions, so sites are matched by their functions.
	baseSites := t.sites(plan.Base, unit)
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
	case rule.LeakedNative, rule.PeakNative:
		verb = "grew outside Go's heap"
	}
	var note strings.Builder
	for i, site := range sites[:min(len(sites), mostSites)] {
		if i > 0 && growth(site) < growth(sites[0])/4 {
			break
		}
		fmt.Fprintf(&note, "%s at\n", verb)
		note.WriteString(describeStack(snapshot, site.Stack))
	}
	return strings.TrimSuffix(note.String(), "\n")
}

// describeStack shows the innermost calls, and further out those in the repository, where the cause lies.
func describeStack(snapshot *plan.Snapshot, stack []memprobe.Frame) string {
	const innermost = 4
	var text strings.Builder
	skipped := 0
	for i, f := range stack {
		switch {
		case strings.Contains(f.Function, "/"+plan.InjectFolder+"/") || strings.HasPrefix(f.Function, "github.com/tensorbench/tensorbench/benchmarks."):
		case i >= innermost && snapshot.Locate(plan.Head, f.File) == "":
			skipped++
		default:
			if skipped > 0 {
				text.WriteString("  ...\n")
			}
			fmt.Fprintf(&text, "  %s (%s:%d)\n", f.Function, snapshot.Shown(f.File), f.Line)
			skipped = 0
		}
	}
	return text.String()
}
