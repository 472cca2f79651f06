package audit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// Coverage counts a package's functions, and those that the timed part of some benchmark executes.
type Coverage struct {
	Package   string `json:"package"`
	Functions int    `json:"functions"`
	Executed  int    `json:"executed"`
}

// Repeat is a benchmark that executes the same lines as an earlier one, allocates as much, and takes as long.
type Repeat struct {
	Benchmark
	Of Benchmark `json:"of"`
}

const traceLength = 5 * time.Millisecond

func (a *Auditor) findCoverage(ctx context.Context, r *Report) error {
	// A run that has hung may do so again. A dear sub-benchmark mostly executes what its siblings do.
	subjects := a.where(func(s *subject) bool {
		return s.First[plan.Head] != nil && s.kind != Fails && !s.timedOut && (!s.dear || s.Name() == s.Function(plan.Head))
	})
	a.Log.Step("tracing what %d benchmarks execute", len(subjects))
	traced, err := a.Tracer.Trace(ctx, plan.Query{Cases: casesOf(subjects), Side: plan.Head, Spans: plan.SpansOf(a.Functions), Length: traceLength, Timeout: a.Timeout})
	if errors.Is(err, plan.ErrNoProbes) {
		a.Log.Warn("coverage is not known, and nothing can be planted: %v", err)
		a.Functions = nil
		return nil
	} else if err != nil {
		return err
	}
	executed := make([]bool, len(a.Functions))
	for _, s := range subjects {
		s.executes = traced[s.Case].Executed
		for _, i := range s.executes {
			executed[i] = true
		}
	}
	for i, d := range a.Functions {
		if i == 0 || d.Package != a.Functions[i-1].Package {
			r.Coverage = append(r.Coverage, Coverage{Package: d.Package.Path})
		}
		last := &r.Coverage[len(r.Coverage)-1]
		if last.Functions++; executed[i] {
			last.Executed++
		}
	}
	return nil
}

// findRepeats compares functions, then lines, and then times. Sub-benchmarks of one function are meant to be alike.
func (a *Auditor) findRepeats(ctx context.Context, r *Report) error {
	alike := func(s, other *subject) bool {
		near := func(unit string, share float64) bool {
			x, y := s.top.Values[unit], other.top.Values[unit]
			return math.Abs(x-y) <= share*max(x, y)
		}
		return (s.Package != other.Package || s.Function(plan.Head) != other.Function(plan.Head)) &&
			slices.Equal(s.executes, other.executes) && near("allocs/op", 0) && near("B/op", 0.01) && near(rule.Time, 0.6)
	}
	subjects := a.where(func(s *subject) bool { return s.sound() && len(s.executes) > 0 && s.price() < a.Budget/60 })
	subjects = slices.DeleteFunc(slices.Clone(subjects), func(s *subject) bool {
		return !slices.ContainsFunc(subjects, func(other *subject) bool { return alike(s, other) })
	})
	lines, err := a.linesOf(ctx, subjects)
	if err != nil {
		return err
	}
	budget := &plan.Budget{Clock: a.Clock, Total: a.Budget / 4}
	var originals []*subject
	for _, s := range subjects {
		original := slices.IndexFunc(originals, func(other *subject) (same bool) {
			if err == nil && budget.Left() > 0 && lines[s] == lines[other] && alike(s, other) {
				budget.Spend(func() { same, err = a.sameTime(ctx, other, s) })
			}
			return same
		})
		if original < 0 {
			originals = append(originals, s)
		} else {
			r.Repeats = append(r.Repeats, Repeat{nameOf(s.Case), nameOf(originals[original].Case)})
		}
	}
	if budget.Left() <= 0 {
		a.Log.Warn("the search for benchmarks that repeat another's work was not finished; a larger --budget searches for longer")
	}
	return err
}

// linesOf returns a text for the lines that each executes.
func (a *Auditor) linesOf(ctx context.Context, subjects []*subject) (map[*subject]string, error) {
	var spans []plan.Span
	seen := map[int]bool{}
	for _, s := range subjects {
		for _, i := range s.executes {
			for d, line := a.Functions[i], a.Functions[i].First; line < d.Last && !seen[i]; line++ {
				spans = append(spans, plan.Span{File: d.File, First: line + 1, Last: line + 1})
			}
			seen[i] = true
		}
	}
	traced, err := a.Tracer.Trace(ctx, plan.Query{Cases: casesOf(subjects), Side: plan.Head, Spans: spans, Length: traceLength, Timeout: a.Timeout})
	lines := map[*subject]string{}
	for _, s := range subjects {
		if err == nil {
			lines[s] = fmt.Sprint(traced[s.Case].Executed)
		}
	}
	return lines, err
}

// sameTime wants two of three pairs within a twentieth.
func (a *Auditor) sameTime(ctx context.Context, first, second *subject) (bool, error) {
	const length = 30 * time.Millisecond
	votes := map[bool]int{}
	for votes[true] < 2 && votes[false] < 2 {
		ratio, err := a.ratio(ctx, [2]plan.Job{a.job(first, length), a.job(second, length)})
		if err != nil || math.Abs(ratio-1) > 0.25 {
			return false, err
		}
		votes[math.Abs(ratio-1) < 0.05]++
	}
	return votes[true] == 2, nil
}
