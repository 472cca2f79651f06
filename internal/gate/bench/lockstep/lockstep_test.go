package lockstep

import (
	"math"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

const ms = time.Millisecond

// run has twenty turns of a millisecond on so many cores. The odd turn replaces every tenth.
func run(cores time.Duration, odd *worker.Turn) *plan.Result {
	r := &plan.Result{Paced: 20}
	for i := range 20 {
		t := worker.Turn{Wall: ms, CPU: cores * ms}
		if odd != nil && i%10 == 3 {
			t = *odd
		}
		t.Timed = t.Wall
		r.Turns, r.Timed = append(r.Turns, t), r.Timed+t.Timed
	}
	return r
}

func TestOnlyAWaitForACoreIsExcused(t *testing.T) {
	for name, c := range map[string]struct {
		cores time.Duration
		odd   worker.Turn
		want  float64
	}{
		"a flush":                        {1, worker.Turn{Wall: 6 * ms, CPU: 6 * ms}, 1.5},
		"a sleep":                        {1, worker.Turn{Wall: 6 * ms, CPU: ms}, 1.5},
		"a collection":                   {1, worker.Turn{Wall: 2 * ms, CPU: 3 * ms, Lost: ms}, 1.1},
		"a neighbour":                    {1, worker.Turn{Wall: 6 * ms, CPU: ms, Lost: 5 * ms}, 1},
		"a neighbour that cools a cache": {1, worker.Turn{Wall: 6 * ms, CPU: 12 * ms / 10, Lost: 48 * ms / 10}, 1},
		"a neighbour during a flush":     {1, worker.Turn{Wall: 9 * ms, CPU: 6 * ms, Lost: 3 * ms}, 1.475},
		"two threads on one core":        {2, worker.Turn{Wall: 2 * ms, CPU: 2 * ms, Lost: 2 * ms}, 1},
		"a flush that holds a lock":      {2, worker.Turn{Wall: 6 * ms, CPU: 7 * ms}, 1.5},
	} {
		needed := new(Reader).Needed([2]*plan.Result{run(c.cores, nil), run(c.cores, &c.odd)})
		if got := needed[plan.Head].Seconds() / needed[plan.Base].Seconds(); math.Abs(got-c.want) > 1e-3 {
			t.Errorf("%s: a ratio of %.3f, want %v", name, got, c.want)
		}
	}
}

func TestLostParallelismCounts(t *testing.T) {
	serial := run(1, nil)
	for i := range serial.Turns {
		serial.Turns[i] = worker.Turn{Timed: 2 * ms, Wall: 2 * ms, CPU: 2 * ms}
	}
	serial.Timed *= 2
	if needed := new(Reader).Needed([2]*plan.Result{run(2, nil), serial}); needed[plan.Head].Round(ms) != 2*needed[plan.Base].Round(ms) {
		t.Errorf("got %v", needed)
	}
}

func TestSlicesCountOnlyWhileTheTimerRuns(t *testing.T) {
	start := time.Unix(1000, 0)
	r := &plan.Result{TimerStart: start.Add(5 * ms), Timed: 8 * ms}
	for i := range time.Duration(5) {
		r.Slices = append(r.Slices, plan.Slice{Start: start.Add(4 * i * ms), Turn: worker.Turn{Wall: 2 * ms, CPU: 2 * ms}})
	}
	if needed := new(Reader).Needed([2]*plan.Result{r, r}); needed[plan.Head].Round(time.Microsecond) != 4*ms {
		t.Errorf("got %v, want half of the timer's 8 ms", needed)
	}
}

func TestUsage(t *testing.T) {
	for name, c := range map[string]struct {
		result *plan.Result
		want   Usage
	}{
		"a loop":             {run(1, nil), Usage{Paced: true, Cores: 1}},
		"beside a neighbour": {run(1, &worker.Turn{Wall: 11 * ms, CPU: ms, Lost: 10 * ms}), Usage{Paced: true, Cores: 0.5}},
		"a query":            {run(1, &worker.Turn{Wall: 11 * ms, CPU: ms}), Usage{Paced: true, Waits: true, Cores: 0.5}},
		"a hidden loop":      {&plan.Result{Timed: 20 * ms, Whole: &worker.Turn{Wall: 20 * ms, CPU: 40 * ms}}, Usage{Cores: 2}},
		"no clocks":          {&plan.Result{Timed: 20 * ms, Whole: &worker.Turn{Wall: 20 * ms}}, Usage{Waits: true}},
	} {
		if got := UsageOf(c.result); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
