// Package coverage finds the functions of a repository, those that a change has
// edited, and which of them the timed part of a benchmark executes.
//
// It traces the very binaries that are measured. Go's own coverage counters would
// need another build, in which other functions are inlined.
package coverage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// Tracer is the real plan.Tracer.
type Tracer struct {
	Snapshot *plan.Snapshot
	Builder  plan.Builder
	Workers  plan.Workers
	Log      *plan.Log
	Bench    string

	binaries sync.Map
}

// tracing is one call of Trace.
type tracing struct {
	*Tracer
	plan.Query
	watches map[*plan.Package]*plan.Watch

	mu     sync.Mutex
	traced map[*plan.Case]*plan.Traced
	found  map[string]bool
	again  []group
}

// group is the cases of one top-level function.
type group []*plan.Case

func (g group) cost() (cost time.Duration) {
	for _, c := range g {
		if first := c.First[plan.Head]; first != nil {
			cost += first.Wall + first.Lead
		}
	}
	return cost
}

// Trace implements plan.Tracer. It uses all cores, and runs again alone what had trouble beside others.
func (t *Tracer) Trace(ctx context.Context, q plan.Query) (map[*plan.Case]*plan.Traced, error) {
	r := &tracing{Tracer: t, Query: q, watches: map[*plan.Package]*plan.Watch{}, traced: map[*plan.Case]*plan.Traced{}, found: map[string]bool{}}
	var groups []group
	for _, cases := range plan.ByFunction(q.Cases, q.Side) {
		if p := cases[0].Package; r.watches[p] == nil {
			functions, err := t.functionsOf(ctx, p.Targets[q.Side])
			if err != nil {
				return nil, err
			}
			r.watches[p] = newWatch(functions, q.Spans)
		}
		groups = append(groups, cases)
	}
	if q.UntilFound {
		slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(a.cost(), b.cost()) })
	}
	const together = 8
	var batches [][]group
	for i, g := range groups {
		if last := len(batches) - 1; i == 0 || q.UntilFound || g[0].Package != groups[i-1][0].Package || len(batches[last]) >= min(together, len(groups)/2) {
			batches = append(batches, nil)
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], g)
	}
	err := plan.InParallel(ctx, batches, func(ctx context.Context, batch []group) (err error) {
		for len(batch) > 0 && err == nil {
			batch, err = r.run(ctx, batch)
		}
		return err
	})
	for _, g := range r.again {
		if err == nil {
			_, err = r.run(ctx, []group{g})
		}
	}
	return r.traced, err
}

// run traces some functions in one process, and returns those that a crash has kept from running.
func (r *tracing) run(ctx context.Context, batch []group) ([]group, error) {
	p := batch[0][0].Package
	job := plan.Job{Target: p.Targets[r.Side], Timeout: r.Timeout, Watch: r.watches[p], Env: append(plan.TimingEnv(), r.Env...)}
	r.mu.Lock()
	wanted := slices.ContainsFunc(job.Watch.Functions, func(span string) bool { return !r.found[span] })
	r.mu.Unlock()
	if r.UntilFound && !wanted {
		return nil, nil
	}
	for _, g := range batch {
		job.Requests = append(job.Requests, r.request(g))
	}
	r.Log.Tick("tracing %s", job.Requests[0].Function)
	outcome, err := r.Workers.Run(ctx, job)
	if err != nil {
		return nil, err
	}
	if outcome.Trace == nil {
		return nil, plan.ErrNoProbes
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, g := range batch {
		crashed := outcome.Crash != nil && (outcome.Crash.Name == "" || plan.FunctionOf(outcome.Crash.Name) == g[0].Function(r.Side))
		if r.learn(g, outcome, crashed); crashed {
			return batch[i+1:], nil
		}
	}
	return nil, nil
}

func (r *tracing) request(g group) worker.Request {
	name := g[0].Function(r.Side)
	req := worker.Request{Function: name, Pattern: plan.ExactPattern(name), Runs: map[string]worker.Run{}}
	if !g[0].Package.Tests {
		req.Pattern = plan.Narrow(r.Bench, name)
	}
	for _, c := range g {
		run := worker.Run{Iterations: 1}
		if first := c.First[r.Side]; r.Length > 0 && c.Late > 0 {
			run.Iterations = c.Late
		} else if r.Length > 0 && first != nil {
			run = plan.Pace{First: first}.Run(r.Length)
		}
		req.Runs[c.Names[r.Side]] = run
	}
	// Siblings are dear, and one of them may be what fails.
	req.Siblings = r.traced[g[0]] != nil
	return req
}

func (r *tracing) learn(g group, outcome *plan.Outcome, crashed bool) {
	troubled, first := false, r.traced[g[0]] == nil
	for _, c := range g {
		name := c.Names[r.Side]
		t := &plan.Traced{Result: outcome.Results[name], Problem: outcome.Problem(name)}
		if crashed && t.Result == nil {
			t.Problem, t.TimedOut = outcome.Crash.Message, outcome.Crash.TimedOut
		}
		for span := range maps.Keys(outcome.Executed[name]) {
			index, _ := strconv.Atoi(span)
			t.Executed, r.found[span] = append(t.Executed, index), r.found[span] || t.Result != nil
		}
		if slices.Sort(t.Executed); first || t.Result != nil {
			r.traced[c] = t
		}
		troubled = troubled || t.Result == nil && !t.TimedOut
	}
	if troubled && first {
		r.again = append(r.again, g)
	}
}
