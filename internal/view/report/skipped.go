package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// folded reports whether a row is only counted. A skipped row over a limit of the policy is shown.
func folded(row results.Row) bool { return record.Skipped(row) && row.Verdict == results.Unchanged }

// unfolded returns a new list of the rows that tables show.
func unfolded(rows []results.Row) []results.Row { return slices.DeleteFunc(slices.Clone(rows), folded) }

// foldedLine counts the benchmarks of the folded rows. It is empty if there are none.
func foldedLine(rows []results.Row) string {
	counts, seen := map[results.Evidence]int{}, map[[2]string]bool{}
	for _, row := range rows {
		if id := [2]string{row.Package, row.Name}; folded(row) && !seen[id] && !rule.IsOfProgram(row.Unit) {
			seen[id] = true
			counts[row.Evidence]++
		}
	}
	if len(seen) == 0 {
		return ""
	}
	var parts []string
	if n := counts[results.Unreached]; n > 0 {
		parts = append(parts, plural(n, "benchmark")+byNumber(n, " executes", " execute")+" nothing that changed")
	}
	if n := counts[results.Identical]; n > 0 {
		parts = append(parts, plural(n, "benchmark")+byNumber(n, " is in an identical package", " are in identical packages"))
	}
	return fmt.Sprintf("Not measured: %s; --all measures %s.", strings.Join(parts, ", and "), byNumber(len(seen), "it", "them"))
}

// skipReason says why one row was not measured. It is empty if the row was.
func skipReason(row results.Row) string {
	switch row.Evidence {
	case results.Unreached:
		return "not measured: it executes nothing that changed"
	case results.Identical:
		return "not measured: nothing changed in its package's binary or inputs"
	}
	return ""
}
