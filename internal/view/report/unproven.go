package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

// mostUnproven is the benchmarks that get a finding of their own.
const mostUnproven = 3

// unproven says for each benchmark that keeps the gate from passing why it does, and what cures that. It also returns the rows of all other benchmarks.
func unproven(r *record.Record) (items []item, others []results.Row) {
	if r.Verdict == results.Failed || r.Verdict == results.Regressed {
		return nil, r.Benchmarks // sampling has stopped for those
	}
	named := map[string]bool{}
	benchmarks := groupBy(r.Unproven(), benchmarkOf)
	for i, rows := range benchmarks {
		row := rows[0]
		if named[benchmarkOf(row)] = true; i >= mostUnproven {
			continue
		}
		title := fmt.Sprintf("no pass: %s has not ruled out that its %s is %s worse", benchmarkOf(row), row.Unit, unsignedPercent(row.RuleOut))
		if row.Bound != nil && *row.Bound <= widest {
			title += "; it could be up to " + unsignedPercent(*row.Bound)
		}
		why, _, _ := strings.Cut(row.Note, "\n")
		items = append(items, item{title, strings.TrimSpace(why + "\n" + cure(row, r.Run.Machine.Procs))})
	}
	if more := len(benchmarks) - mostUnproven; more > 0 {
		items = append(items, item{title: fmt.Sprintf("no pass: %s like those; --rule-out off lets them all pass without evidence", plural(more, "more benchmark"))})
	}
	return items, slices.DeleteFunc(slices.Clone(r.Benchmarks), func(row results.Row) bool { return named[benchmarkOf(row)] })
}

// cure returns the line that lets the row pass as it is.
func cure(row results.Row, procs int) string {
	name := row.Name
	if procs != 1 {
		name, _ = benchtext.SplitProcs(name)
	}
	if row.Bound == nil || *row.Bound > widest {
		return fmt.Sprintf("or leave it out in %s: ignore: [%s]", policy.FileName, strconv.Quote(name))
	}
	percent := 5 * math.Ceil(*row.Bound*100/5+1e-9)
	if row.Excuse == results.Accepted {
		return fmt.Sprintf("or accept more: %s: %s +%.0f%% %s", policy.Trailer, name, percent, policy.Placeholder)
	}
	return fmt.Sprintf("or ask less: --rule-out %.0f%%, or in %s: thresholds: [{name: %s, threshold: %.0f%%}]", percent, policy.FileName, strconv.Quote(name), math.Ceil(percent/2))
}
