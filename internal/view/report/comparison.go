package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/view/table"
	"github.com/tensorbench/tensorbench/results"
)

// Comparison writes c. The verdict stands where it is seen first: at the end in
// a terminal, and at the top in Markdown.
func Comparison(w io.Writer, c *record.Record, format Format) error {
	if format == JSON {
		return writeJSON(w, c)
	}
	p := &page{format: format}
	if format == Markdown {
		p.verdict(c)
		p.list(findings(c))
		p.list(coverage(c, mostListed))
		p.warnings(c.Warnings)
	}
	for _, rows := range groupBy(unfolded(c.Benchmarks), func(r results.Row) string { return r.Package }) {
		p.table(rows[0].Package, comparisonTable(rows))
	}
	if t := growthTable(c.Scaling, true); t != nil {
		p.table("", t)
	}
	if line := foldedLine(c.Benchmarks); line != "" {
		p.paragraph(line)
	}
	if format == Text {
		p.warnings(c.Warnings)
		p.list(coverage(c, mostListed))
		p.list(findings(c))
		p.verdict(c)
	}
	return p.writeTo(w)
}

// toFinish stands between the verdict and the command that measures what the budget left out.
const toFinish = "; to finish: "

// verdict adds the verdict line. The command comes last, where it is easy to copy.
func (p *page) verdict(c *record.Record) {
	line := p.escape(fmt.Sprintf("Verdict: %s (%s)", c.Verdict, verdictCounts(c)))
	if command := unfinished(c).Command; command != "" {
		line += toFinish + p.code(command)
	}
	p.escapedHeadline(line)
}

// unfinished is zero for a run that finished.
func unfinished(c *record.Record) record.Unfinished {
	if c.Run == nil || c.Run.Unfinished == nil {
		return record.Unfinished{}
	}
	return *c.Run.Unfinished
}

func unfinishedWords(n int) string {
	return plural(n, "reached benchmark") + byNumber(n, " has", " have") + " no verdict"
}

// verdictCounts starts with the unfinished work, since that qualifies all the rest.
func verdictCounts(c *record.Record) string {
	counts := map[results.Verdict]int{}
	for _, row := range c.Benchmarks {
		if row.Gated || row.Verdict == results.Removed {
			counts[row.Verdict]++
		}
	}
	var parts []string
	for _, v := range verdictOrder() {
		if counts[v] > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", plural(counts[v], "row"), v))
		}
	}
	if len(parts) == 0 {
		parts = []string{"no row is gated"}
	}
	text := strings.Join(parts, ", ")
	if n := unfinished(c).Benchmarks; n > 0 {
		return unfinishedWords(n) + "; " + text
	}
	return text
}

func comparisonTable(rows []results.Row) *table.Table {
	t := &table.Table{
		Header: []string{"benchmark", "unit", "base", "head", "change", "interval", "n", "verdict"},
		Right:  []int{2, 3, 4, 5, 6},
	}
	shown := map[string]bool{}
	for _, row := range rows {
		// Most benchmarks allocate and leak nothing; those rows would bury the rest.
		if shown[row.Name] && row.Verdict == results.Unchanged && row.Base != nil && *row.Base == 0 && row.Head != nil && *row.Head == 0 {
			continue
		}
		shown[row.Name] = true
		change, interval := changeCells(row)
		t.Add(shortName(row.Name), row.Unit, optionalQuantity(row.Base, row.Unit), optionalQuantity(row.Head, row.Unit),
			change, interval, fmt.Sprint(row.N), verdictCell(row))
	}
	return t
}

func changeCells(row results.Row) (change, interval string) {
	change, interval = "-", "-"
	if row.Change != nil && !record.Skipped(row) {
		change = signedPercent(*row.Change)
	}
	if row.CI != nil {
		interval = signedPercent(row.CI[0]) + " to " + signedPercent(row.CI[1])
	}
	return change, interval
}

func verdictCell(row results.Row) string {
	switch {
	case !row.Gated && (row.Verdict == results.Unchanged || row.Verdict == results.Inconclusive):
		return "not gated"
	case !row.Gated:
		return string(row.Verdict) + ", not gated"
	case record.Skipped(row):
		return fmt.Sprintf("%s, %s", row.Verdict, row.Evidence)
	case row.Detectable != nil:
		return fmt.Sprintf("%s, could show %s", row.Verdict, unsignedPercent(*row.Detectable))
	}
	return string(row.Verdict)
}

// findings lists what needs the reader's attention, worst first.
func findings(c *record.Record) []item {
	var items []item
	for _, row := range failing(c.Benchmarks) {
		items = append(items, item{findingTitle(row) + beside(row, c.Benchmarks), row.Note})
	}
	return slices.Concat(items, complexityChanges(c.Scaling), unsettled(c.Benchmarks))
}

// failing returns the rows that fail the gate, or would without a waiver, worst first.
func failing(rows []results.Row) (list []results.Row) {
	for _, verdict := range failingVerdicts() {
		var previous results.Row
		for _, row := range rows {
			if row.Verdict != verdict || !row.Gated && verdict == results.Removed {
				continue
			}
			// A removed benchmark has the same note in each unit.
			if verdict == results.Regressed || row.Package != previous.Package || row.Name != previous.Name || row.Note != previous.Note {
				list = append(list, row)
			}
			previous = row
		}
	}
	return list
}

func findingTitle(row results.Row) string {
	title := strings.TrimSpace(fmt.Sprintf("%s: %s", row.Verdict, strings.TrimSpace(row.Package+" "+row.Name)))
	if !row.Gated {
		title = "not gated, " + title
	}
	if row.Verdict != results.Regressed {
		return title
	}
	title += fmt.Sprintf(" %s %s -> %s", row.Unit, optionalQuantity(row.Base, row.Unit), optionalQuantity(row.Head, row.Unit))
	if row.Change != nil && !record.Skipped(row) {
		title += " (" + signedPercent(*row.Change) + ")"
	}
	return title
}

// beside adds the count to a regression of time, and the time to one of a count, since neither tells the other.
func beside(row results.Row, rows []results.Row) string {
	unit := map[string]string{rule.Time: rule.Instructions, rule.Instructions: rule.Time}[row.Unit]
	i := slices.IndexFunc(rows, func(other results.Row) bool {
		return other.Unit == unit && other.Name == row.Name && other.Package == row.Package && other.Change != nil && !record.Skipped(other)
	})
	if i < 0 || row.Verdict != results.Regressed {
		return ""
	}
	return fmt.Sprintf("; %s %s, %s", unit, signedPercent(*rows[i].Change), rows[i].Verdict)
}

// unsettled gives one line for each reason that rows are inconclusive.
func unsettled(rows []results.Row) []item {
	var noted []results.Row
	for _, row := range rows {
		if row.Gated && row.Verdict == results.Inconclusive && row.Note != "" {
			noted = append(noted, row)
		}
	}
	var items []item
	for _, same := range groupBy(noted, func(r results.Row) string { return r.Note }) {
		subject := plural(len(same), "row")
		if len(same) == 1 {
			subject = same[0].Name
			if same[0].Unit != rule.Time {
				subject += " " + same[0].Unit
			}
		}
		items = append(items, item{title: fmt.Sprintf("inconclusive: %s: %s", subject, same[0].Note)})
	}
	return items
}
