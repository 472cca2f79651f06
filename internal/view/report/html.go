package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/analysis/history"
	"github.com/tensorbench/tensorbench/internal/analysis/roofline"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/view/table"
	"github.com/tensorbench/tensorbench/results"
)

//go:embed web
var web embed.FS

// Page is what the HTML report shows. History and Roofline may be nil.
type Page struct {
	*record.Record
	History    *history.History
	Thresholds rule.Thresholds // for the history
	Roofline   *roofline.Roofline

	notes []item // stand among the findings
}

// pageRow is a row with its figures in words, so that the page and the terminal agree.
type pageRow struct {
	results.Row
	Urgency int            `json:"urgency"`
	Cells   []string       `json:"cells"` // base, head, change, interval, verdict, n
	Detail  *record.Detail `json:"detail,omitempty"`
	Skipped string         `json:"skipped,omitempty"` // the reason
}

// HTML writes one file that loads nothing. Its scripts set only text, never
// markup, and its content security policy lets no other script run.
func HTML(w io.Writer, p Page) error {
	asset := func(names ...string) (text string) {
		for _, name := range names {
			data, _ := web.ReadFile("web/" + name)
			text += strings.ReplaceAll(string(data), "\r\n", "\n") // a browser hashes the script with LF
		}
		return text
	}
	script := asset("address.js", "dom.js", "chart.js", "views.js", "history.js", "flame.js", "sizes.js", "page.js")
	digest := sha256.Sum256([]byte(script))
	layout, err := template.New("").Parse(asset("page.html"))
	if err != nil {
		return err
	}
	verdict := "Verdict: " + verdictWord(p.Record)
	if p.Verdict == results.Passed && !slices.ContainsFunc(p.Benchmarks, func(row results.Row) bool { return row.Verdict != results.Added }) {
		verdict = "Results, with nothing to compare"
	}
	var summary string
	if isQuiet(p.Record) {
		summary = shown(p.Record)
	}
	return layout.Execute(w, map[string]any{
		"Verdict": p.Verdict, "Title": verdict, "Counts": verdictCounts(p.Record), "Origin": table.Plain(origin(p.Run)), "Findings": p.findings(),
		"Command": table.Plain(unfinished(p.Record).Command), "NotMeasured": table.Plain(scopeLine(p.Record)), "Shown": summary,
		"Style": template.CSS(asset("page.css")), "Script": template.JS(script), "Digest": base64.StdEncoding.EncodeToString(digest[:]),
		"Data": map[string]any{"rows": pageRows(p.Record), "scaling": p.Scaling, "roofline": p.Roofline, "history": p.trends()},
	})
}

// pageFinding has the verdict and the packages by which it is filtered.
type pageFinding struct {
	Title, Detail, Packages string
	Verdict                 results.Verdict
}

func (p Page) findings() (list []pageFinding) {
	all := allFindings(p.Record)
	for _, it := range slices.Concat(p.notes, dependencies(p.Record, len(p.Dependencies)), coverage(p.Record, len(p.Unmeasured)), warningItems(p.Warnings)) {
		all = append(all, finding{item: it})
	}
	for _, f := range all {
		var packages []string
		for _, row := range f.rows {
			packages = append(packages, row.Package)
		}
		slices.Sort(packages)
		list = append(list, pageFinding{table.Plain(f.title), plainLines(f.detail), table.Plain(strings.Join(slices.Compact(packages), " ")), f.lead.Verdict})
	}
	return list
}

func origin(run *record.Run) string {
	if run == nil {
		return ""
	}
	parts := []string{run.Machine.String(), run.Toolchain}
	if run.Counter != "" {
		parts = append(parts, "instructions counted by "+run.Counter)
	}
	if run.Head != "" {
		head := fmt.Sprintf("%.12s", run.Head)
		if run.Dirty {
			head += " with edits"
		}
		parts = append([]string{fmt.Sprintf("%s against %.12s", head, run.Base), run.Time.Format("2006-01-02 15:04 MST")}, parts...)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

func pageRows(r *record.Record) []pageRow {
	details := map[record.Key]*record.Detail{}
	for i, d := range r.Details {
		details[d.Key] = &r.Details[i]
	}
	rows := make([]pageRow, len(r.Benchmarks))
	for i, row := range r.Benchmarks {
		change, interval := changeCells(row)
		cells := []string{optionalQuantity(row.Base, row.Unit), optionalQuantity(row.Head, row.Unit), change, interval, verdictCell(row), countCell(row)}
		rows[i] = pageRow{row, urgency(row), cells, details[record.KeyOf(row)], skipReason(row)}
	}
	return rows
}
