// Package timing is the meter for all that a benchmark prints: its time, its allocations and its own metrics.
//
// The first pair of a benchmark runs one side after the other. It finds b.N, and shows how the sides
// can share the machine from then on (method.go). Each pair is taken in two fresh processes.
package timing

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/sample"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/decide"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

const (
	// firstOverhead is a guess at what a pair costs beside its two runs, until one has shown it.
	firstOverhead = 3 * time.Millisecond
	// dearSibling is one whose run costs more than the start of a process.
	dearSibling = 10 * time.Millisecond
)

// Meter implements sample.Meter.
type Meter struct {
	Suite *bench.Suite

	states map[*bench.Benchmark]*state
}

// Traits implements sample.Meter.
func (*Meter) Traits() sample.Traits {
	return sample.Traits{Design: decide.Design{Screening: 3, Confirming: 2, Checked: true}, Layouts: true, Batch: math.MaxInt, OneFunction: true}
}

// Units implements sample.Meter.
func (*Meter) Units(b *bench.Benchmark) []string {
	return slices.DeleteFunc(slices.Clone(b.First[plan.Head].Units), func(unit string) bool {
		return !b.Added() && !slices.Contains(b.First[plan.Base].Units, unit)
	})
}

func (m *Meter) state(b *bench.Benchmark) *state {
	if m.states == nil {
		m.states = map[*bench.Benchmark]*state{}
	}
	if m.states[b] == nil {
		m.states[b] = &state{Benchmark: b, overhead: firstOverhead, toll: 2 * bench.SiblingCost([]*bench.Benchmark{b}, dearSibling), lost: map[string][2]int{}}
	}
	return m.states[b]
}

// Price implements sample.Meter.
func (m *Meter) Price(r sample.Request) time.Duration {
	s := m.state(r.Benchmark)
	price := s.overhead
	if s.mustFollowSiblings() {
		price += s.toll
	}
	for _, side := range r.Sides() {
		pace := r.Paces(r.Long)[side]
		price += 2*pace.Setup() + max(s.length(r), plan.Seconds(pace.PerIteration()))
	}
	return price
}

// Measure implements sample.Meter. No benchmark begins after limit. One that hangs is a failure, so it is the timeout that ends it.
func (m *Meter) Measure(ctx context.Context, requests []sample.Request, layout int, limit time.Duration) ([]sample.Pair, error) {
	var batch []*bench.Benchmark
	var own time.Duration
	way, asked := bench.Way{Once: true, AllCores: true}, map[*bench.Benchmark][2]worker.Run{}
	for _, r := range requests {
		s := m.state(r.Benchmark)
		batch, asked[r.Benchmark], own = append(batch, r.Benchmark), s.runs(r), own+2*s.length(r)
		way.Siblings = way.Siblings || s.mustFollowSiblings()
	}
	way.Siblings = way.Siblings || 2*bench.SiblingCost(batch, 0) <= max(own/5, dearSibling)

	began := m.Suite.Clock.Now() - m.Suite.Retried()
	runs, err := m.Suite.Run(ctx, batch, way, func(ctx context.Context, batch []*bench.Benchmark, way bench.Way, sides []int) ([2]*plan.Outcome, error) {
		jobs := m.jobs(batch, asked, layout, way, sides)
		for _, side := range sides {
			if len(batch) > 1 {
				jobs[side].Requests[0].Limit = limit
			}
		}
		return m.run(ctx, jobs, way, sides)
	})
	if err != nil {
		return nil, err
	}
	overhead := m.Suite.Clock.Now() - m.Suite.Retried() - began
	if way.Siblings {
		overhead -= 2 * bench.SiblingCost(batch, dearSibling)
	}
	pairs := make([]sample.Pair, len(requests))
	for i, r := range requests {
		var wall time.Duration
		pairs[i], wall = m.state(r.Benchmark).read(r, asked[r.Benchmark], runs[r.Benchmark])
		overhead -= wall
	}
	for _, b := range batch {
		m.state(b).overhead = max(overhead/time.Duration(len(batch)), 0)
	}
	return pairs, nil
}

func (m *Meter) jobs(batch []*bench.Benchmark, asked map[*bench.Benchmark][2]worker.Run, layout int, way bench.Way, sides []int) (jobs [2]plan.Job) {
	for _, side := range sides {
		runs := map[*bench.Benchmark]worker.Run{}
		for _, b := range batch {
			runs[b] = asked[b][side]
		}
		jobs[side] = plan.Job{
			Target: batch[0].Package.Targets[side], Layout: layout, Env: plan.TimingEnv(), Timeout: m.Suite.Timeout,
			Requests: []worker.Request{m.Suite.Request(side, runs, way)},
		}
	}
	return jobs
}

func (m *Meter) run(ctx context.Context, jobs [2]plan.Job, way bench.Way, sides []int) (outcomes [2]*plan.Outcome, err error) {
	if len(sides) == 2 && !way.Alone {
		return m.Suite.Workers.Pair(ctx, jobs)
	}
	for _, i := range rand.Perm(len(sides)) {
		if outcomes[sides[i]], err = m.Suite.Workers.Run(ctx, jobs[sides[i]]); err != nil {
			break
		}
	}
	return outcomes, err
}

// Describe implements sample.Meter. A unit without a finite pair is a failure only if the change is its cause.
func (m *Meter) Describe(_ context.Context, b *bench.Benchmark, e *plan.Evidence) error {
	s := m.state(b)
	e.Paces, e.NeedsSiblings = b.Paces(false), b.Needs.Siblings || s.toll == 0
	// Hand-overs would show in a profile.
	if e.Method = min(s.method, worker.Sliced); s.isCommand() {
		e.Method = worker.Lockstep // its profile is its program's
	}
	for i := range e.Readings {
		r := &e.Readings[i]
		if r.Unit == rule.Time && s.chosen && s.method == worker.Sequential {
			r.Note = strings.TrimSpace(r.Note + "\n" + s.whyNoTurns())
		}
		if r.Estimate.N > 0 || s.lost[r.Unit] == [2]int{} {
			continue
		}
		r.Note = "no sample of it is a finite number"
		if r.Failed = r.Rule.Gated && s.lost[r.Unit][plan.Base] == 0; !r.Failed {
			r.Rule.Gated = false
			m.Suite.Log.Warn("%s of %s is not judged, as it is not a finite number", r.Unit, b.Name())
		}
	}
	return nil
}
