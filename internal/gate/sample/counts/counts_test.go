package counts

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/sample"
	"github.com/tensorbench/tensorbench/internal/verdict"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// fake is a machine with the processor's counters, whose clock stands still.
type fake struct {
	plan.Workers
	mu sync.Mutex
	// each draws the count of an operation for one process. It is negative where the benchmark gives no result.
	each func(job plan.Job, side int) float64
}

func (*fake) Now() time.Duration { return 0 }

func (f *fake) Run(_ context.Context, job plan.Job) (*plan.Outcome, error) {
	const setupInTimer = 50_000
	f.mu.Lock()
	defer f.mu.Unlock()
	each := f.each(job, strings.Count(job.Target.Tree.Name, "head"))
	outcome := &plan.Outcome{Results: map[string]*plan.Result{}}
	for request := &job.Requests[0]; request != nil && each >= 0; request = job.More(outcome) {
		for name, run := range request.Runs {
			if outcome.Results[name] = (&plan.Result{Iterations: run.Iterations}); request.Count != "" {
				outcome.Results[name].Count = &plan.Count{Total: setupInTimer + int64(each*float64(run.Iterations))}
			}
		}
	}
	return outcome, nil
}

func measure(t *testing.T, each func(job plan.Job, side int) float64) (row verdict.Row[string, string, string]) {
	t.Helper()
	f := &fake{each: each}
	c := &plan.Case{
		Package: &plan.Package{Targets: [2]*plan.Target{{Tree: &plan.Tree{Name: "base"}}, {Tree: &plan.Tree{Name: "head"}}}},
		Names:   [2]string{"BenchmarkA/b", "BenchmarkA/b"}, First: [2]*plan.Result{{}, {}},
	}
	suite := &bench.Suite{Workers: f, Clock: f, Log: &plan.Log{}, Pattern: "."}
	sampler := &sample.Sampler{
		Meter: &Meter{Suite: suite, Counter: plan.Perf}, Suite: suite, Log: suite.Log, Budget: &plan.Budget{Clock: f, Total: time.Minute}, Alpha: rule.Alpha / 10,
		Rule: func(_ *plan.Case, unit string) rule.Rule { return rule.For(unit, benchtext.Unit{}, true, 0.01) },
	}
	evidence, err := sampler.Sample(t.Context(), bench.Handles([]*plan.Case{c}))
	if err != nil {
		t.Fatal(err)
	}
	return verdict.Judge[string, string, string]("", "", evidence[c].Readings[0].Evidence)
}

func TestCountsThatRepeat(t *testing.T) {
	for _, c := range []struct {
		counts  [2]float64
		verdict string
		repeats int
	}{
		{[2]float64{500, 500}, rule.Unchanged, 2},
		{[2]float64{500, 504}, rule.Unchanged, 2},
		{[2]float64{500, 510}, rule.Regressed, 3},
		{[2]float64{3, 2}, rule.Improved, 2},
		{[2]float64{0, 40}, rule.Regressed, 3},
		{[2]float64{9e7, 9e9}, rule.Regressed, 3},
	} {
		row := measure(t, func(_ plan.Job, side int) float64 { return c.counts[side] })
		if row.Verdict != c.verdict || row.N != c.repeats || math.Abs(*row.Base-c.counts[0]) > 0.01 || math.Abs(*row.Head-c.counts[1]) > 0.01 {
			t.Errorf("%v: got %s from %d repeats, of %v to %v", c.counts, row.Verdict, row.N, *row.Base, *row.Head)
		}
	}
}

func TestCountsThatVaryRaiseNoAlarm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float64{
		"normal":       func() float64 { return 1000 + 20*random.NormFloat64() },
		"a rare level": func() float64 { return 1000 + 100*float64(random.IntN(10)/9) },
		"two levels":   func() float64 { return 1000 + 100*float64(random.IntN(2)) },
	} {
		random = rand.New(rand.NewPCG(1, 2)) // or the map's order would choose the samples
		alarms := 0
		for range 200 {
			if measure(t, func(plan.Job, int) float64 { return draw() }).Verdict == rule.Regressed {
				alarms++
			}
		}
		if alarms > 2 {
			t.Errorf("%s: %d false alarms in 200 runs", name, alarms)
		}
	}
	random = rand.New(rand.NewPCG(1, 2))
	if row := measure(t, func(_ plan.Job, side int) float64 { return 1000 + 200*float64(side) + 20*random.NormFloat64() }); row.Verdict != rule.Regressed || row.CI[0] > 0.2 || row.CI[1] < 0.2 {
		t.Errorf("20%% more gave %s, within %v", row.Verdict, row.CI)
	}
}

func TestABenchmarkThatGivesNoCount(t *testing.T) {
	needsSiblings := func(job plan.Job, _ int) float64 {
		if job.Requests[0].Siblings {
			return 100
		}
		return -1
	}
	if row := measure(t, needsSiblings); row.Verdict != rule.Unchanged {
		t.Errorf("one that needs its siblings is %s: %s", row.Verdict, row.Note)
	}
	row := measure(t, func(_ plan.Job, side int) float64 { return 100 - 200*float64(side) })
	if row.Verdict != rule.Inconclusive || !row.Gated || !strings.Contains(row.Note, "could not be counted in head") {
		t.Errorf("one that never runs is %s: %s", row.Verdict, row.Note)
	}
	if row := measure(t, func(plan.Job, int) float64 { return 0 }); row.Gated || !strings.Contains(row.Note, "b.N") {
		t.Errorf("one that ignores b.N is %s: %s", row.Verdict, row.Note)
	}
}
