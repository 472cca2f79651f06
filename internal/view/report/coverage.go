package report

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/view/table"
)

// mostListed keeps a large refactoring from burying the verdict.
const mostListed = 40

// coverage says how much of the change was measured, and lists the rest. It is empty if no function has changed.
func coverage(r *record.Record, most int) []item {
	if r.ChangedFunctions == 0 {
		return nil
	}
	var lines []string
	for _, u := range r.Unmeasured[:min(most, len(r.Unmeasured))] {
		line := fmt.Sprintf("%s:%d: %s", u.File, u.Line, path.Base(u.Function))
		if len(u.Tests) > 0 {
			line += ", compared in " + strings.Join(u.Tests, " and ")
		}
		if u.Share != nil {
			line += ", " + shareWords(*u.Share)
		}
		lines = append(lines, line)
	}
	title := coverageLine(r)
	if len(r.Unmeasured) > 0 {
		title += "; " + noBenchmark(r) + " executes " + byNumber(len(r.Unmeasured), "this one:", "these:")
	}
	if more := len(r.Unmeasured) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, which the JSON and the HTML list", more))
	}
	if len(lines) > 0 && r.Run != nil && r.Run.Narrowed == "" && !slices.Contains(strings.Fields(r.Run.Settings), "--tests") {
		lines = append(lines, "--tests compares the tests that do")
	}
	return []item{{title, strings.Join(lines, "\n")}}
}

func coverageLine(r *record.Record) string {
	line := fmt.Sprintf("%d of %s %s measured", r.ChangedFunctions-len(r.Unmeasured), plural(r.ChangedFunctions, "changed function"), byNumber(r.ChangedFunctions, "was", "were"))
	if tested := len(r.Unmeasured) - len(untested(r)); tested > 0 {
		line += fmt.Sprintf(" by benchmarks, and %d by tests", tested)
	}
	return line
}

// untested returns the edited functions that nothing has measured.
func untested(r *record.Record) []record.Unmeasured {
	return slices.DeleteFunc(slices.Clone(r.Unmeasured), func(u record.Unmeasured) bool { return len(u.Tests) > 0 })
}

func unmeasuredWords(r *record.Record, u record.Unmeasured) string {
	return table.Plain(path.Base(u.Function)) + " was edited, and " + noBenchmark(r) + " executes it"
}
