// Package explain says why each regression or improvement happened.
//
// It profiles both sides for the same iterations (profiles.go), and asks the compiler
// what it decided on each (compiler.go). A decision that the head has lost, a longer wait
// or a bumped dependency is a reason only if the profiles show it at work (reasons.go).
// An improvement is the regression that undoing the change would be (direction.go).
package explain

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/explain/edits"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// The profiles of one benchmark take this long, on both sides together.
const (
	minProfileTime = time.Second
	maxProfileTime = 4 * time.Second
	// mostlyOutside makes up for the time in which a program starts, or a server waits, which gives no samples.
	mostlyOutside = 3
)

// Explainer holds what the stage needs.
type Explainer struct {
	plan.Request
	Snapshot *plan.Snapshot
	Compiler Compiler
	Workers  plan.Workers
	Clock    plan.Clock
	Log      *plan.Log
	Folder   string // for the profiles

	directions []direction             // that some row needs
	diffs      [2]*edits.Diff          // by direction
	profiled   map[*plan.Target]string // the variable for its programs that profile themselves
	builds     map[*plan.Package][2]*build
	ownFiles   [2]map[string]string
}

// Finding is a benchmark that has regressed or improved.
type Finding struct {
	*plan.Case
	Timing *plan.Evidence
	Counts *plan.Evidence // nil unless its count has grown, and has profiles
	Rows   []*Row
}

// code returns the package that does its work: a program that it starts and that has changed, or else its own.
func (f Finding) code() *plan.Package {
	if i := slices.IndexFunc(f.Package.Commands, (*plan.Package).Exposed); i >= 0 && f.StartsCommand() && f.Package.Commands[i].Targets[plan.Base] != nil {
		return f.Package.Commands[i]
	}
	return f.Package
}

// largest returns the largest ratio of its improvements, or of its regressions.
func (f Finding) largest(improved bool) (ratio float64) {
	for _, r := range f.Rows {
		if r.Improved == improved {
			ratio = math.Max(ratio, r.Ratio)
		}
	}
	return ratio
}

// Row is a unit in which it has. Explain fills in the rest, unless there is no time or no profile for it.
type Row struct {
	Unit     string
	Improved bool
	// Ratio is by how many times it has moved.
	Ratio float64
	// Growth is by how much its worse side is the larger, in its unit.
	Growth float64

	Note string
	record.Explanation
}

// Explain takes the largest regression first, and improvements last. A profile that cannot be taken leaves the verdict as it is.
func (x *Explainer) Explain(ctx context.Context, findings []Finding, allowed time.Duration) (err error) {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool {
		return !slices.ContainsFunc(f.Rows, func(r *Row) bool { return sampleTypeOf(r.Unit) != "" })
	})
	if len(findings) == 0 {
		return nil
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.largest(false), a.largest(false)), cmp.Compare(b.largest(true), a.largest(true)))
	})
	x.builds, x.ownFiles = map[*plan.Package][2]*build{}, [2]map[string]string{{}, {}}
	x.profiled = map[*plan.Target]string{}
	roots := [2]string{x.Snapshot.Trees[plan.Base].Root, x.Snapshot.Trees[plan.Head].Root}
	x.directions = []direction{forward}
	if slices.ContainsFunc(findings, func(f Finding) bool { return slices.ContainsFunc(f.Rows, func(r *Row) bool { return r.Improved }) }) {
		x.directions = append(x.directions, backward)
	}
	for _, d := range x.directions {
		if x.diffs[d], err = edits.Read(ctx, turned(d, roots), x.Snapshot.Changes); err != nil {
			return err
		}
	}
	budget := &plan.Budget{Clock: x.Clock, Total: max(allowed, minProfileTime)}
	each := min(max(allowed/time.Duration(len(findings)), minProfileTime), maxProfileTime)
	for _, f := range findings {
		if budget.Left() <= 0 && f.Counts == nil {
			continue
		}
		p := &profiler{Explainer: x, Finding: f, built: x.buildOf(ctx, f.code()), length: each, late: budget.Left() <= 0}
		if f.StartsCommand() || f.HasLatency() {
			p.length *= mostlyOutside
		}
		x.Log.Step("profiling %s", f.Name())
		for _, row := range f.Rows {
			if budget.Spend(func() { err = p.explain(ctx, row) }); ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				row.Note = "it could not be profiled: " + err.Error()
			}
		}
	}
	return nil
}
