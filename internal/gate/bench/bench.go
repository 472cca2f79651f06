// Package bench holds a handle on each benchmark. The handle learns once how the benchmark must be
// run and how many iterations fill a given time, and has the only policy for a run that goes wrong.
//
// Below it, process runs the test binaries, ptrace and counter watch them, and lockstep reads their turns.
package bench

import (
	"slices"
	"sync"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// Suite is what all handles of a run share.
type Suite struct {
	Workers plan.Workers
	Clock   plan.Clock
	Log     *plan.Log
	GoTest  plan.GoTest // nil for tests that stand in
	Pattern string      // siblings run only if this selects them, as under go test
	Timeout time.Duration

	mu      sync.Mutex
	retried time.Duration
}

// Way is how much of what go test gives a benchmark it gets in a run. Each part costs time or precision.
type Way struct {
	OwnProcess bool // no other benchmark is measured in its process
	Once       bool // its top-level function is called once in a process
	Siblings   bool // the sub-benchmarks before it run too, for one iteration
	AllCores   bool
	Alone      bool // the other side is not alive meanwhile
}

func (w Way) and(other Way) Way {
	return Way{w.OwnProcess || other.OwnProcess, w.Once || other.Once, w.Siblings || other.Siblings, w.AllCores || other.AllCores, w.Alone || other.Alone}
}

// Benchmark is the handle on one case.
type Benchmark struct {
	*plan.Case
	// Needs is what it was seen not to run without.
	Needs Way

	function    *function
	place       int // among its function's cases
	short, long sizing
}

// function is the cases of one top-level benchmark.
type function struct {
	cases  []*plan.Case // in the order of running
	broken [2][]string  // names that must not run as siblings
}

// Handles returns one for each case that is to be measured: on both sides, or in the head if it is new.
func Handles(cases []*plan.Case) (handles []*Benchmark) {
	type key struct {
		pkg   *plan.Package
		names [2]string
	}
	functions := map[key]*function{}
	for _, c := range cases {
		k := key{c.Package, [2]string{c.Function(plan.Base), c.Function(plan.Head)}}
		if functions[k] == nil {
			functions[k] = &function{}
		}
		f := functions[k]
		for side, first := range c.First {
			if c.Broken || first == nil && (c.Failure != "" || c.Slow > 0) {
				f.broken[side] = append(f.broken[side], c.Names[side])
			}
		}
		if c.Added() || c.Reached() && c.Comparable() {
			handles = append(handles, &Benchmark{Case: c, function: f, place: len(f.cases), short: firstSizing(c)})
		}
		f.cases = append(f.cases, c)
	}
	return handles
}

// Sides returns those that it runs on, the head first.
func (b *Benchmark) Sides() []int {
	if b.First[plan.Base] == nil {
		return []int{plan.Head}
	}
	return []int{plan.Head, plan.Base}
}

// IsSiblingOf reports whether both are of one top-level function.
func (b *Benchmark) IsSiblingOf(other *Benchmark) bool { return b.function == other.function }

// SiblingCost returns how long the cases take on one side that run before the last of the batch and are not in it.
// Those that are quicker than least are left out.
func SiblingCost(batch []*Benchmark, least time.Duration) (cost time.Duration) {
	selected, last := map[*plan.Case]bool{}, 0
	for _, b := range batch {
		selected[b.Case], last = true, max(last, b.place)
	}
	for _, c := range batch[0].function.cases[:last] {
		if first := c.First[plan.Head]; first != nil && !selected[c] && first.Wall >= least {
			cost += first.Wall
		}
	}
	return cost
}

// Request asks one side to run some benchmarks of one function.
func (s *Suite) Request(side int, runs map[*Benchmark]worker.Run, way Way) worker.Request {
	req := worker.Request{Runs: map[string]worker.Run{}, Siblings: way.Siblings, Once: way.Once}
	for b, run := range runs {
		req.Function, req.Skip, req.Runs[b.Names[side]] = b.Function(side), b.function.broken[side], run
	}
	req.Pattern = plan.Narrow(s.Pattern, req.Function)
	req.Skip = slices.DeleteFunc(slices.Clone(req.Skip), func(name string) bool {
		for b := range runs {
			if b.Within(side, name) {
				return true
			}
		}
		return false
	})
	return req
}

// Meeting is the number by which both sides know the benchmark, whatever each calls it.
func (b *Benchmark) Meeting() int { return b.place + 1 }

// Retried returns the time so far that went into runs with trouble. A hang must not cost the other benchmarks their budget.
func (s *Suite) Retried() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.retried
}
