package timing

import (
	"cmp"
	"context"
	"math"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/sample"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// fake is one benchmark, BenchmarkA/b, after a dear sibling.
type fake struct {
	plan.Workers
	op                        time.Duration
	hidden, waits, stopsTimer bool
	ownClock                  bool
	alone                     float64 // the factor on its time without its sibling

	last worker.Request
}

func (*fake) Now() time.Duration { return 0 }

func (f *fake) result(run worker.Run, siblings bool) *plan.Result {
	op := cmp.Or(f.op, time.Microsecond)
	if !siblings {
		op = plan.Seconds(op.Seconds() * cmp.Or(f.alone, 1))
	}
	n := cmp.Or(run.Iterations, int(run.Length/op)+1)
	turn := worker.Turn{Timed: time.Duration(n) * op, Wall: time.Duration(n) * op, CPU: time.Duration(n) * op}
	r := &plan.Result{Iterations: n, Timed: turn.Timed, Wall: turn.Wall, Switches: 3, Units: []string{rule.Time, "sec/row"}}
	r.Values = map[string]float64{rule.Time: op.Seconds(), "sec/row": op.Seconds() / 8}
	if f.ownClock && run.Method != worker.Sequential {
		r.Values["sec/row"] *= 2
	}
	if f.waits {
		turn.CPU /= 2
	}
	if f.stopsTimer {
		r.Switches += 4 * n
	}
	if r.Whole = &turn; !f.hidden {
		r.Turns, r.Paced = []worker.Turn{turn}, n
	}
	return r
}

func (f *fake) Pair(_ context.Context, jobs [2]plan.Job) (outcomes [2]*plan.Outcome, _ error) {
	for side, job := range jobs {
		f.last = job.Requests[0]
		outcomes[side] = &plan.Outcome{Results: map[string]*plan.Result{"BenchmarkA/b": f.result(f.last.Runs["BenchmarkA/b"], f.last.Siblings)}}
	}
	return outcomes, nil
}

// settle takes short pairs until two have counted, and returns the last.
func (f *fake) settle(t *testing.T, reach plan.Reach) sample.Pair {
	t.Helper()
	p, first := &plan.Package{Targets: [2]*plan.Target{{}, {}}}, f.result(worker.Run{Iterations: 1}, true)
	b := bench.Handles([]*plan.Case{
		{Package: p, Names: [2]string{"BenchmarkA/a", "BenchmarkA/a"}, Reach: plan.Unreached, First: [2]*plan.Result{nil, {Wall: time.Second}}},
		{Package: p, Names: [2]string{"BenchmarkA/b", "BenchmarkA/b"}, Reach: reach, First: [2]*plan.Result{first, first}},
	})[0]
	m, counted := &Meter{Suite: &bench.Suite{Workers: f, Clock: f, Log: &plan.Log{}, Pattern: "."}}, 0
	for range 10 {
		pairs, err := m.Measure(t.Context(), []sample.Request{{Benchmark: b, Length: 20 * time.Millisecond}}, 0, 0)
		if err != nil {
			t.Fatal(err)
		}
		if !pairs[0].Rough {
			if counted++; counted == 2 {
				return pairs[0]
			}
		}
	}
	t.Fatal("no pair counts")
	return sample.Pair{}
}

func TestEachBenchmarkGetsTheBestMethodThatIsRight(t *testing.T) {
	for name, c := range map[string]struct {
		fake
		want worker.Method
	}{
		"a loop":                             {fake{}, worker.Lockstep},
		"a loop that stops its timer":        {fake{stopsTimer: true}, worker.Lockstep},
		"a long operation":                   {fake{op: 200 * time.Millisecond}, worker.Sliced},
		"a long one that stops its timer":    {fake{op: 200 * time.Millisecond, stopsTimer: true}, worker.Lockstep},
		"a hidden loop":                      {fake{hidden: true}, worker.Sliced},
		"a hidden loop that stops its timer": {fake{hidden: true, stopsTimer: true}, worker.Sequential},
		"a loop that waits":                  {fake{waits: true}, worker.Sequential},
		"a figure of its own clock":          {fake{ownClock: true}, worker.Sequential},
	} {
		pair := c.settle(t, plan.Timed)
		if got := c.last.Runs["BenchmarkA/b"].Method; got != c.want {
			t.Errorf("%s has the method %d, want %d", name, got, c.want)
		}
		if op, row := pair.Figures[0].Head, pair.Figures[1].Head; math.Abs(8*row/op-1) > 1e-6 {
			t.Errorf("%s: an operation of 8 rows takes %v, and a row %v", name, op, row)
		}
	}
}

func TestOnlyWhatNeedsADearSiblingPaysForIt(t *testing.T) {
	for name, c := range map[string]struct {
		fake
		reach plan.Reach
		want  bool
	}{
		"it is as fast without":            {fake{}, plan.Timed, false},
		"it has nothing to do without":     {fake{alone: 0.01}, plan.Timed, true},
		"the change may be in the sibling": {fake{}, plan.Setup, true},
	} {
		if c.settle(t, c.reach); c.last.Siblings != c.want {
			t.Errorf("%s: siblings run: %t", name, c.last.Siblings)
		}
	}
}
