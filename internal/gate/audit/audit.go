// Package audit asks whether a suite of benchmarks can catch anything.
//
// It finds flaws by running each benchmark at several b.N (ladder.go, flaws.go), traces
// what each executes (coverage.go), and slows functions to see whether the gate notices (plant.go).
// A first look runs on all cores. What it suspects is run again, alone, before it is reported.
package audit

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench/lockstep"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// Report is the JSON of an audit.
type Report struct {
	Schema     int        `json:"schema"`
	Benchmarks int        `json:"benchmarks"`
	Flaws      []Flaw     `json:"flaws"`
	Coverage   []Coverage `json:"coverage"`
	Repeats    []Repeat   `json:"repeats"`
	Plants     []Plant    `json:"plants,omitempty"`
	Warnings   []string   `json:"warnings"`
}

// Benchmark names one, without its -N suffix.
type Benchmark struct {
	Package string `json:"package"`
	Name    string `json:"name"`
}

func nameOf(c *plan.Case) Benchmark { return Benchmark{c.Package.Path, c.Name()} }

// A Tracer can also read a loop's machine code.
type Tracer interface {
	plan.Tracer
	CountsOnly(ctx context.Context, target *plan.Target, loop plan.Span) (bool, error)
}

// Auditor holds what the stage needs. It looks at the head alone.
type Auditor struct {
	plan.Request
	Tree    *plan.Tree
	Workers plan.Workers
	Tracer  Tracer
	Clock   plan.Clock
	Log     *plan.Log
	// Budget is the gate's, against which a benchmark is too slow.
	Budget time.Duration
	// Functions are those of the audited packages.
	Functions []*plan.Declaration
	// Gate compares the tree with a copy in which these files, from its root, have another text.
	Gate func(ctx context.Context, files map[string]string) (*record.Record, error)

	subjects []*subject
}

// subject is what is known of one benchmark.
type subject struct {
	*plan.Case
	// points are the runs of the first look, and top is the last step of its ladder.
	points []*plan.Result
	top    *plan.Result
	// stuck is the b.N of a run that gave no result.
	stuck    int
	problem  string
	timedOut bool

	// parents is the setup of those above it. dear says that it was not run again, for lack of time.
	parents time.Duration
	dear    bool

	kind, note string
	executes   []int // indices of Functions
}

// Audit examines the cases, and then plants so many slowdowns.
func (a *Auditor) Audit(ctx context.Context, cases []*plan.Case, plants int, seed uint64) (r *Report, err error) {
	for _, c := range cases {
		a.subjects = append(a.subjects, &subject{Case: c})
	}
	r = &Report{Schema: 1, Benchmarks: len(cases), Flaws: []Flaw{}, Coverage: []Coverage{}, Repeats: []Repeat{}}
	for _, step := range []func(context.Context, *Report) error{a.findFlaws, a.findCoverage, a.findRepeats} {
		if err := step(ctx, r); err != nil {
			return nil, err
		}
	}
	r.Plants, err = a.plant(ctx, plants, seed)
	r.Warnings = append([]string{}, a.Log.Warnings()...)
	return r, err
}

func (a *Auditor) where(keep func(*subject) bool) []*subject {
	return slices.DeleteFunc(slices.Clone(a.subjects), func(s *subject) bool { return !keep(s) })
}

func casesOf(subjects []*subject) (cases []*plan.Case) {
	for _, s := range subjects {
		cases = append(cases, s.Case)
	}
	return cases
}

func (a *Auditor) request(s *subject, run worker.Run) worker.Request {
	function := s.Function(plan.Head)
	return worker.Request{Function: function, Pattern: plan.Narrow(a.Bench, function), Runs: map[string]worker.Run{s.Name(): run}}
}

// job is a run of one benchmark that lasts about so long, and waits for the other side of a pair.
func (a *Auditor) job(s *subject, length time.Duration) plan.Job {
	run := plan.Pace{First: s.First[plan.Head], Last: s.top}.Run(length)
	run.Wait, run.Method = 1, worker.Sliced
	return plan.Job{Target: s.Package.Targets[plan.Head], Timeout: a.Timeout, Env: plan.TimingEnv(), Requests: []worker.Request{a.request(s, run)}}
}

// ratio runs two jobs in turns, and returns the second one's time over the first's, or 0 if one fails.
func (a *Auditor) ratio(ctx context.Context, jobs [2]plan.Job) (float64, error) {
	outcomes, err := a.Workers.Pair(ctx, jobs)
	var results [2]*plan.Result
	for side := 0; side < 2 && err == nil; side++ {
		for name := range jobs[side].Requests[0].Runs {
			results[side] = outcomes[side].Results[name]
		}
	}
	if results[plan.Base] == nil || results[plan.Head] == nil {
		return 0, err
	}
	var times [2]float64
	for side, needed := range new(lockstep.Reader).Needed(results) {
		r := results[side]
		if times[side] = r.Values[rule.Time]; math.Abs(times[side]*float64(r.Iterations)/r.Timed.Seconds()-1) < 0.01 {
			times[side] = needed.Seconds() / float64(r.Iterations) // it is the timer's, which has run on while the side was stopped
		}
	}
	if !(times[0] > 0 && times[1] > 0) {
		return 0, nil
	}
	return times[1] / times[0], nil
}

func (a *Auditor) placeOf(file string, line int) record.Place {
	return record.Place{File: a.Tree.Slashed(file), Line: line}
}
