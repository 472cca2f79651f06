package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Reach is how near the change comes to a benchmark.
type Reach int

// The zero value is Timed, since a benchmark is measured when in doubt.
const (
	Timed     Reach = iota // its timed part executes changed code
	Setup                  // changed code runs only before that, and may have changed its data
	Unreached              // it executes nothing that changed
	Identical              // nothing changed in its package's binary or inputs
)

// Case is a benchmark or a sub-benchmark, on both sides.
type Case struct {
	Package *Package
	// Names are without the -N suffix. They differ if the policy declares a rename.
	// They are empty for a failure of the whole package.
	Names [2]string
	Reach Reach
	// First is one iteration on each side, or nil where it gave none.
	First [2]*Result
	// RuledOut says that the files or the compiled code settled Reach. It is then a whole top-level benchmark, which never ran.
	RuledOut bool
	// Late, if not 0, is the iterations that it took to come to the change.
	Late int
	// Opens says that it may have opened a changed file.
	Opens bool
	// Test is set for a test or an example that stands in for a benchmark.
	Test *Test
	// Elsewhere says that another shard measures it.
	Elsewhere bool

	// At most one of these says why it cannot be measured.
	Failure string
	Slow    time.Duration // both sides were stopped after so long
	NotRun  bool          // there was no time to run it once
	Broken  bool          // it fails without the change too, which a warning says
	Unequal string        // the change edits it, and no version of it runs on both sides

	// Hung says that the Failure is a timeout in the head.
	Hung bool

	Skipped    bool // by the head alone
	SkipReason string
}

// Test is what a test is compared by.
type Test struct {
	// Executes holds the edited functions that it runs.
	Executes []*Declaration
	// Calls is how often one run enters those of both sides. If it is 0, the whole test is timed.
	Calls float64
}

// ByFunction groups cases by their top-level function on one side, and keeps their order.
func ByFunction(cases []*Case, side int) (groups [][]*Case) {
	type key struct {
		pkg  *Package
		name string
	}
	index := map[key]int{}
	for _, c := range cases {
		k := key{c.Package, c.Function(side)}
		if _, known := index[k]; !known {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], c)
	}
	return groups
}

// Name is its name in the head.
func (c *Case) Name() string { return c.Names[Head] }

// Function returns its top-level benchmark on one side.
func (c *Case) Function(side int) string { return FunctionOf(c.Names[side]) }

// Comparable reports whether it ran on both sides.
func (c *Case) Comparable() bool {
	return c.First[Base] != nil && c.First[Head] != nil && c.Failure == ""
}

// Reports reports whether the benchmark itself prints that unit, on either side.
func (c *Case) Reports(unit string) bool {
	return slices.ContainsFunc(c.First[:], func(r *Result) bool { return r != nil && slices.Contains(r.Units, unit) })
}

// StartsCommand reports whether it runs one of the repository's programs, as a command or as a server.
func (c *Case) StartsCommand() bool {
	return len(c.Package.Commands) > 0 && c.Reports(rule.ProcessPeak)
}

// HasLatency reports whether it has a percentile, whose tail any pause would distort.
func (c *Case) HasLatency() bool {
	return slices.ContainsFunc(c.First[:], func(r *Result) bool {
		return r != nil && slices.ContainsFunc(r.Units, func(unit string) bool { return rule.Percentile(unit) > 0 })
	})
}

// Reached reports whether it is worth any sampling.
func (c *Case) Reached() bool { return !c.Elsewhere && (c.Reach == Timed || c.Reach == Setup) }

// Within reports whether it is the named benchmark or below it, on one side.
func (c *Case) Within(side int, name string) bool {
	return strings.HasPrefix(c.Names[side]+"/", name+"/")
}

// Added reports whether it ran in the head alone.
func (c *Case) Added() bool {
	return c.Reached() && c.First[Base] == nil && c.First[Head] != nil && c.Failure == "" && c.Slow == 0
}

// Blame words a failure on one side, with the command that shows it.
func (c *Case) Blame(side int, message string) string {
	text := fmt.Sprintf("in %s: %s\nto see it: go test -run '^$' -bench %s %s",
		c.Package.Targets[side].Tree.Name, message, ShellQuote(ExactPattern(c.Names[side])), c.Package.Path)
	if side == Base {
		text += "\nit cannot be compared: choose a --base where it works, or leave it out with --bench"
	}
	return text
}

// FunctionOf returns the top-level part of a benchmark's name.
func FunctionOf(name string) string {
	function, _, _ := strings.Cut(name, "/")
	return function
}

// ShellQuote makes text one word of a command.
func ShellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// Evidence is what one meter found about one case.
type Evidence struct {
	Readings []Reading
	Failure  string
	Spent    time.Duration
	// Wants is how much more time it would take to finish, if the budget ended first.
	Wants time.Duration
	// Paces size further runs, such as those of a profile.
	Paces [2]Pace
	// Method is how the sides of a profile may share the machine.
	Method worker.Method
	// NeedsSiblings says that those runs should come after the earlier benchmarks of its function.
	NeedsSiblings bool
	// Profiles, if the instrument has any, say where Iterations operations spend on each side.
	Profiles   [2]*profile.Profile
	Iterations int
}

// Reading is the evidence in one unit.
type Reading struct {
	verdict.Evidence
	// Groups are the samples behind it, by link layout.
	Groups []stats.Group
	// Exact says that the estimate's two figures need no statistics.
	Exact bool
	Heap  *record.Sides[[2]float64]
}
