package bench

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

const name = "BenchmarkWork"

type stopped struct{}

func (stopped) Now() time.Duration { return 0 }

type goTest bool

func (g goTest) Fails(context.Context, *plan.Case, int, bool, time.Duration) bool { return bool(g) }

func handle(first time.Duration) *Benchmark {
	target := func(name string) *plan.Target { return &plan.Target{Tree: &plan.Tree{Name: name}} }
	one := &plan.Result{Iterations: 1, Timed: first, Wall: first, Switches: 2}
	p := &plan.Package{Targets: [2]*plan.Target{target("the base"), target("the head")}}
	return Handles([]*plan.Case{{Package: p, Names: [2]string{name, name}, First: [2]*plan.Result{one, one}}})[0]
}

func TestWhatComesOfTrouble(t *testing.T) {
	for title, c := range map[string]struct {
		fails      func(side, run int, way Way) bool
		plain      goTest
		needs      Way
		told       string // in the failure or a warning
		failed     bool
		withoutRow bool
	}{
		"a port":             {fails: func(_, _ int, way Way) bool { return !way.Alone }, needs: Way{Alone: true}, told: "cannot run at once"},
		"a second call":      {fails: func(_, _ int, way Way) bool { return !way.Once }, needs: Way{Once: true}},
		"the head, always":   {fails: func(side, _ int, _ Way) bool { return side == plan.Head }, failed: true, told: "boom"},
		"the head, often":    {fails: func(side, run int, _ Way) bool { return side == plan.Head && run%4 == 0 }, failed: true, told: "and in 0 of 23 of the base"},
		"the head, once":     {fails: func(side, run int, _ Way) bool { return side == plan.Head && run == 0 }, told: "failed once in 20 runs"},
		"both, as go test":   {fails: func(int, int, Way) bool { return true }, plain: true, withoutRow: true, told: "with or without the change"},
		"both, by our hand":  {fails: func(int, int, Way) bool { return true }, failed: true, told: "tensorbench's way of running it"},
		"both, now and then": {fails: func(side, run int, _ Way) bool { return (run+1-side)%5 == 0 }, told: "now and then on both sides"},
	} {
		t.Run(title, func(t *testing.T) {
			b, s := handle(time.Millisecond), &Suite{Clock: stopped{}, Log: &plan.Log{}, GoTest: c.plain, Timeout: time.Minute}
			var count [2]int
			runs, err := s.Run(t.Context(), []*Benchmark{b}, Way{}, func(_ context.Context, _ []*Benchmark, way Way, sides []int) (outcomes [2]*plan.Outcome, _ error) {
				for _, side := range sides {
					outcomes[side] = &plan.Outcome{Names: []string{name}, Results: map[string]*plan.Result{name: {}}}
					if c.fails(side, count[side], way) {
						outcomes[side] = &plan.Outcome{Names: []string{name}, Failures: map[string]string{name: "boom"}}
					}
					count[side]++
				}
				return outcomes, nil
			})
			if err != nil {
				t.Fatal(err)
			}
			told, failure := strings.Join(s.Log.Warnings(), "\n"), runs[b].Failure
			if failure != nil {
				told += failure.Message
			}
			if (failure != nil) != (c.failed || c.withoutRow) || b.Broken != c.withoutRow || b.Needs != c.needs || !strings.Contains(told, c.told) {
				t.Errorf("failure %v, broken %t, needs %+v: %s", failure, b.Broken, b.Needs, told)
			}
		})
	}
}

func TestRunsOutweighAFixedCost(t *testing.T) {
	for title, c := range map[string]struct {
		fixed, each time.Duration
		least, most int
	}{
		"a server's start": {100 * time.Millisecond, 3 * time.Microsecond, 15_000, 100_000},
		"a slow operation": {0, 100 * time.Millisecond, 1, 1},
	} {
		b := handle(c.fixed + c.each)
		var n int
		for range 8 {
			runs := b.Size(20*time.Millisecond, false)
			if n = runs[plan.Head].Iterations; n != runs[plan.Base].Iterations {
				t.Fatalf("%s: the sides get %+v", title, runs)
			}
			took := c.fixed + time.Duration(n)*c.each
			r := &plan.Result{Iterations: n, Timed: took, Wall: took, Switches: 4}
			b.Learn(20*time.Millisecond, false, [2]*plan.Result{r, r})
		}
		if n < c.least || n > c.most {
			t.Errorf("%s ends at %d iterations", title, n)
		}
	}
}
