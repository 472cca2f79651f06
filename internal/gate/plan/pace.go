package plan

import (
	"cmp"
	"math"
	"time"

	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

const (
	// These two are package testing's own limits on b.N, and on its growth from one run to the next.
	mostIterations = 1e9
	mostGrowth     = 100

	// plainSwitches is a start, a reset and a stop. With more, the timer may be stopped inside the loop.
	plainSwitches = 3
)

// Pace sizes the samples of one benchmark on one side, from the runs so far.
type Pace struct {
	First *Result // one iteration
	Last  *Result // nil before a second run
}

func (p Pace) last() *Result { return cmp.Or(p.Last, p.First) }

func (p Pace) mayStopInLoop() bool { return p.First.Switches == 0 || p.First.Switches > plainSwitches }

// PerIteration returns the seconds that one more iteration takes, also with the timer stopped.
func (p Pace) PerIteration() float64 {
	r := p.last()
	cost := cmp.Or(r.Timed, r.Wall)
	switch {
	case r.Excess > 2*cost+p.First.Wall/2:
		cost = r.Excess // its setup grows with b.N, or it stops the timer
	case r.Excess == 0 && p.mayStopInLoop() && r.Switches > 2*p.First.Switches:
		cost = max(cost, r.Wall-p.First.Wall)
	}
	return max(cost.Seconds()/float64(r.Iterations), 1e-12)
}

// Loop returns how long the loop of the last run took.
func (p Pace) Loop() time.Duration { return Seconds(p.PerIteration() * float64(p.last().Iterations)) }

// Lasted reports whether the last run was not much shorter than length, or could not have been longer.
func (p Pace) Lasted(length time.Duration) bool {
	return p.Loop() >= length/2 || p.last().Iterations >= mostIterations/2
}

// Outweighing returns the iterations that take as long again as a run of one. That is 1, unless such a run is mostly a fixed cost inside the timer.
func (p Pace) Outweighing() int {
	const mostStep = 30 // so little growth is lost in the noise
	first, last, n := p.First.Timed.Seconds(), p.last().Timed.Seconds(), float64(p.last().Iterations)
	switch {
	case last >= first*n/2: // it grows with b.N
		return 1
	case last < first/2: // only the first run has paid for a cold start
		return 1
	}
	return int(min(1+(n-1)*first/max(last-first, first/mostStep), mostIterations))
}

// Setup returns what a run costs beside its loop.
func (p Pace) Setup() time.Duration { return max(p.First.Wall-p.First.Timed, 0) }

// Run returns a run that lasts about length, or the next step towards one.
func (p Pace) Run(length time.Duration) worker.Run {
	n := length.Seconds() / p.PerIteration()
	switch {
	case p.Last != nil:
		// A setup that grows with b.N can hide in the noise of the last run's.
		hidden := max(p.Last.Excess, p.First.Wall/8).Seconds() / float64(p.Last.Iterations)
		n = min(n, mostGrowth*mostGrowth*float64(p.Last.Iterations), max(8*length.Seconds()/hidden, mostGrowth*float64(p.Last.Iterations)))
	case p.Lasted(length):
	case !p.mayStopInLoop():
		return worker.Run{Length: length}
	default:
		// Package testing looks only at the timer, and would run such a benchmark for minutes.
		// Four iterations tell a stop in the loop from one in the setup.
		n = min(n, mostGrowth, max(4, length.Seconds()/p.First.Wall.Seconds()))
	}
	n = min(max(math.Round(n), 1), mostIterations)
	return worker.Run{Iterations: int(n), Length: Seconds(n * p.PerIteration())}
}

// Seconds turns seconds into a duration, which stays far from overflow.
func Seconds(s float64) time.Duration { return time.Duration(min(s, 1e7) * float64(time.Second)) }
