package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/view/table"
	"github.com/tensorbench/tensorbench/results"
)

// GitHub refuses a longer comment or summary, and silently drops further annotations.
const (
	maxCommentBytes = 65_536
	maxSummaryBytes = 1 << 20
	maxAnnotations  = 10

	// linkRoom is left for the action, which adds its job's name and a link.
	linkRoom = 600

	// commentMark lets a workflow find its earlier comment.
	commentMark = "<!-- tensorbench -->\n"
)

// Summary writes Markdown for a job summary.
func Summary(w io.Writer, r *record.Record) error {
	_, err := io.WriteString(w, markdownWithin(r, maxSummaryBytes-linkRoom))
	return err
}

// Comment writes Markdown for a comment on a pull request.
func Comment(w io.Writer, r *record.Record) error {
	_, err := io.WriteString(w, commentMark+markdownWithin(r, maxCommentBytes-len(commentMark)-linkRoom))
	return err
}

// markdownWithin keeps the verdict, and as much of the rest as fits, the most urgent first.
func markdownWithin(r *record.Record, limit int) string {
	rows, notMeasured := unfolded(r.Benchmarks), scopeLine(r)
	slices.SortStableFunc(rows, func(a, b results.Row) int { return cmp.Compare(urgency(a), urgency(b)) })
	items := findings(r)
	for i, it := range items {
		const longestDetail = 3000 // one long log must not crowd out the other findings
		if len(it.detail) > longestDetail {
			items[i].detail = strings.ToValidUTF8(it.detail[:longestDetail], "") + "..."
		}
	}
	// A command that is cut short would measure something else, so one that is too long is left out.
	left, whole := unfinished(r), r
	commandFits := len((&page{format: Markdown}).code(left.Command)) <= limit/4
	if !commandFits {
		r = &record.Record{Comparison: r.Comparison, Run: &record.Run{Unfinished: &record.Unfinished{Benchmarks: left.Benchmarks}}}
	}
	for keep := max(len(rows), len(items), len(r.Warnings), mostListed); ; keep = keep * 3 / 4 {
		p := &page{format: Markdown}
		shown := rows[:min(keep, len(rows))]
		if isQuiet(whole) && keep > 0 {
			p.summary(whole, mostSummaryLines-1) // one is for the comment's mark
		} else {
			p.verdict(r)
			if !commandFits {
				p.paragraph("The command that finishes the run did not fit here. The full report has it.")
			}
			p.list(items[:min(keep, len(items))])
			p.list(dependencies(whole, min(keep, mostListed)))
			p.list(coverage(whole, min(keep, mostListed)))
			p.warnings(r.Warnings[:min(keep, len(r.Warnings))])
			if notMeasured != "" {
				p.paragraph(notMeasured)
			}
		}
		p.foldedTable(shown)
		if len(shown) < len(rows) {
			p.paragraph(fmt.Sprintf("%s did not fit here. The full report has them.", plural(len(rows)-len(shown), "less urgent row")))
		}
		if text := strings.Join(p.blocks, "\n"); len(text) <= limit || keep == 0 {
			return text
		}
	}
}

// verdictOrder is from the most urgent to the least.
func verdictOrder() []results.Verdict {
	return append(failingVerdicts(), results.Inconclusive, results.Improved, results.Added, results.Unchanged)
}

func failingVerdicts() []results.Verdict {
	return []results.Verdict{results.Failed, results.Removed, results.Regressed}
}

func urgency(row results.Row) int {
	if folded(row) {
		return len(verdictOrder()) + 1
	}
	if !row.Gated {
		return len(verdictOrder())
	}
	return slices.Index(verdictOrder(), row.Verdict)
}

// problems returns the findings that fail the gate.
func problems(r *record.Record) []finding {
	return slices.DeleteFunc(causes(r, failing(r.Benchmarks)), func(f finding) bool { return !f.lead.Gated })
}

// Annotations writes GitHub's workflow commands.
func Annotations(w io.Writer, r *record.Record) error {
	message := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	var out strings.Builder
	list := problems(r)
	for _, p := range list[:min(len(list), maxAnnotations)] {
		out.WriteString("::error ")
		if p.File != "" {
			fmt.Fprintf(&out, "file=%s,line=%d,", property.Replace(table.Plain(p.File)), p.Line)
		}
		text := plainLines(strings.TrimSpace(p.title + "\n" + p.detail))
		fmt.Fprintf(&out, "title=%s::%s\n", property.Replace(table.Plain(shortName(p.lead.Name)+" "+string(p.lead.Verdict))), message.Replace(text))
	}
	warnings := r.Warnings
	if left := unfinished(r); left.Benchmarks > 0 {
		warnings = slices.Concat([]string{strings.TrimSuffix(unfinishedWords(left.Benchmarks)+". "+toFinish+left.Command, ". "+toFinish)}, warnings)
	}
	for _, warning := range warnings[:min(len(warnings), maxAnnotations)] {
		fmt.Fprintf(&out, "::warning title=tensorbench::%s\n", message.Replace(plainLines(warning)))
	}
	notices := maxAnnotations
	if len(list) > maxAnnotations {
		notices--
		fmt.Fprintf(&out, "::notice title=tensorbench::%s in the job summary\n", plural(len(list)-maxAnnotations, "more problem"))
	}
	if r.ChangedFunctions > 0 {
		notices--
		fmt.Fprintf(&out, "::notice title=tensorbench::%s\n", coverageLine(r))
	}
	untested := untested(r)
	for _, u := range untested[:min(len(untested), notices)] {
		fmt.Fprintf(&out, "::notice file=%s,line=%d,title=not measured::%s\n", property.Replace(table.Plain(u.File)), u.Line, message.Replace(unmeasuredWords(r, u)))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// CodeQuality writes GitLab's report, which marks lines in a merge request. It needs a line, so rows without one are left out.
func CodeQuality(w io.Writer, r *record.Record) error {
	issues := []map[string]any{}
	add := func(description, severity string, identity any, at record.Place) {
		issues = append(issues, map[string]any{
			"description": table.Plain(description),
			"check_name":  "tensorbench",
			"fingerprint": fmt.Sprintf("%.16x", sha256.Sum256([]byte(fmt.Sprint(identity)))),
			"severity":    severity,
			"location":    map[string]any{"path": at.File, "lines": map[string]int{"begin": at.Line}},
		})
	}
	for _, p := range problems(r) {
		if p.File != "" {
			add(p.title, "major", record.KeyOf(p.lead), p.Place)
		}
	}
	for _, u := range untested(r) {
		add(unmeasuredWords(r, u), "info", u.Function, u.Place)
	}
	return writeJSON(w, issues)
}
