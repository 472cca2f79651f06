package sample

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/decide"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// fake is a benchmark of the machine below. Its zero values are a quick one that has not changed.
type fake struct {
	name, like      string
	ratio, lateRate float64 // of the head's time, in all pairs and in the long ones
	op, overhead    time.Duration
	noise           float64
	recorded        []float64 // shifts to draw the noise from
	fails           bool
	added           bool
}

// machine is a meter, a builder and a clock.
type machine struct {
	plan.Builder
	random *rand.Rand
	fakes  map[string]fake
	sized  map[string]bool
	now    time.Duration
	trace  strings.Builder

	budget   *plan.Budget
	evidence map[string]*plan.Evidence
	links    int
}

func (m *machine) Now() time.Duration { return m.now }

func (m *machine) Link(_ context.Context, _ *plan.Package, layout int) error {
	m.now += time.Second
	m.links++
	fmt.Fprintf(&m.trace, "link layout %d\n", layout)
	return nil
}

func (*machine) Traits() Traits {
	return Traits{Design: decide.Design{Screening: 3, Confirming: 2, Checked: true}, Layouts: true, Batch: math.MaxInt, OneFunction: true}
}

func (*machine) Units(*bench.Benchmark) []string                                  { return []string{rule.Time} }
func (*machine) Describe(context.Context, *bench.Benchmark, *plan.Evidence) error { return nil }

func (m *machine) Price(r Request) time.Duration {
	f := m.fakes[r.Name()]
	return cmp.Or(f.overhead, 3*time.Millisecond) + 2*max(r.Length, f.op)
}

func (m *machine) Measure(_ context.Context, requests []Request, layout int, _ time.Duration) (pairs []Pair, _ error) {
	fmt.Fprintf(&m.trace, "layout %d:", layout)
	for _, r := range requests {
		f := m.fakes[r.Name()]
		m.now += m.Price(r)
		fmt.Fprintf(&m.trace, " %s %v", strings.TrimPrefix(r.Name(), "Benchmark"), r.Length.Round(time.Millisecond))
		ratio, shift := cmp.Or(f.ratio, 1), f.noise*m.random.NormFloat64()
		if r.Long {
			ratio = cmp.Or(f.lateRate, ratio)
		}
		if f.recorded != nil {
			// Swapping the sides at random makes the truth exactly no change.
			shift = float64(2*m.random.IntN(2)-1) * f.recorded[m.random.IntN(len(f.recorded))]
		}
		p := Pair{Figures: []Figure{{Unit: rule.Time, Pair: stats.Pair{Base: 1, Head: ratio * math.Exp(shift), Iterations: 1}}}, Like: f.like, Rough: !m.sized[f.name], Length: max(r.Length, f.op)}
		if m.sized[f.name] = true; f.fails {
			p = Pair{Failure: "it broke"}
		}
		pairs = append(pairs, p)
	}
	m.trace.WriteString("\n")
	return pairs, nil
}

func measure(t *testing.T, seed uint64, budget time.Duration, fakes ...fake) *machine {
	t.Helper()
	return measureWith(t, seed, budget, func(*Sampler) {}, fakes...)
}

func constantRule(r rule.Rule) func(*plan.Case, string) rule.Rule {
	return func(*plan.Case, string) rule.Rule { return r }
}

func measureWith(t *testing.T, seed uint64, budget time.Duration, adjust func(*Sampler), fakes ...fake) *machine {
	t.Helper()
	m := &machine{random: rand.New(rand.NewPCG(seed, 1)), fakes: map[string]fake{}, sized: map[string]bool{}, evidence: map[string]*plan.Evidence{}}
	m.budget = &plan.Budget{Clock: m, Total: budget}
	var cases []*plan.Case
	p := &plan.Package{}
	for _, f := range fakes {
		c := &plan.Case{Package: p, Names: [2]string{f.name, f.name}, First: [2]*plan.Result{{}, {}}}
		if f.added {
			c.First[plan.Base] = nil
		}
		m.fakes[f.name], cases = f, append(cases, c)
	}
	sampler := &Sampler{
		Meter: m, Suite: &bench.Suite{Clock: m, Timeout: time.Minute}, Builder: m, Log: &plan.Log{}, Budget: m.budget, Alpha: rule.Alpha,
		Rule: func(_ *plan.Case, unit string) rule.Rule {
			return rule.For(unit, benchtext.Unit{}, true, rule.DefaultThreshold)
		},
	}
	adjust(sampler)
	evidence, err := sampler.Sample(t.Context(), bench.Handles(cases))
	if err != nil {
		t.Fatal(err)
	}
	for c, e := range evidence {
		m.evidence[c.Name()] = e
	}
	return m
}

func (m *machine) verdict(name string) string {
	switch e := m.evidence[name]; {
	case e.Failure != "":
		return rule.Failed
	case e.Readings[0].Added:
		return rule.Added
	}
	return m.evidence[name].Readings[0].Verdict
}

func (m *machine) want(t *testing.T, name, verdict string) {
	t.Helper()
	if got := m.verdict(name); got != verdict {
		t.Errorf("%s is %s, want %s: %+v", name, got, verdict, m.evidence[name].Readings)
	}
}

func suite(n int, format string, noise float64) (fakes []fake) {
	for i := range n {
		fakes = append(fakes, fake{name: fmt.Sprintf(format, i), noise: noise})
	}
	return fakes
}
