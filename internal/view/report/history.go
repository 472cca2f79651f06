package report

import (
	"fmt"
	"io"

	"github.com/tensorbench/tensorbench/internal/analysis/history"
	"github.com/tensorbench/tensorbench/internal/analysis/trend"
	"github.com/tensorbench/tensorbench/internal/view/table"
)

// environment is the runs of one machine and toolchain.
type environment struct {
	Name  string `json:"name"`
	Runs  int    `json:"runs"`
	First string `json:"first"`
	Last  string `json:"last"`
}

func environments(h *history.History) (list []environment) {
	for _, runs := range groupBy(h.Runs, func(run history.Header) string { return run.Environment() }) {
		list = append(list, environment{runs[0].Environment(), len(runs), runs[0].Commit, runs[len(runs)-1].Commit})
	}
	return list
}

// History writes the findings, the newest first, and the environments that were kept apart.
func History(w io.Writer, h *history.History, findings []history.Finding, format Format) error {
	if format == JSON {
		return historyJSON(w, h, findings)
	}
	p := &page{format: format}
	for _, group := range groupBy(findings, func(f history.Finding) string { return f.Package }) {
		t := &table.Table{Header: []string{"benchmark", "unit", "change", "verdict", "kind", "commits", "first recorded with it"}, Right: []int{2}}
		for _, f := range group {
			change, commits := "from 0", fmt.Sprintf("%.12s..%.12s", f.Since, f.Last)
			if f.Change != nil {
				change = signedPercent(*f.Change)
			}
			if f.Commits > 1 {
				commits += fmt.Sprintf(" (%d)", f.Commits)
			}
			t.Add(f.Name, f.Unit, change, f.Verdict, f.Kind, commits, fmt.Sprintf("%.50s", f.Subject))
		}
		p.table(group[0].Package, t)
	}
	t := &table.Table{Header: []string{"machine and toolchain", "runs", "commits"}, Right: []int{1}}
	for _, e := range environments(h) {
		t.Add(e.Name, fmt.Sprint(e.Runs), fmt.Sprintf("%.12s to %.12s", e.First, e.Last))
	}
	p.table("", t)
	p.warnings(historyWarnings(h))
	p.headline(fmt.Sprintf("%s in %s of %s", plural(len(findings), "change"), plural(len(h.Runs), "run"), plural(len(h.Series), "row")))
	return p.writeTo(w)
}

func historyWarnings(h *history.History) []string {
	warnings := []string{}
	for _, e := range environments(h) {
		if e.Runs < trend.MinLevels {
			warnings = append(warnings, fmt.Sprintf("%s has %s; below %d, only the gate's paired runs can show a change", e.Name, plural(e.Runs, "run"), trend.MinLevels))
		}
	}
	return warnings
}

func historyJSON(w io.Writer, h *history.History, findings []history.Finding) error {
	return writeJSON(w, struct {
		Schema       int               `json:"schema"`
		Warnings     []string          `json:"warnings"`
		Runs         int               `json:"runs"`
		Environments []environment     `json:"environments"`
		Changes      []history.Finding `json:"changes"`
	}{schema, historyWarnings(h), len(h.Runs), environments(h), findings})
}
