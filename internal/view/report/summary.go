package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// mostSummaryLines is what is read in ten seconds.
const mostSummaryLines = 15

// isQuiet reports whether r is from the gate, and nothing in it has regressed or failed.
func isQuiet(r *record.Record) bool { return isOfGate(r) && len(failing(r.Benchmarks)) == 0 }

func isOfGate(r *record.Record) bool { return r.Run != nil && r.Run.Head != "" }

// summary says what a quiet run has shown, in so many lines. What does not fit is left to the whole report.
func (p *page) summary(r *record.Record, lines int) {
	withoutProof, others := unproven(r)
	var scope, finish []item
	if line := scopeLine(r); line != "" {
		scope = []item{{title: line}}
	}
	if command := unfinished(r).Command; command != "" {
		finish = []item{{strings.TrimSpace(toFinish), command}}
	}
	// The most urgent come first.
	items := slices.Concat(withoutProof, lackOfImprovement(r), warningItems(r.Warnings), itemsOf(improvements(r)), complexityChanges(r.Scaling),
		coverage(r, mostListed), scope, dependencies(r, mostListed), unsettled(others), finish)
	last := verdictLine(r)
	if p.format == Markdown {
		const blanksAndFold = 4
		p.headline(shown(r))
		p.blocks = append(p.blocks, p.tightList(items, lines-2-blanksAndFold), p.escape(last)+"\n")
		return
	}
	if len(unfolded(r.Benchmarks)) > 0 {
		last += "; --table shows all"
	}
	p.blocks = append(p.blocks, p.escape(shown(r))+"\n"+p.tightList(items, lines-2)+p.escape(last)+"\n")
}

// tightList has no blank line. Each item gets its title, and then they share the lines that are left, one at a time.
func (p *page) tightList(items []item, lines int) string {
	if len(items) > lines {
		items = append(items[:lines-1:lines-1], item{title: "and " + plural(len(items)-lines+1, "more note")})
	}
	details, kept := make([][]string, len(items)), make([]int, len(items))
	for i, it := range items {
		if it.detail != "" {
			details[i] = strings.Split(plainLines(it.detail), "\n")
		}
	}
	left := lines - len(items)
	for round := range lines {
		for i := range items {
			if round < len(details[i]) && left > 0 {
				kept[i], left = kept[i]+1, left-1
			}
		}
	}
	var out strings.Builder
	for i, it := range items {
		texts := append([]string{it.title}, details[i][:kept[i]]...)
		if more := len(details[i]) - kept[i]; more > 0 {
			texts[kept[i]] += fmt.Sprintf(" (+%s)", plural(more, "line"))
		}
		for j, text := range texts {
			switch {
			case p.format == Markdown && j == 0:
				out.WriteString("- " + p.escape(text) + "\n")
			case p.format == Markdown:
				out.WriteString("  - " + p.code(strings.TrimSpace(text)) + "\n")
			case j == 0:
				out.WriteString(p.escape(text) + "\n")
			default:
				out.WriteString("    " + text + "\n")
			}
		}
	}
	return out.String()
}
