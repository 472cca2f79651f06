package counts

import (
	"math"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

const (
	// leastWork is the instructions that a sample has at least, and at most twice.
	leastWork      = 4 << 20
	mostIterations = 1 << 22
	// mostToggled is for a benchmark that stops its timer in each iteration, where each stop is a dump or a trap.
	mostToggled = 32
	mostGrowth  = 64
	// longestLoop bounds a benchmark that sleeps, or prepares b.N inputs before its timer starts.
	longestLoop = 3 * time.Second

	// dearLead is a parent's setup that costs more under callgrind than it does to switch that off and on.
	dearLead = 60 * time.Millisecond
)

// ladder is the runs of one benchmark in one process: one iteration, and then more.
// The difference of the last and the first is free of setup, also of that inside the timer.
//
// The number of iterations is a power of two that follows from the count and not
// from the time, so that it is the same in each run of the gate.
type ladder struct {
	*bench.Benchmark
	goal      int // 0 while it is to be found
	one, last *plan.Result
	done      bool
}

// climb takes the result of the last request, and returns the iterations of the next, or 0.
func (l *ladder) climb(result *plan.Result) int {
	switch {
	case l.done || result == nil:
		return 0
	case result.Count == nil:
		return 1
	case l.one == nil:
		l.one = result
	}
	if l.last = result; l.goal == 0 {
		if n := l.larger(); n > result.Iterations {
			return n
		}
		l.goal = result.Iterations
	}
	if l.done = result.Iterations == l.goal; l.done {
		return 0
	}
	return l.goal
}

// larger returns the next size to try.
func (l *ladder) larger() int {
	n := float64(l.last.Iterations)
	if l.last == l.one {
		return powerOfTwo(min(leastWork/float64(max(l.one.Count.Total, 1)), mostToggled/2))
	}
	each := max(float64(l.last.Count.Total-l.one.Count.Total)/(n-1), 1)
	most := min(mostGrowth*n, mostIterations, (n-1)*longestLoop.Seconds()/max(l.last.Wall-l.one.Wall, 1).Seconds()/2)
	if l.last.Switches-l.one.Switches >= l.last.Iterations-1 {
		most = min(most, mostToggled)
	}
	return powerOfTwo(min(leastWork/each, most))
}

// powerOfTwo rounds up, to 2 or more.
func powerOfTwo(n float64) int { return 1 << int(math.Ceil(math.Log2(max(n, 2)))) }
