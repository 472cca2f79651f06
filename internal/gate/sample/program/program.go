// Package program is the meter for what the initialisation of a program or a library takes and allocates.
//
// A pair is the best of a few starts of each side, in turns. A start is short, so the machine's other work spoils a whole one or none of it.
package program

import (
	"context"
	"math"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/bench/startup"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/sample"
	"github.com/tensorbench/tensorbench/internal/verdict/decide"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

const (
	starts = 5
	// rounding is about how much the runtime's trace, which has two digits, can be off.
	rounding = 0.03
)

// Meter implements sample.Meter.
type Meter struct {
	Subjects map[*plan.Case]*startup.Subject

	rounds map[*startup.Probe][]round // by the head's probe
	taken  map[*plan.Case]int
}

// round is the starts of each side that make a pair.
type round [2][]startup.Trace

// Traits implements sample.Meter.
func (*Meter) Traits() sample.Traits {
	return sample.Traits{Design: decide.Design{Screening: 3, Confirming: 3, Prior: stats.Spread{Variance: rounding * rounding, Freedom: 1}}, Batch: 1}
}

// Units implements sample.Meter.
func (m *Meter) Units(b *bench.Benchmark) []string {
	if m.Subjects[b.Case] == nil {
		return nil
	}
	return []string{rule.InitTime, rule.InitBytes}
}

// Price implements sample.Meter. A round that another library has taken is free.
func (m *Meter) Price(r sample.Request) (price time.Duration) {
	probes := m.Subjects[r.Case].Probes
	if m.taken[r.Case] < len(m.rounds[probes[plan.Head]]) {
		return 0
	}
	for _, side := range r.Sides() {
		price += time.Duration(startsOf(probes)) * probes[side].Took
	}
	return price
}

// startsOf takes one start of a program that is too slow for a disturbance to matter.
func startsOf(probes [2]*startup.Probe) int {
	if probes[plan.Head].Took > time.Second/starts {
		return 1
	}
	return starts
}

// Measure implements sample.Meter.
func (m *Meter) Measure(ctx context.Context, requests []sample.Request, _ int, _ time.Duration) ([]sample.Pair, error) {
	if m.rounds == nil {
		m.rounds, m.taken = map[*startup.Probe][]round{}, map[*plan.Case]int{}
	}
	r := requests[0]
	subject := m.Subjects[r.Case]
	head := subject.Probes[plan.Head]
	if m.taken[r.Case] == len(m.rounds[head]) {
		var next round
		for range startsOf(subject.Probes) {
			for _, side := range r.Sides() {
				trace, err := subject.Probes[side].Run(ctx)
				if err != nil {
					return []sample.Pair{{Failure: "in " + subject.Probes[side].Tree.Name + ": " + err.Error()}}, ctx.Err()
				}
				next[side] = append(next[side], trace)
			}
		}
		m.rounds[head] = append(m.rounds[head], next)
	}
	var best [2]startup.Cost
	for _, side := range r.Sides() {
		best[side] = startup.Cost{Seconds: math.Inf(1), Bytes: math.Inf(1)}
		for _, trace := range m.rounds[head][m.taken[r.Case]][side] {
			cost := trace.Sum(subject.Packages[side])
			best[side] = startup.Cost{Seconds: min(best[side].Seconds, cost.Seconds), Bytes: min(best[side].Bytes, cost.Bytes)}
		}
	}
	m.taken[r.Case]++
	return []sample.Pair{{Figures: []sample.Figure{
		{Unit: rule.InitTime, Pair: stats.Pair{Base: best[plan.Base].Seconds, Head: best[plan.Head].Seconds, Iterations: 1}},
		{Unit: rule.InitBytes, Pair: stats.Pair{Base: best[plan.Base].Bytes, Head: best[plan.Head].Bytes, Iterations: 1}},
	}}}, nil
}

// Describe implements sample.Meter.
func (*Meter) Describe(context.Context, *bench.Benchmark, *plan.Evidence) error { return nil }
