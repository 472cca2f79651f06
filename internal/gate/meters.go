package gate

import (
	"context"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/sample"
	"github.com/tensorbench/tensorbench/internal/gate/sample/counts"
	"github.com/tensorbench/tensorbench/internal/gate/sample/memory"
	"github.com/tensorbench/tensorbench/internal/gate/sample/timing"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// sampling is some cases, and what each meter has found of them.
type sampling struct {
	*gate
	cases      []*plan.Case
	benchmarks []*bench.Benchmark
	suite      *bench.Suite
	alpha      float64
	evidence   []map[*plan.Case]*plan.Evidence
}

func (g *gate) newSampling(cases []*plan.Case) *sampling {
	s := &sampling{gate: g, cases: cases, benchmarks: bench.Handles(cases), alpha: rule.Alpha}
	s.suite = &bench.Suite{Workers: g.pool, Clock: g.clock, Log: g.log, Pattern: g.Bench, Timeout: g.Timeout, GoTest: g.goTest()}
	if g.Shard != nil {
		s.alpha /= float64(g.Shard.Count)
	}
	return s
}

func (s *sampling) sampler(meter sample.Meter, budget time.Duration) *sample.Sampler {
	return &sample.Sampler{
		Meter: meter, Suite: s.suite, Builder: s.builder, Log: s.log,
		Budget: &plan.Budget{Clock: s.clock, Total: budget}, Alpha: s.alpha, Rule: s.ruleFor,
	}
}

func (s *sampling) timing(budget time.Duration) *sample.Sampler {
	return s.sampler(&timing.Meter{Suite: s.suite}, budget)
}

// counts takes none of the budget from other meters, and a tenth of their error rate, which is all that counts need.
func (s *sampling) counts(budget time.Duration) *sample.Sampler {
	sampler := s.sampler(&counts.Meter{Suite: s.suite, Counter: s.Counter}, counts.Budget(budget, len(s.benchmarks)))
	sampler.Alpha /= 10
	return sampler
}

// withOvertime lets a sampler go on for a share of the run's time that is left, unless the gate fails already.
func (s *sampling) withOvertime(ctx context.Context, sampler *sample.Sampler, share float64) *sample.Sampler {
	sampler.Precise = s.Precision > 0
	if s.Overtime && (sampler.Precise || !s.fails()) {
		sampler.Overtime = plan.Seconds(share * plan.TimeLeft(ctx).Seconds())
	}
	return sampler
}

func (s *sampling) fails() bool {
	regressed := func(r plan.Reading) bool { return r.Verdict == rule.Regressed && !r.Rule.Excuses(r.Estimate) }
	for _, c := range s.cases {
		if c.Failure != "" {
			return true
		}
		for _, byCase := range s.evidence {
			if e := byCase[c]; e != nil && !c.Broken && (e.Failure != "" || slices.ContainsFunc(e.Readings, regressed)) {
				return true
			}
		}
	}
	return false
}

// The shares of the time that is left. The last meter leaves some for explaining.
const ofEarlyMeter, ofLastMeter = 1.0 / 3, 0.9

// run returns what it has spent. A benchmark that fails under one meter is not given to the next.
func (s *sampling) run(ctx context.Context, sampler *sample.Sampler) (time.Duration, error) {
	evidence, err := sampler.Sample(ctx, s.benchmarks)
	s.evidence = append(s.evidence, evidence)
	s.benchmarks = slices.DeleteFunc(s.benchmarks, func(b *bench.Benchmark) bool { return evidence[b.Case] != nil && evidence[b.Case].Failure != "" })
	return sampler.Budget.Spent, err
}

// measure runs the meters that are asked for. Timing is last, as it takes all of the budget that is left.
func (s *sampling) measure(ctx context.Context, budget time.Duration, withMemory bool) (err error) {
	budget = min(budget, plan.Seconds(ofLastMeter*plan.TimeLeft(ctx).Seconds()))
	if s.Counter != "" {
		if _, err := s.run(ctx, s.withOvertime(ctx, s.counts(budget), ofEarlyMeter)); err != nil {
			return err
		}
	}
	var spent time.Duration
	if withMemory {
		if spent, err = s.measureMemory(ctx, budget); err != nil {
			return err
		}
	}
	_, err = s.run(ctx, s.withOvertime(ctx, s.timing(budget-spent), ofLastMeter))
	return err
}

// measureMemory leaves an eighth of the budget or more to timing. The count of leftovers is not a part of it.
func (s *sampling) measureMemory(ctx context.Context, budget time.Duration) (time.Duration, error) {
	meters := &memory.Meters{Suite: s.suite, Snapshot: s.snapshot}
	if _, err := s.run(ctx, s.sampler(meters.Leftovers(), max(budget/4, 30*time.Second))); err != nil {
		return 0, err
	}
	onHeap, err := s.run(ctx, s.withOvertime(ctx, s.sampler(meters.Heap(), budget*5/8), ofEarlyMeter))
	if err != nil {
		return 0, err
	}
	onNative, err := s.run(ctx, s.withOvertime(ctx, s.sampler(meters.Native(), budget*7/8-onHeap), ofEarlyMeter))
	return onHeap + onNative, err
}

// findings returns those of this shard's cases. The rows of the last meter come first.
func (s *sampling) findings() []*finding {
	last := len(s.evidence) - 1
	return s.judge(s.cases, slices.Concat(s.evidence[last:], s.evidence[:last]))
}

// measureWith finds the cases, and samples them with one meter.
func (g *gate) measureWith(ctx context.Context, choose func(*sampling) *sample.Sampler) ([]*finding, error) {
	cases, err := g.find(ctx)
	if err != nil {
		return nil, err
	}
	s := g.newSampling(cases)
	if _, err := s.run(ctx, choose(s)); err != nil {
		return nil, err
	}
	return s.findings(), nil
}
