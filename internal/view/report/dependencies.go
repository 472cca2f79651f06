package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// dependencies lists the modules whose version has changed. Those that are in use and unmeasured come first.
func dependencies(r *record.Record, most int) []item {
	if len(r.Dependencies) == 0 {
		return nil
	}
	rank := func(d record.Module) int {
		if len(d.UsedBy) == 0 {
			return 3
		}
		return len(d.MeasuredBy)
	}
	all := slices.SortedStableFunc(slices.Values(r.Dependencies), func(a, b record.Module) int { return cmp.Compare(rank(a), rank(b)) })
	var lines []string
	for _, d := range all[:min(len(all), most)] {
		lines = append(lines, fmt.Sprintf("%s %s -> %s: %s", d.Module, cmp.Or(d.From, "none"), cmp.Or(d.To, "none"), useOf(d)))
	}
	if more := len(all) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, which the JSON and the HTML list", more))
	}
	return []item{{plural(len(all), "module") + " changed version:", strings.Join(lines, "\n")}}
}

func useOf(d record.Module) string {
	if len(d.UsedBy) == 0 {
		return "no package here uses it"
	}
	users := "used by " + d.UsedBy[0]
	if more := len(d.UsedBy) - 1; more > 0 {
		users += fmt.Sprintf(" and %d more", more)
	}
	switch {
	case slices.Contains(d.MeasuredBy, record.ByBenchmarks):
		return users + "; benchmarks execute it"
	case d.Measured:
		return users + "; only its start-up was measured"
	}
	return users + "; nothing measured executes it"
}
