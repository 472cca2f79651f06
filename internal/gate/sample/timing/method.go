package timing

import (
	"math"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/bench/lockstep"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/sample"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

const (
	// turnLength is short against the machine's changes of speed, and long against the cost of a hand-over.
	turnLength = time.Millisecond
	// wakeLength is the turn that it takes for each goroutine of RunParallel, so that waking them all is a few percent of it.
	wakeLength = 50 * time.Microsecond
	// longOperation is where slices of time follow the machine better than turns of one iteration.
	longOperation = 10 * time.Millisecond
	// manyCores tells concurrent code from a loop beside its collector.
	manyCores = 1.4
)

// state is what the meter has learnt of one benchmark.
type state struct {
	*bench.Benchmark
	overhead time.Duration // of its last pair, beside the runs
	toll     time.Duration // of its dear siblings

	// inPlace is its last pair that ran after its siblings.
	inPlace [2]*plan.Result
	// solo is its last pair whose sides ran one after the other.
	solo   [2]*plan.Result
	usage  [2]lockstep.Usage
	crew   int // the most goroutines of RunParallel in any run; a short one can end before all have begun
	doubts int // such pairs in which it seemed to wait
	chosen bool
	method worker.Method
	reader lockstep.Reader

	lost map[string][2]int // by unit, the samples of each side that are missing or not finite
}

// mustFollowSiblings is false only where there is a run with siblings to compare with.
// Where only the setup is reached, the changed code may be in a sibling.
func (s *state) mustFollowSiblings() bool {
	return s.inPlace[plan.Head] == nil || s.Added() || s.Needs.Siblings || s.Reach == plan.Setup
}

// length lets a short pair last as long as the setup that it pays for, and outweigh a setup that is inside the timer.
func (s *state) length(r sample.Request) time.Duration {
	const outweigh, mostStretch, mostLength = 10, 8, 200 * time.Millisecond
	length := r.Length
	if s.isCommand() {
		// Each of its iterations is a new process, and tells as much as a pair of another benchmark.
		length = max(length, mostLength)
	}
	for _, side := range s.Sides() {
		if pace := s.Paces(false)[side]; !r.Long && pace.Last != nil {
			inside := pace.First.Timed - plan.Seconds(2*pace.PerIteration())
			length = max(length, min(max(pace.Setup(), outweigh*inside), mostStretch*r.Length, mostLength))
		}
	}
	return length
}

// choose picks the most precise method that shows what go test would, once a pair by itself has run.
func (s *state) choose(results [2]*plan.Result) {
	s.solo = results
	for side, r := range results {
		s.usage[side] = lockstep.UsageOf(r)
	}
	base, head := s.usage[plan.Base], s.usage[plan.Head]
	paced, sliceable := base.Paced && head.Paced, !s.stopsTimer(plan.Base) && !s.stopsTimer(plan.Head)
	switch {
	case s.HasLatency():
		s.method, s.chosen = worker.Sequential, true
		return
	case s.isCommand():
		s.method, s.chosen = worker.Lockstep, true
		return
	case base.Waits || head.Waits:
		s.method = worker.Sequential
		s.doubts++
	case paced && (s.slowest(false) < longOperation.Seconds() || !sliceable):
		s.method = worker.Lockstep
	case sliceable:
		s.method = worker.Sliced
	default:
		s.method = worker.Sequential
	}
	// The host can take a core for as long as a short run lasts, which looks like a wait.
	s.chosen = s.doubts > 1 || !base.Waits && !head.Waits
}

// isCommand reports whether it is a benchmarks.Command. That waits for its program, but leaves nothing running between two iterations.
func (s *state) isCommand() bool { return s.StartsCommand() && !s.HasLatency() }

// stopsTimer reports whether its timed part is in pieces, which the gate could not find among slices.
func (s *state) stopsTimer(side int) bool {
	const stopAndStart = 6 // in the setup, with a reset and those of package testing
	first, solo := s.First[side], s.solo[side]
	return first.Switches >= stopAndStart || solo.Switches > 2*solo.Iterations && solo.Switches > 2*first.Switches+2
}

// slowest returns the seconds of an iteration on the slower side.
func (s *state) slowest(long bool) float64 {
	paces := s.Paces(long)
	return max(paces[plan.Base].PerIteration(), paces[plan.Head].PerIteration())
}

func (s *state) isConcurrent() bool {
	return s.isCommand() || max(s.usage[plan.Base].Cores, s.usage[plan.Head].Cores) > manyCores || s.crew > 1
}

// runs returns what each side is asked for.
func (s *state) runs(r sample.Request) [2]worker.Run {
	runs := s.Size(s.length(r), r.Long)
	for side := range runs {
		run := &runs[side]
		run.Wait = s.Meeting()
		if !s.chosen || s.Added() || run.Iterations == 0 || runs[plan.Base].Iterations != runs[plan.Head].Iterations {
			continue
		}
		turn := max(turnLength, wakeLength*time.Duration(s.crew))
		pacedEach := float64(s.solo[side].Paced) / float64(s.solo[side].Iterations)
		run.Method, run.OneCore = s.method, !s.isConcurrent()
		run.Stride = int(max(math.Round(pacedEach*turn.Seconds()/s.slowest(r.Long)), 1))
	}
	return runs
}

func (s *state) whyNoTurns() string {
	if s.HasLatency() {
		return ""
	}
	if s.usage[plan.Base].Waits || s.usage[plan.Head].Waits {
		return "its sides could not take turns, as it waits for something that would go on meanwhile"
	}
	return "its sides could not take turns, as it times itself in a way that they would disturb"
}

// like names how it is measured.
func (s *state) like() string {
	name := [...]string{worker.Sequential: "sequential", worker.Sliced: "sliced", worker.Lockstep: "lockstep"}[s.method]
	if s.isConcurrent() {
		return name + ", concurrent"
	}
	return name
}
