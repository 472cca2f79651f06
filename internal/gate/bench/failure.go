package bench

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// Failure is why a benchmark gave no result on one side.
type Failure struct {
	Side    int
	Message string
	Hung    bool
}

// trouble is what kept a benchmark from a result in one attempt.
type trouble struct {
	side    int
	message string // empty if it only gave no result
	own     bool   // it or one of its parents has failed, and not a sibling
}

// trouble returns nil if it has a result on each side that ran.
func (b *Benchmark) trouble(outcomes [2]*plan.Outcome) (found *trouble) {
	for _, side := range []int{plan.Head, plan.Base} {
		t := b.troubleOn(side, outcomes[side])
		if t != nil && (found == nil || found.message == "" && t.message != "" || !found.own && t.own) {
			found = t
		}
	}
	return found
}

func (b *Benchmark) troubleOn(side int, outcome *plan.Outcome) *trouble {
	if outcome == nil {
		return nil
	}
	for _, name := range append(outcome.Names[:len(outcome.Names):len(outcome.Names)], "") {
		if problem := outcome.Problem(name); problem != "" && (name == "" || b.Within(side, name)) {
			return &trouble{side, problem, true}
		}
	}
	if outcome.Results[b.Names[side]] == nil {
		return &trouble{side: side, message: outcome.Trouble()}
	}
	return nil
}

// trial is the further runs of a benchmark that has failed, each in the way of go test.
type trial struct {
	*Benchmark
	try            func(Way, []int) ([2]*plan.Outcome, error)
	runs, failures [2]int
	good           [2]*plan.Outcome
	messages       [2]string
}

func (t *trial) count(outcomes [2]*plan.Outcome) {
	for side, outcome := range outcomes {
		switch found := t.troubleOn(side, outcome); {
		case outcome == nil:
		case found == nil:
			t.runs[side], t.good[side] = t.runs[side]+1, outcome
		case found.own:
			t.runs[side], t.failures[side], t.messages[side] = t.runs[side]+1, t.failures[side]+1, found.message
		}
	}
}

// repeat runs one side until it has failed so often, has had its runs, or has taken as long as a hang.
func (s *Suite) repeat(t *trial, side, failures, runs int) error {
	for began, left := s.Clock.Now(), runs-t.runs[side]; t.failures[side] < failures && left > 0 && s.Clock.Now()-began < s.Timeout; left-- {
		outcomes, err := t.try(faithful, []int{side})
		if err != nil {
			return err
		}
		t.count(outcomes)
	}
	return nil
}

// weigh decides what a failure means that no need explains.
//
// The side that has failed is run until its rate is roughly known. The other then gets the runs in which it would fail
// ten times at that rate. A side that alone fails more than once is to blame. If both do, plain go test says whose fault it is.
func (s *Suite) weigh(ctx context.Context, b *Benchmark, failed [2]*plan.Outcome, try func(Way, []int) ([2]*plan.Outcome, error)) (*Run, error) {
	const forRate, mostRuns, expected = 3, 20, 10
	found, t := b.trouble(failed), &trial{Benchmark: b, try: try}
	side, other := found.side, plan.Head-found.side
	if crash := failed[side].Crash; crash != nil && crash.TimedOut {
		return b.fail(Failure{side, found.message, true}), nil
	}
	if !found.own {
		return b.fail(Failure{Side: side, Message: cmp.Or(found.message, noResult)}), nil
	}
	t.count(failed)
	err := s.repeat(t, side, forRate, mostRuns)
	if err == nil && !b.Added() && t.failures[side] > 1 {
		err = s.repeat(t, other, 2, expected*t.runs[side]/t.failures[side])
	}
	if err != nil {
		return nil, err
	}
	measurable := t.good[side] != nil && (t.good[other] != nil || b.Added())
	switch {
	case t.failures[other] == 0 && t.failures[side] == 1 && measurable:
		s.Log.Warn("%s of %s failed once in %d runs of %s, which is too seldom to blame the change; run it often to see: %s",
			b.Name(), b.Package.Path, t.runs[side], b.Package.Targets[side].Tree.Name, plan.FirstLines(found.message, 1))
	case t.failures[other] == 0, t.good[side] == nil && t.failures[other] == 1 && t.runs[other] >= expected:
		return b.fail(Failure{Side: side, Message: found.message + t.rates()}), nil
	case s.GoTest != nil && s.GoTest.Fails(ctx, b.Case, expected*t.runs[plan.Base]/t.failures[plan.Base], false, s.Timeout):
		s.Log.WarnOfBroken(b.Case, t.messages[plan.Base])
		return b.fail(Failure{Side: side, Message: found.message}), nil
	case measurable:
		s.Log.Warn("%s of %s fails now and then on both sides, and is measured by its other runs; fix it, or it hides a new failure: %s", b.Name(), b.Package.Path, plan.FirstLines(found.message, 1))
	default:
		return b.fail(Failure{Side: side, Message: found.message + plan.OnlyUnderTheGate}), ctx.Err()
	}
	return &Run{Outcomes: t.good, Way: faithful}, nil
}

const noResult = "it ran once, and gave no result in a later run: it must not skip at random, and its name must be the same in every run"

// rates is empty for a benchmark that fails in every run of one side.
func (t *trial) rates() string {
	if t.good[plan.Base] == nil || t.good[plan.Head] == nil {
		return ""
	}
	return fmt.Sprintf("\nit failed in %d of %d runs of the head, and in %d of %d of the base", t.failures[plan.Head], t.runs[plan.Head], t.failures[plan.Base], t.runs[plan.Base])
}

// fail keeps it from running as a sibling from now on.
func (b *Benchmark) fail(f Failure) *Run {
	for side := range b.function.broken {
		b.function.broken[side] = append(b.function.broken[side], b.Names[side])
	}
	return &Run{Failure: &f}
}
