package timing

import (
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// processOverhead is a first guess at what it costs to start and end a pair of processes.
const processOverhead = 15 * time.Millisecond

// function is the cases of one top-level benchmark, and what it has shown of how it must be run.
type function struct {
	cases    []*plan.Case  // in the order of running
	overhead time.Duration // of its last round, beside the pairs and the siblings
	// before is how long all earlier cases take on one side.
	before map[*plan.Case]time.Duration

	needsSiblings bool // a benchmark fails without the earlier ones
	unordered     bool // the order of its benchmarks differs between processes, as with a map
	exclusive     bool // the sides cannot be alive at once
	broken        [2][]string
}

func groupByFunction(cases []*plan.Case) map[*plan.Case]*function {
	type key struct {
		pkg   *plan.Package
		names [2]string
	}
	byKey, byCase := map[key]*function{}, map[*plan.Case]*function{}
	elapsed := map[*function]time.Duration{}
	for _, c := range cases {
		k := key{c.Package, [2]string{c.Function(plan.Base), c.Function(plan.Head)}}
		if byKey[k] == nil {
			byKey[k] = &function{overhead: processOverhead, before: map[*plan.Case]time.Duration{}}
		}
		f := byKey[k]
		byCase[c], f.cases = f, append(f.cases, c)
		if f.before[c] = elapsed[f]; c.First[plan.Head] != nil {
			elapsed[f] += c.First[plan.Head].Wall
		}
		for side, first := range c.First {
			if c.Broken || first == nil && (c.Failure != "" || c.Slow > 0) {
				f.broken[side] = append(f.broken[side], c.Names[side])
			}
		}
	}
	return byCase
}

// wantsSiblings reports whether the earlier benchmarks run too, as under go test.
// They are left out only where they are dear, and where a run with them is there to compare with.
func (f *function) wantsSiblings(batch []wish) bool {
	var own time.Duration
	for _, w := range batch {
		if w.mustFollowSiblings() {
			return true
		}
		own += w.price
	}
	return f.siblingCost(batch) <= max(own/10, processOverhead/2)
}

func (s *series) mustFollowSiblings() bool {
	// Where only the setup is reached, the changed code may be in a sibling. Leaving that out would clear any suspect.
	return s.function.needsSiblings || s.lead > 0 || s.reference[plan.Head] == nil || s.Reach == plan.Setup && s.need.Size > 0
}

// toll returns what its next pair must pay for the earlier benchmarks, if it runs without other pairs.
func (s *series) toll() time.Duration {
	if !s.mustFollowSiblings() {
		return 0
	}
	return 2 * s.function.before[s.Case]
}

// siblingCost returns how long the earlier benchmarks take on one side.
func (f *function) siblingCost(batch []wish) (cost time.Duration) {
	selected := map[*plan.Case]bool{}
	for _, w := range batch {
		selected[w.Case] = true
	}
	var pending time.Duration
	for _, c := range f.cases {
		if selected[c] {
			cost, pending = cost+pending, 0
		} else if c.First[plan.Head] != nil {
			pending += c.First[plan.Head].Wall
		}
	}
	return cost
}

// job returns the work of one side.
func (f *function) job(side int, runs map[*plan.Case]worker.Run, siblings bool) plan.Job {
	c := f.cases[0]
	req := worker.Request{Function: c.Function(side), Runs: map[string]worker.Run{}, Siblings: siblings}
	for i, c := range f.cases {
		if run, ok := runs[c]; ok {
			run.Wait = i + 1
			req.Runs[c.Names[side]] = run
		}
	}
	for _, name := range f.broken[side] {
		if !slices.ContainsFunc(f.cases, func(c *plan.Case) bool { _, ok := runs[c]; return ok && c.Within(side, name) }) {
			req.Skip = append(req.Skip, name)
		}
	}
	return plan.Job{Target: c.Package.Targets[side], Env: plan.TimingEnv(), Requests: []worker.Request{req}}
}
