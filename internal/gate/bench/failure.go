package bench

import (
	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// Failure is why a benchmark gave no result on one side.
type Failure struct {
	Side    int
	Message string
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

// count notes a run on each side that had one, and whether it failed.
func (b *Benchmark) count(outcomes [2]*plan.Outcome) {
	for side, outcome := range outcomes {
		switch t := b.troubleOn(side, outcome); {
		case outcome == nil:
		case t == nil:
			b.runs[side]++
		case t.own:
			b.runs[side]++
			b.failures[side]++
		}
	}
}

// weigh decides what a failure means that no need explains.
func (s *Suite) weigh(b *Benchmark, failed [2]*plan.Outcome, _ func(Way, []int) ([2]*plan.Outcome, error)) (*Run, error) {
	b.count(failed)
	t := b.trouble(failed)
	if t.message == "" {
		t.message = "it ran once, and gave no result in a later run: it must not skip at random, and its name must be the same in every run"
	}
	for side := range b.function.broken {
		b.function.broken[side] = append(b.function.broken[side], b.Names[side])
	}
	return &Run{Failure: &Failure{t.side, t.message}}, nil
}
