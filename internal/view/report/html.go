package report

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"math"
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
	script := asset("dom.js", "chart.js", "address.js", "views.js", "flame.js", "sizes.js", "page.js")
	digest := sha256.Sum256([]byte(script))
	layout, err := template.New("").Parse(asset("page.html"))
	if err != nil {
		return err
	}
	type finding struct{ Title, Detail string }
	var list []finding
	for _, it := range slices.Concat(findings(p.Record), p.notes, dependencies(p.Record, len(p.Dependencies)), coverage(p.Record, len(p.Unmeasured))) {
		list = append(list, finding{table.Plain(it.title), plainLines(it.detail)})
	}
	for _, warning := range p.Warnings {
		list = append(list, finding{Title: "warning: " + table.Plain(warning)})
	}
	verdict := "Verdict: " + string(p.Verdict)
	if p.Verdict == results.Passed && !slices.ContainsFunc(p.Benchmarks, func(row results.Row) bool { return row.Verdict != results.Added }) {
		verdict = "Results, with nothing to compare"
	}
	return layout.Execute(w, map[string]any{
		"Verdict": p.Verdict, "Title": verdict, "Counts": verdictCounts(p.Record), "Origin": table.Plain(origin(p.Run)), "Findings": list,
		"Command": table.Plain(unfinished(p.Record).Command), "NotMeasured": foldedLine(p.Benchmarks),
		"Style": template.CSS(asset("page.css")), "Script": template.JS(script), "Digest": base64.StdEncoding.EncodeToString(digest[:]),
		"Data": map[string]any{"rows": pageRows(p.Record), "scaling": p.Scaling, "roofline": p.Roofline, "history": p.trends()},
	})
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

// trendView is one row's history: a line for each environment, with x as the index of the run.
type trendView struct {
	record.Key
	// Relative says that values are the product of paired changes, from 1.
	Relative bool `json:"relative"`
	// A point is a run, its value, and the standard error of that as a share.
	Lines   map[string][][3]float32 `json:"lines"`
	Changes []trendChange           `json:"changes"`
}

type trendChange struct {
	history.Finding
	Runs [2]int `json:"runs"`
}

// trends shows each row of time or instructions, and other rows that changed. Those that changed come first.
func (p Page) trends() map[string]any {
	if p.History == nil {
		return nil
	}
	changes, found := map[record.Key][]trendChange{}, map[record.Key][]history.Finding{}
	for _, f := range p.History.Analyse(p.Thresholds) {
		since, last := f.Runs()
		changes[f.Key], found[f.Key] = append(changes[f.Key], trendChange{f, [2]int{since, last}}), append(found[f.Key], f)
	}
	var commits []string
	for _, run := range p.History.Runs {
		commits = append(commits, strings.TrimSpace(fmt.Sprintf("%.8s %.60s", run.Commit, run.Subject)))
	}
	var views []trendView
	for _, s := range p.History.Series {
		if s.Unit != rule.Time && s.Unit != rule.Instructions && !rule.IsOfProgram(s.Unit) && changes[s.Key] == nil {
			continue
		}
		v := trendView{Key: s.Key, Changes: changes[s.Key], Lines: map[string][][3]float32{}}
		var points []history.CurvePoint
		points, v.Relative = p.History.Curve(s, found[s.Key])
		// All points of 1,000 rows would be tens of megabytes.
		if len(v.Changes) == 0 {
			points = record.Thin(points)
		}
		for _, point := range points {
			if math.Abs(point.Value) < math.MaxFloat32 {
				name := p.History.Runs[point.Run].Environment()
				v.Lines[name] = append(v.Lines[name], [3]float32{float32(point.Run), float32(point.Value), float32(point.Error)})
			}
		}
		views = append(views, v)
	}
	slices.SortStableFunc(views, func(a, b trendView) int { return cmp.Compare(min(len(b.Changes), 1), min(len(a.Changes), 1)) })
	return map[string]any{"commits": commits, "rows": views}
}
