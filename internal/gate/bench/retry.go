package bench

import (
	"context"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// An Attempt runs a batch on some sides, in one process each.
type Attempt func(ctx context.Context, batch []*Benchmark, way Way, sides []int) ([2]*plan.Outcome, error)

// Run is what came of one benchmark. It has outcomes in which it has a result, or a failure, or is broken.
type Run struct {
	Outcomes [2]*plan.Outcome
	Way      Way
	Failure  *Failure
}

// faithful is the way of go test.
var faithful = Way{OwnProcess: true, Once: true, Siblings: true, AllCores: true, Alone: true}

// Run makes the attempt in the way that the meter wants, and with what the batch needs.
//
// A benchmark that came after its request's limit, or after a hang, gets no Run. One that has trouble is run again
// as go test would run it. If that works, the handle looks for the least that it needs, and keeps that.
// If it then needs nothing, or if that does not work either, its failures are weighed.
func (s *Suite) Run(ctx context.Context, batch []*Benchmark, way Way, attempt Attempt) (map[*Benchmark]*Run, error) {
	runs := map[*Benchmark]*Run{}
	for _, b := range batch {
		way = way.and(b.Needs)
	}
	for len(batch) > 0 {
		began := s.Clock.Now()
		outcomes, err := attempt(ctx, batch, way, batch[0].Sides())
		if err != nil {
			return runs, err
		}
		var missing []*Benchmark
		for _, b := range batch {
			switch t := b.trouble(outcomes); {
			case t == nil:
				runs[b] = &Run{Outcomes: outcomes, Way: way}
			case t.message == "" && slices.ContainsFunc(outcomes[:], func(o *plan.Outcome) bool { return o != nil && o.Partial }):
			default:
				missing = append(missing, b)
			}
		}
		if len(missing) == 0 {
			break
		}
		// The others may only have come after its crash.
		culprit := missing[max(slices.IndexFunc(missing, func(b *Benchmark) bool { return b.trouble(outcomes).own }), 0)]
		runs[culprit], err = s.investigate(ctx, culprit, way, outcomes, attempt)
		s.mu.Lock()
		s.retried += s.Clock.Now() - began
		s.mu.Unlock()
		if err != nil {
			delete(runs, culprit)
			return runs, err
		}
		if f := runs[culprit].Failure; f != nil && f.Hung {
			break // the next may hang too, and it is for the caller to say whether there is time for that
		}
		batch = slices.DeleteFunc(missing, func(b *Benchmark) bool { return b == culprit })
	}
	return runs, nil
}

func (s *Suite) investigate(ctx context.Context, b *Benchmark, way Way, first [2]*plan.Outcome, attempt Attempt) (*Run, error) {
	try := func(way Way, sides []int) ([2]*plan.Outcome, error) { return attempt(ctx, []*Benchmark{b}, way, sides) }
	b.skipCrashedSiblings(first)
	asGoTest, err := try(faithful, b.Sides())
	if err != nil {
		return nil, err
	}
	if b.trouble(asGoTest) != nil {
		return s.weigh(ctx, b, asGoTest, try)
	}
	found := b.trouble(first)
	for _, more := range []Way{{OwnProcess: true}, {Once: true}, {Siblings: true}, {AllCores: true}, {Alone: true}} {
		if way.and(more) == way && !more.OwnProcess {
			continue
		}
		way = way.and(more)
		outcomes := asGoTest
		if way != faithful {
			if outcomes, err = try(way, b.Sides()); err != nil {
				return nil, err
			}
		}
		switch {
		case b.trouble(outcomes) != nil:
			continue
		case more.OwnProcess && found.own:
			return s.weigh(ctx, b, first, try) // nothing was different, so it fails now and then
		case more.OwnProcess && found.message != "":
			more = Way{} // a sibling was at fault
		case more.Alone:
			s.Log.Warn("the two sides of %s cannot run at once, so they run one after the other, which is noisier; give each its own port or file. Together it failed with: %s",
				b.Function(plan.Head), plan.FirstLines(found.message, 1))
		}
		b.Needs = b.Needs.and(more)
		return &Run{Outcomes: outcomes, Way: way}, nil
	}
	return &Run{Outcomes: asGoTest, Way: faithful}, nil
}

// skipCrashedSiblings keeps another benchmark's failure from ending this one's processes.
func (b *Benchmark) skipCrashedSiblings(outcomes [2]*plan.Outcome) {
	for side, outcome := range outcomes {
		for i := 0; outcome != nil && i < len(outcome.Names); i++ {
			if name := outcome.Names[i]; outcome.Problem(name) != "" && !b.Within(side, name) {
				b.function.broken[side] = append(b.function.broken[side], name)
			}
		}
	}
}
