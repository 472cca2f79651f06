package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// group is some benchmarks, and the largest slowdown that any of them could have.
type group struct {
	count int
	bound float64
}

func (g *group) add(rows []results.Row) {
	g.count++
	for _, row := range rows {
		switch {
		case row.Bound != nil:
			g.bound = max(g.bound, *row.Bound)
		case row.CI != nil:
			g.bound = max(g.bound, row.CI[1])
		default:
			g.bound = math.Inf(1)
		}
	}
}

// within rounds up, so that it stays true.
func (g group) within() string {
	if g.bound > widest {
		return "without a bound"
	}
	return fmt.Sprintf("within %.0f%%", max(math.Ceil(100*g.bound-1e-9), 1))
}

// tally sorts the measured benchmarks of a quiet run.
type tally struct {
	improved, settled, open, unproven group
	programs, added                   int
}

func keep(rows []results.Row, wanted func(results.Row) bool) []results.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(row results.Row) bool { return !wanted(row) })
}

func tallyOf(r *record.Record) (t tally) {
	unproven := map[string]bool{}
	for _, row := range r.Unproven() {
		unproven[benchmarkOf(row)] = true
	}
	for _, rows := range groupBy(keep(r.Benchmarks, func(row results.Row) bool { return row.Gated && !record.Skipped(row) }), benchmarkOf) {
		having := func(v results.Verdict) []results.Row {
			return keep(rows, func(row results.Row) bool { return row.Verdict == v })
		}
		switch {
		case unproven[benchmarkOf(rows[0])]:
			t.unproven.count++
		case len(having(results.Inconclusive)) > 0:
			t.open.add(having(results.Inconclusive))
		case len(having(results.Added)) == len(rows):
			t.added++
		case rule.IsOfProgram(rows[0].Unit):
			t.programs++
		case len(having(results.Improved)) > 0:
			t.improved.count++
		default:
			// A row of memory may be unchanged by its floor, whatever its share.
			t.settled.add(keep(having(results.Unchanged), func(row results.Row) bool { return rule.IsTime(row.Unit) && row.Floor == 0 }))
		}
	}
	return t
}

// shown is the first line of a quiet run.
func shown(r *record.Record) string {
	t := tallyOf(r)
	total := t.improved.count + t.settled.count + t.open.count + t.unproven.count
	programs := "the size or start-up of " + plural(t.programs, "package")
	switch {
	case total == 0 && t.programs > 0:
		return "No regression in " + programs + "; no benchmark was compared"
	case total == 0 && t.added > 0:
		return "Nothing to compare: " + plural(t.added, "benchmark") + byNumber(t.added, " is new", " are new")
	case total == 0 && len(r.Benchmarks) > 0 && len(keep(r.Benchmarks, func(row results.Row) bool { return !rule.IsOfProgram(row.Unit) })) == 0:
		return "Nothing to measure: there is no benchmark, and no program has changed"
	case total == 0:
		return "Nothing to measure: " + noBenchmark(r) + " executes anything that changed"
	}
	line := "No slowdown in " + plural(total, "benchmark")
	if t.unproven.count > 0 || t.open.bound > widest {
		line = "Not known for all of " + plural(total, "benchmark")
	}
	if t.unproven.count == total {
		line = "Not known for " + plural(total, "benchmark")
	}
	line += ": " + t.parts(total)
	if t.programs > 0 {
		line += "; no regression in " + programs
	}
	return line
}

func (t tally) parts(total int) string {
	var counts []int
	var words []string
	add := func(g group, text string) {
		if g.count > 0 {
			counts, words = append(counts, g.count), append(words, text)
		}
	}
	add(t.unproven, "could be much slower")
	add(t.improved, "improved")
	add(t.settled, t.settled.within())
	add(t.open, t.open.within())
	last := len(words) - 1
	switch {
	case total == 1:
		return words[0]
	case last == 0:
		return "all " + words[0]
	}
	for i := range last {
		words[i] = fmt.Sprint(counts[i], " ", words[i])
	}
	return strings.Join(words[:last], ", ") + ", and " + byNumber(counts[last], "the other ", "the others ") + words[last]
}

func isNarrowed(r *record.Record) bool { return r.Run != nil && r.Run.Narrowed != "" }

// noBenchmark claims nothing of those that a run has left out.
func noBenchmark(r *record.Record) string {
	if isNarrowed(r) {
		return "none of the selected benchmarks"
	}
	return "no benchmark"
}

// scopeLine says which benchmarks were left out. It may be empty.
func scopeLine(r *record.Record) string {
	line := foldedLine(r.Benchmarks)
	if isNarrowed(r) {
		line = fmt.Sprintf("Narrowed by %s: nothing is known of other benchmarks. %s", r.Run.Narrowed, line)
	}
	return strings.TrimSpace(line)
}

// lackOfImprovement says why a run that wanted one fails.
func lackOfImprovement(r *record.Record) []item {
	if !r.LacksImprovement() {
		return nil
	}
	it := item{title: "no pass: no row has surely improved by " + unsignedPercent(r.Run.WantImprovement)}
	if best, ok := r.SurestGain(); ok {
		change, interval := changeCells(best)
		it.detail = fmt.Sprintf("the nearest is %s %s: %s (%s)", best.Name, best.Unit, change, interval)
	}
	return []item{it}
}
