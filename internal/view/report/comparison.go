package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/view/table"
	"github.com/tensorbench/tensorbench/results"
)

// Comparison writes c. The gate's verdict is a short summary unless something has regressed or failed, or whole is set.
// The verdict of a longer report stands where it is seen first: at the end in a terminal, and at the top in Markdown.
func Comparison(w io.Writer, c *record.Record, format Format, whole bool) error {
	p := &page{format: format}
	switch {
	case format == JSON:
		return writeJSON(w, c)
	case isQuiet(c) && !whole:
		p.summary(c, mostSummaryLines)
		if format == Markdown {
			p.foldedTable(unfolded(c.Benchmarks))
		}
		return p.writeTo(w)
	case format == Markdown:
		p.verdict(c)
		p.list(findings(c))
		p.list(dependencies(c, mostListed))
		p.list(coverage(c, mostListed))
		p.warnings(c.Warnings)
	}
	p.tables(unfolded(c.Benchmarks))
	if t := growthTable(c.Scaling, true); t != nil {
		p.table("", t)
	}
	if line := scopeLine(c); line != "" {
		p.paragraph(line)
	}
	if format == Text {
		p.warnings(c.Warnings)
		p.list(coverage(c, mostListed))
		p.list(dependencies(c, mostListed))
		p.list(findings(c))
		p.verdict(c)
	}
	return p.writeTo(w)
}

func (p *page) tables(rows []results.Row) {
	for _, group := range groupBy(rows, func(r results.Row) string { return r.Package }) {
		p.table(group[0].Package, comparisonTable(group))
	}
}

func (p *page) foldedTable(rows []results.Row) {
	if len(rows) > 0 {
		p.blocks = append(p.blocks, "<details><summary>"+plural(len(rows), "row")+"</summary>\n")
		p.tables(rows)
		p.blocks = append(p.blocks, "</details>\n")
	}
}

func verdictWord(c *record.Record) string {
	if c.LacksImprovement() && len(failing(c.Benchmarks)) == 0 {
		return "not improved enough"
	}
	return string(c.Verdict)
}

func verdictLine(c *record.Record) string {
	return fmt.Sprintf("Verdict: %s (%s)", verdictWord(c), verdictCounts(c))
}

const toFinish = "To measure what has no verdict: "

// verdict adds the verdict line, and on its inner side the command that measures what the budget left out.
func (p *page) verdict(c *record.Record) {
	if p.format == Markdown {
		p.headline(verdictLine(c))
	}
	if command := unfinished(c).Command; command != "" {
		p.blocks = append(p.blocks, toFinish+p.code(command)+"\n")
	}
	if p.format == Text {
		p.headline(verdictLine(c))
	}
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
	counts := map[string]int{}
	const ungated = "regressed but not gated"
	for _, row := range c.Benchmarks {
		switch {
		case row.Excuse != "":
			counts[string(row.Excuse)]++
		case row.Gated || row.Verdict == results.Removed:
			counts[string(row.Verdict)]++
		case row.Verdict == results.Regressed:
			counts[ungated]++
		}
	}
	var words, parts []string
	for _, v := range verdictOrder() {
		if words = append(words, string(v)); v == results.Regressed {
			words = append(words, string(results.Accepted), string(results.Waived), ungated)
		}
	}
	for _, word := range words {
		if counts[word] > 0 {
			parts = append(parts, plural(counts[word], "row")+" "+word)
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
			change, interval, countCell(row), verdictCell(row))
	}
	return t
}

// widest is the largest change that an interval or a detectable change may name. Two samples can give dozens of digits, which say nothing.
const widest = 10

func changeCells(row results.Row) (change, interval string) {
	change, interval = "-", "-"
	switch {
	case record.Skipped(row) || row.N == 0:
		return change, interval
	case row.Change != nil:
		change = signedPercent(*row.Change)
	case row.Base != nil && row.Head != nil && *row.Base == *row.Head:
		change = signedPercent(0)
	case row.Base != nil && row.Head != nil && *row.Base == 0:
		change = "from 0"
	}
	if row.CI == nil || row.Change == nil {
		return change, interval
	}
	low, high := row.CI[0], row.CI[1]
	if *row.Change >= -1 {
		low = max(low, -1) // what has stayed positive cannot lose more than all
	}
	switch open := high > widest*(1+max(*row.Change, 0)); {
	case open && low < -0.5:
		return change, "too wide"
	case open:
		return change, signedPercent(low) + " or more"
	}
	return change, signedPercent(low) + " to " + signedPercent(high)
}

func countCell(row results.Row) string {
	if row.N == 0 {
		return "-"
	}
	return fmt.Sprint(row.N)
}

func verdictCell(row results.Row) string {
	switch {
	case !row.Gated && row.Excuse == "" && (row.Verdict == results.Unchanged || row.Verdict == results.Inconclusive):
		return "not gated"
	case !row.Gated:
		return string(row.Verdict) + ", " + cmp.Or(string(row.Excuse), "not gated")
	case record.Skipped(row):
		return fmt.Sprintf("%s, %s", row.Verdict, row.Evidence)
	case row.Floor > 0:
		return fmt.Sprintf("%s, under the floor of %s", row.Verdict, quantity(row.Floor, row.Unit))
	case row.Detectable != nil && *row.Detectable <= widest:
		return fmt.Sprintf("%s, could show %s", row.Verdict, unsignedPercent(*row.Detectable))
	}
	return string(row.Verdict)
}
