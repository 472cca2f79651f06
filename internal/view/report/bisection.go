package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/tensorbench/tensorbench/internal/analysis/bisect"
	"github.com/tensorbench/tensorbench/results"
)

// Bisection writes the culprit. subjects holds the first line of each candidate's message.
func Bisection(w io.Writer, r *bisect.Result, subjects map[string]string, format Format) error {
	if format == JSON {
		return bisectionJSON(w, r, subjects)
	}
	p := &page{format: format}
	items := []item{{title: "from --good to --bad, " + findingTitle(r.Total)}}
	if r.Own != nil && r.Confirmed {
		items = append(items, item{"by itself, " + findingTitle(*r.Own), r.Own.Note})
	}
	p.list(items)
	p.warnings(bisectionWarnings(r))
	if r.Commit != "" {
		p.headline(fmt.Sprintf("First bad commit: %s %s", r.Commit, subjects[r.Commit]))
		return p.writeTo(w)
	}
	p.headline("The first bad commit is one of these, which skipped commits keep from being told apart:")
	items = nil
	for _, commit := range r.Candidates {
		items = append(items, item{title: commit + " " + subjects[commit]})
	}
	p.list(items)
	return p.writeTo(w)
}

func bisectionWarnings(r *bisect.Result) []string {
	switch {
	case !r.Confirmed:
		return []string{"it shows no regression against its own parent: the change may have built up over several commits, or --budget is too small"}
	case r.Own.Change != nil && r.Total.Change != nil && *r.Own.Change / *r.Total.Change < 0.6:
		return []string{"it accounts for only a part of the regression: bisect before and after it for the rest"}
	}
	return []string{}
}

// BisectionStep is a line of progress.
func BisectionStep(step bisect.Step) string {
	line := fmt.Sprintf("%.12s is %s", step.Commit, step.Status)
	if step.Change != nil {
		line += " (" + signedPercent(*step.Change) + ")"
	}
	reason, _, _ := strings.Cut(step.Note, "\n")
	reason, _, _ = strings.Cut(reason, ";") // the gate's cure is no use here
	return strings.TrimSuffix(line+": "+reason, ": ")
}

func bisectionJSON(w io.Writer, r *bisect.Result, subjects map[string]string) error {
	var commit *string
	if r.Commit != "" {
		commit = &r.Commit
	}
	return writeJSON(w, struct {
		Schema     int           `json:"schema"`
		Commit     *string       `json:"commit"`
		Subject    string        `json:"subject"`
		Confirmed  bool          `json:"confirmed"`
		Candidates []string      `json:"candidates"`
		Warnings   []string      `json:"warnings"`
		Total      results.Row   `json:"total"`
		Own        *results.Row  `json:"own"`
		Steps      []bisect.Step `json:"steps"`
	}{schema, commit, subjects[r.Commit], r.Confirmed, r.Candidates, bisectionWarnings(r), r.Total, r.Own, append([]bisect.Step{}, r.Steps...)})
}
