package timing

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// fake is a benchmark that costs no real time.
type fake struct {
	name   string
	reach  plan.Reach
	op     time.Duration // in the base; 0 means 1 µs
	ratio  float64       // of the head; 0 means 1
	noise  float64       // of one side's sample of 25 ms
	allocs [2]float64
	// allocsAt replaces allocs, for a count that depends on b.N.
	allocsAt func(side, n int) float64
	// ratioAt replaces ratio, for a cost that depends on b.N.
	ratioAt func(n int) float64
	// alone multiplies its time where the earlier benchmarks have not run; 0 means 1.
	alone float64
	// fails returns its message, if it does.
	fails func(side, n int, paired, siblings bool) string
}

// machine is the workers, the builder and the clock.
type machine struct {
	fakes  []fake
	pkg    *plan.Package
	random *rand.Rand
	now    time.Duration
	links  int
	order  []string // of the pairs that lasted 1 ms or more
}

func (m *machine) Now() time.Duration { return m.now }

func (m *machine) Binary(context.Context, *plan.Target, int) (string, error) { return "", nil }

func (m *machine) Link(context.Context, *plan.Package, int) error {
	m.links, m.now = m.links+1, m.now+time.Second
	return nil
}

func (m *machine) Run(_ context.Context, job plan.Job) (*plan.Outcome, error) {
	return m.do(job, false), nil
}

func (m *machine) Pair(_ context.Context, jobs [2]plan.Job) ([2]*plan.Outcome, error) {
	return [2]*plan.Outcome{m.do(jobs[plan.Base], true), m.do(jobs[plan.Head], true)}, nil
}

func (m *machine) do(job plan.Job, paired bool) *plan.Outcome {
	side, req := plan.Base, job.Requests[0]
	if job.Target == m.pkg.Targets[plan.Head] {
		side = plan.Head
	}
	outcome := &plan.Outcome{Results: map[string]*plan.Result{}, Failures: map[string]string{}}
	m.now += 10 * time.Millisecond
	for _, f := range m.fakes {
		run, ok := req.Runs[f.name]
		if !ok {
			if req.Siblings && len(outcome.Names) < len(req.Runs) && strings.HasPrefix(f.name, req.Function+"/") {
				m.now += m.result(f, side, worker.Run{Iterations: 1}).Wall
			}
			continue
		}
		if !req.Siblings && f.alone > 0 {
			f.op, f.ratio = time.Duration(f.alone*float64(cmp.Or(f.op, time.Microsecond))), 1
		}
		r := m.result(f, side, run)
		outcome.Names, m.now = append(outcome.Names, f.name), m.now+r.Wall
		if f.fails != nil && f.fails(side, r.Iterations, paired, req.Siblings) != "" {
			outcome.Failures[f.name] = f.fails(side, r.Iterations, paired, req.Siblings)
			continue
		}
		if outcome.Results[f.name] = r; side == plan.Head && r.Timed > time.Millisecond {
			m.order = append(m.order, f.name)
		}
	}
	return outcome
}

func (m *machine) result(f fake, side int, run worker.Run) *plan.Result {
	op := cmp.Or(f.op, time.Microsecond).Seconds()
	n := cmp.Or(run.Iterations, max(int(run.Length.Seconds()/op), 1))
	if side == plan.Head && f.ratioAt != nil {
		op *= f.ratioAt(n)
	} else if side == plan.Head {
		op *= cmp.Or(f.ratio, 1)
	}
	op *= math.Exp(f.noise * m.random.NormFloat64() * min(math.Sqrt(0.025/(op*float64(n))), 3))
	if f.allocsAt != nil {
		f.allocs[side] = f.allocsAt(side, n)
	}
	timed := plan.Seconds(op * float64(n))
	return &plan.Result{
		Iterations: n, Timed: timed, Wall: timed + 200*time.Microsecond, Switches: 2,
		Units: []string{rule.Time, "allocs/op"}, Values: map[string]float64{rule.Time: op, "allocs/op": f.allocs[side]},
	}
}

// measured is a finished run.
type measured struct {
	*machine
	rows     map[string]verdict.Row[string, string, string] // by name and unit
	evidence map[string]*plan.Evidence
	budget   *plan.Budget
	log      plan.Log
}

func measure(t *testing.T, seed uint64, budget time.Duration, fakes ...fake) *measured {
	t.Helper()
	tree := &plan.Tree{Name: "a side"}
	m := &measured{rows: map[string]verdict.Row[string, string, string]{}, evidence: map[string]*plan.Evidence{}}
	m.machine = &machine{fakes: fakes, random: rand.New(rand.NewPCG(seed, 1)), pkg: &plan.Package{Targets: [2]*plan.Target{{Tree: tree}, {Tree: tree}}}}
	var cases []*plan.Case
	for _, f := range fakes {
		once := worker.Run{Iterations: 1}
		cases = append(cases, &plan.Case{Package: m.pkg, Names: [2]string{f.name, f.name}, Reach: f.reach, First: [2]*plan.Result{m.result(f, plan.Base, once), m.result(f, plan.Head, once)}})
	}
	m.budget = &plan.Budget{Clock: m.machine, Total: budget}
	in := &Instrument{Workers: m.machine, Builder: m.machine, Log: &m.log, Bench: ".", Timeout: max(budget/2, 10*time.Second)}
	evidence, err := in.Measure(t.Context(), cases, plan.Allowance{Budget: m.budget, Alpha: rule.Alpha, Rule: func(_ *plan.Case, unit string) rule.Rule {
		return rule.For(unit, benchtext.Unit{}, true, rule.DefaultThreshold)
	}})
	if err != nil {
		t.Fatal(err)
	}
	for c, e := range evidence {
		m.evidence[c.Name()] = e
		for _, r := range e.Readings {
			m.rows[c.Name()+" "+r.Unit] = verdict.Judge[string, string, string]("", c.Name(), r.Evidence)
		}
	}
	if m.budget.Spent > budget*21/20 {
		t.Errorf("spent %v of %v", m.budget.Spent, budget)
	}
	return m
}

func (m *measured) want(t *testing.T, name, verdict string) {
	t.Helper()
	if row := m.rows[name+" "+rule.Time]; row.Verdict != verdict {
		t.Errorf("%s is %q after %d pairs, want %s: %s", name, row.Verdict, row.N, verdict, row.Note)
	}
}
