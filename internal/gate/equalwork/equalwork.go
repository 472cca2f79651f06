// Package equalwork makes both sides run the same benchmark where a change edits the benchmark as well as the code.
//
// It comes after reach, which has listed each side as it is written. So a benchmark that was
// removed, skipped or broken is still seen. For those whose test code or data differ (sources.go),
// it tries copies in which one side has lent its test files to the other, until one runs.
package equalwork

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

// Matcher holds what the stage needs.
type Matcher struct {
	Snapshot *plan.Snapshot
	Catalog  *plan.Catalog
	Log      *plan.Log
	// AsWritten only warns.
	AsWritten bool
	// Find returns the cases of some benchmark functions, by package, when both sides have the lender's version of these files.
	Find func(ctx context.Context, lender int, files []string, functions map[string][]string) ([]*plan.Case, error)
}

// edited is a case whose sides may not do the same work.
type edited struct {
	index int // among all cases
	*plan.Case
	file     string // the first that differs
	dataOnly bool
	problems []string
}

// Match returns the cases, with each edited one replaced, or marked as unequal.
func (m *Matcher) Match(ctx context.Context, cases []*plan.Case) ([]*plan.Case, error) {
	var tests, data []string
	editsCode := m.Snapshot.BuildsDiffer()
	for _, name := range m.Snapshot.Changes {
		switch {
		case checkout.IsTestData(name):
			tests, data = append(tests, name), append(data, name)
		case strings.HasSuffix(name, "_test.go") || m.Catalog.Helpers[path.Dir(name)] != "":
			tests = append(tests, name)
		default:
			editsCode = true
		}
	}
	open := m.findEdited(cases, tests, data)
	if !editsCode || m.AsWritten {
		for _, e := range open {
			m.warnAsWritten(e)
		}
		return cases, nil
	}
	cases = slices.Clone(cases)
	// Data alone always builds, whatever has become of the package's other tests.
	for _, dataOnly := range []bool{true, false} {
		for _, lender := range []int{plan.Head, plan.Base} {
			wanted := slices.DeleteFunc(slices.Clone(open), func(e *edited) bool { return e.dataOnly != dataOnly || e.First[lender] == nil })
			settled, err := m.try(ctx, cases, wanted, lender, map[bool][]string{true: data, false: tests}[dataOnly])
			if err != nil {
				return nil, err
			}
			open = slices.DeleteFunc(open, func(e *edited) bool { return settled[e] })
		}
	}
	for _, e := range open {
		if e.Comparable() { // a new one stays added
			e.First, e.Unequal = [2]*plan.Result{}, fmt.Sprintf("this change edits %s as well as the code, and neither version of the benchmark runs on both sides; "+
				"edit it in a change of its own, or pass --as-written if both do the same work\n%s", e.file, strings.Join(e.problems, "\n"))
		}
	}
	return cases, nil
}

func (m *Matcher) findEdited(cases []*plan.Case, tests, data []string) (list []*edited) {
	sources := map[*plan.Package]*comparison{}
	for i, c := range cases {
		if len(tests) == 0 || !c.Reached() || !c.Comparable() && !c.Added() {
			continue
		}
		if sources[c.Package] == nil {
			sources[c.Package] = m.compare(c.Package, tests)
		}
		switch file, embeds := sources[c.Package].differ(c.Function(plan.Base), c.Function(plan.Head)); {
		case file != "":
			list = append(list, &edited{index: i, Case: c, file: file})
		case len(data) > 0 && (c.Opens || embeds):
			list = append(list, &edited{index: i, Case: c, file: data[0], dataOnly: true})
		}
	}
	return list
}

func (m *Matcher) warnAsWritten(e *edited) {
	if e.Comparable() && !e.dataOnly {
		m.Log.Warn("this change edits the benchmarks' own source, %s, so the two sides may not do the same work; check that they do", e.file)
	}
}

// try replaces the cases that run on both sides with the lender's files.
func (m *Matcher) try(ctx context.Context, cases []*plan.Case, wanted []*edited, lender int, files []string) (map[*edited]bool, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	functions, from := map[string][]string{}, m.Snapshot.Trees[lender].Name
	for _, e := range wanted {
		functions[e.Package.Path] = append(functions[e.Package.Path], e.Function(lender))
	}
	m.Log.Step("trying the edited benchmarks of %s on both sides", from)
	found, err := m.Find(ctx, lender, files, functions)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	byName := map[[2]string]*plan.Case{}
	for _, c := range found {
		byName[[2]string{c.Package.Path, c.Name()}] = c
	}
	settled := map[*edited]bool{}
	for _, e := range wanted {
		// A function that was ruled out or has failed stands for its sub-benchmarks, and a package for all.
		same := cmp.Or(byName[[2]string{e.Package.Path, e.Names[lender]}], byName[[2]string{e.Package.Path, e.Function(lender)}], byName[[2]string{e.Package.Path, ""}])
		switch {
		case same != nil && same.Reach == plan.Identical:
			m.warnAsWritten(e) // for this package, the change is to its tests alone
		case same != nil && !same.Broken && (same.Reach == plan.Unreached || same.Comparable() && same.Name() == e.Names[lender]):
			if e.Comparable() {
				m.Log.Warn("this change edits %s as well as the code, so both sides use the version in %s; --as-written lets each run its own", e.file, from)
			}
			if same.Reached() {
				cases[e.index] = same
			} else if e.Comparable() {
				e.Reach = plan.Unreached
			}
		default:
			e.problems = append(e.problems, fmt.Sprintf("as it is in %s: %s", from, problemOf(same, err)))
			continue
		}
		settled[e] = true
	}
	return settled, nil
}

func problemOf(c *plan.Case, err error) string {
	switch {
	case err != nil:
		return plan.FirstLines(err.Error(), 2)
	case c != nil && c.Name() == "":
		// The first line is a cure for another fault, and the compiler's first names the package.
		lines := slices.DeleteFunc(strings.Split(c.Failure, "\n")[1:], func(line string) bool { return strings.HasPrefix(line, "#") })
		return "it does not build on the other side: " + strings.Join(lines[:min(len(lines), 1)], "")
	case c != nil && c.Failure != "":
		first, _, _ := strings.Cut(c.Failure, "\n")
		return "it fails " + first
	}
	return "it gives no result on the other side"
}
