package audit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// The kinds of Flaw.
const (
	Fails        = "fails"
	CompiledAway = "compiled-away"
	IgnoresN     = "ignores-n"
	GrowsWithN   = "grows-with-n"
	Decays       = "decays"
	TimedSetup   = "setup-in-timer"
	TooSlow      = "too-slow"
	TooNoisy     = "too-noisy"
)

// Flaw is why a benchmark measures nothing, or not what it seems to. Its note ends with the cure.
type Flaw struct {
	Benchmark
	Kind string `json:"kind"`
	record.Place
	Note string `json:"note"`
}

// verdictRuns is the runs of a slow benchmark that a verdict takes, on both sides together.
const verdictRuns = 12

func (s *subject) flag(kind, format string, args ...any) {
	s.kind, s.note = kind, fmt.Sprintf(format, args...)
}

// sound reports whether it has climbed its ladder, and has no flaw so far.
func (s *subject) sound() bool { return s.kind == "" && s.top != nil }

func (a *Auditor) findFlaws(ctx context.Context, r *Report) error {
	for _, s := range a.subjects {
		a.checkFirstRun(s)
	}
	a.leaveOutDear()
	a.Log.Step("running %d benchmarks at several b.N", len(a.subjects))
	if err := a.climb(ctx, a.where(func(s *subject) bool { return s.kind == "" && !s.dear })); err != nil {
		return err
	}
	for _, s := range a.subjects {
		a.checkStuck(s)
		for _, check := range []func(context.Context, *subject) error{a.checkFlat, a.checkGrowth, a.checkDecay, a.checkSetup} {
			// A figure that a benchmark reports itself need not follow its timer.
			if s.sound() && isTimers(s.top) {
				if err := check(ctx, s); err != nil {
					return err
				}
			}
		}
	}
	if err := a.checkNoise(ctx); err != nil {
		return err
	}
	places, err := a.checkLoops(ctx)
	for _, s := range a.where(func(s *subject) bool { return s.kind != "" }) {
		r.Flaws = append(r.Flaws, Flaw{nameOf(s.Case), s.kind, places[s], s.note})
	}
	return err
}

func isTimers(r *plan.Result) bool {
	return math.Abs(r.Values[rule.Time]*float64(r.Iterations)-r.Timed.Seconds()) <= 0.01*r.Timed.Seconds()+1e-16*float64(r.Iterations) && slices.Contains(r.Units, rule.Time)
}

func (a *Auditor) checkFirstRun(s *subject) {
	const cure = "make its input smaller, skip it under --short, or give the gate a --budget of %v"
	switch first := s.First[plan.Head]; {
	case s.Hung:
		s.flag(TooSlow, "one iteration takes over %v: "+cure+" or more", a.Timeout, verdictRuns*a.Timeout)
	case s.Failure != "":
		s.flag(Fails, "%s", s.Failure)
	case first == nil:
		a.Log.Warn("there was no time to run some benchmarks of %s; a larger --budget gives more", s.Package.Path)
	case first.Wall*verdictRuns > a.Budget:
		s.flag(TooSlow, "one run takes %v, and a verdict takes %d: "+cure, round(first.Wall), verdictRuns, (verdictRuns*first.Wall).Truncate(time.Second)+time.Second)
	}
}

const growthCure = "give each iteration the same work: do not use b.N as a size, and undo what an iteration adds"

func (a *Auditor) checkStuck(s *subject) {
	const fewestToGrow = 8
	switch {
	case s.problem == "":
	case s.timedOut && s.stuck < fewestToGrow: // the time went to its setup, or to its parent's
		a.Log.Warn("%s was not checked at other lengths, as a run of %d iterations timed out", s.Name(), s.stuck)
	case s.timedOut:
		s.flag(GrowsWithN, "it did not finish at a b.N of %d, though fewer iterations were quick: "+growthCure, s.stuck)
	default:
		s.flag(Fails, "at a b.N of %d: %s", s.stuck, s.problem)
	}
}

// checkFlat goes by a time that no loop could have. Even an empty one takes a cycle.
func (a *Auditor) checkFlat(ctx context.Context, s *subject) error {
	const leastLoop = 50 * time.Millisecond // for a billion iterations
	if s.top.Iterations < 1000 || s.top.Timed > 3*s.points[0].Timed+leastLoop*time.Duration(s.top.Iterations)/mostIterations {
		return nil
	}
	// Noise in its one piece of work can end the ladder early.
	for n := s.top.Iterations; ; n = min(30*n, mostIterations) {
		times, err := a.quickest(ctx, s, 2, 2, n)
		if times == nil || times[1] > times[0]*3/2+leastLoop {
			return err
		}
		if n == mostIterations {
			s.flag(IgnoresN, "it takes %v for 2 iterations and %v for a billion, so its ns/op means nothing: put the work in for b.Loop() { ... }", round(times[0]), round(times[1]))
			return nil
		}
	}
}

// checkGrowth wants two steep steps in a row, since a cache that fills or a first collection makes one.
// A busy machine interrupts long runs more than short ones, which can look like two steps of 2.
func (a *Auditor) checkGrowth(ctx context.Context, s *subject) error {
	const steep, length = 2.5, 400 * time.Millisecond
	n := s.top.Iterations
	// Any shorter run will do, since a busy machine can spoil one.
	if !slices.ContainsFunc(s.points, func(small *plan.Result) bool {
		return s.top.Timed.Seconds()/float64(n) >= 2*small.Timed.Seconds()/float64(small.Iterations)
	}) {
		return nil
	}
	n = max(int(min(float64(n)*math.Sqrt(length.Seconds()/s.top.Wall.Seconds()), mostIterations))/16, 2)
	times, err := a.quickest(ctx, s, 3, n, 4*n, 16*n)
	if times != nil && times[1].Seconds() > 4*steep*times[0].Seconds() && times[2].Seconds() > 4*steep*times[1].Seconds() {
		s.flag(GrowsWithN, "an operation takes %v at a b.N of %d, and %v at %d: "+growthCure, each(times[0], n), n, each(times[2], 16*n), 16*n)
	}
	return err
}

// checkDecay looks for an operation that starts quick and then stays many times slower, without a collection to explain it.
func (a *Auditor) checkDecay(ctx context.Context, s *subject) error {
	const slower = 6
	pace := func(r *plan.Result) float64 { return r.Timed.Seconds() / float64(r.Iterations) }
	quick := slices.MinFunc(s.points, func(a, b *plan.Result) int { return cmp.Compare(pace(a), pace(b)) })
	if pace(s.top) < slower*pace(quick) || s.top.Values["allocs/op"] > 0 || s.top.Crew > 1 {
		return nil
	}
	few, many := quick.Iterations, s.top.Iterations
	times, err := a.quickest(ctx, s, 3, few, many)
	if times != nil && times[1].Seconds()/float64(many) >= slower*times[0].Seconds()/float64(few) {
		s.flag(Decays, "an operation gets %.0f times slower between a b.N of %d and %d, as when scaling in place ends in denormal numbers: restore its input, or write to another buffer",
			times[1].Seconds()/float64(many)/(times[0].Seconds()/float64(few)), few, many)
	}
	return err
}

// checkSetup looks for a fixed cost that even the second of go test does not outweigh.
func (a *Auditor) checkSetup(ctx context.Context, s *subject) error {
	const least = 40 * time.Millisecond
	n := s.top.Iterations
	if n == 2 {
		return nil
	}
	split := func(two, many time.Duration) (setup time.Duration, dominates bool) {
		operation := plan.Seconds(max(many-two, 0).Seconds() / float64(n-2))
		return two - 2*operation, two-2*operation >= max(least, 4*operation)
	}
	if _, dominates := split(s.points[0].Timed, s.top.Timed); !dominates {
		return nil
	}
	times, err := a.quickest(ctx, s, 3, 2, n)
	if times == nil {
		return err
	}
	if setup, dominates := split(times[0], times[1]); dominates {
		s.flag(TimedSetup, "%v of each run is on the timer whatever b.N is, which is %.0f%% of what go test measures: call b.ResetTimer() after the setup, or use b.Loop",
			round(setup), 100*min(setup.Seconds()/plan.FullLength.Seconds(), 1))
	}
	return nil
}

// checkNoise compares a benchmark with itself in turns, which takes out the machine's own noise.
// It has half of the budget, and takes first those whose last two points disagree most.
func (a *Auditor) checkNoise(ctx context.Context) error {
	spread := func(s *subject) float64 {
		return math.Abs(math.Log(s.points[len(s.points)-1].Values[rule.Time] / s.top.Values[rule.Time]))
	}
	subjects := a.where(func(s *subject) bool { return s.sound() && s.top.Values[rule.Time] > 0 && s.price() < a.Budget/60 })
	slices.SortStableFunc(subjects, func(a, b *subject) int { return cmp.Compare(spread(b), spread(a)) })
	budget := &plan.Budget{Clock: a.Clock, Total: a.Budget / 2}
	for i, s := range subjects {
		if budget.Left() <= 0 {
			a.Log.Warn("the check for noise left out the steadiest %d of %d; a larger --budget checks more benchmarks", len(subjects)-i, len(subjects))
			break
		}
		var apart []float64
		var err error
		budget.Spend(func() { apart, err = a.pairsApart(ctx, s, 30*time.Millisecond, 6, 2) })
		if len(apart) > 0 {
			budget.Spend(func() { apart, err = a.pairsApart(ctx, s, 400*time.Millisecond, 10, 4) })
		}
		if err != nil {
			return err
		}
		if len(apart) > 0 {
			s.flag(TooNoisy, "two runs of the same code in turns often differ by %.0f%% or more: fix its seeds and inputs, keep sleeps and I/O out of it, or give it a larger threshold in the policy",
				100*(slices.Min(apart)-1))
		}
	}
	return nil
}

// pairsApart returns the ratios of the pairs that lie far apart, if that many of so many do.
func (a *Auditor) pairsApart(ctx context.Context, s *subject, length time.Duration, pairs, many int) (apart []float64, _ error) {
	const far = 1.25
	a.Log.Tick("comparing %s with itself", s.Name())
	for i := 0; i < pairs && (i < 4 || len(apart) > 0); i++ {
		ratio, err := a.ratio(ctx, [2]plan.Job{a.job(s, length), a.job(s, length)})
		if ratio == 0 {
			return nil, err
		}
		if ratio = max(ratio, 1/ratio); ratio > far {
			apart = append(apart, ratio)
		}
		if len(apart) == many {
			return apart, nil
		}
	}
	return nil, nil
}

func each(total time.Duration, n int) time.Duration { return round(total / time.Duration(n)) }

// round keeps three digits.
func round(d time.Duration) time.Duration {
	return d.Round(time.Duration(math.Pow10(int(math.Log10(float64(max(d, 100)))) - 2)))
}
