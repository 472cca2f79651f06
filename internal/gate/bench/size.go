package bench

import (
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// mostSizings ends the search for a b.N that lasts long enough, which a benchmark that ignores b.N never has.
const mostSizings = 5

// sizing is what runs of one length have shown. Short and long ones are kept apart, since a cache can make their iterations differ.
type sizing struct {
	paces  [2]plan.Pace
	misses int // runs in a row that were too short
	// least is the iterations that outweigh a fixed cost inside the timer, going by the run with the most.
	least, most int
	apart       bool // one side is over twice as fast at the same iterations
}

func firstSizing(c *plan.Case) (s sizing) {
	base, head := c.First[plan.Base], *c.First[plan.Head]
	if base != nil {
		// The head ran under a probe, which slows each system call.
		head.Wall = min(head.Wall, head.Timed+2*(base.Wall-base.Timed))
	}
	s.paces = [2]plan.Pace{{First: base}, {First: &head}}
	// Three iterations tell a slow operation from a fixed cost, such as a server's start. go test runs that many too.
	if s.least = 1; 3*head.Timed < plan.FullLength && (base == nil || 3*base.Timed < plan.FullLength) {
		s.least = 3
	}
	return s
}

func (b *Benchmark) sizing(long bool) *sizing {
	if !long {
		return &b.short
	}
	if b.long.paces[plan.Head].Last == nil {
		b.long = b.short
		b.long.misses = 0
	}
	return &b.long
}

// Paces size runs of any length.
func (b *Benchmark) Paces(long bool) [2]plan.Pace { return b.sizing(long).paces }

// Size returns the run of each side that lasts about length. They do the same iterations, so that a cost that depends
// on b.N cancels. Only in a long run does a side that is over twice as fast do more, as it would under go test.
func (b *Benchmark) Size(length time.Duration, long bool) (runs [2]worker.Run) {
	s := b.sizing(long)
	for _, side := range b.Sides() {
		pace := s.paces[side]
		runs[side] = pace.Run(length)
		if last := pace.Last; last != nil && s.misses == 0 && isNear(runs[side].Iterations, last.Iterations) {
			runs[side].Iterations = last.Iterations
		}
		if n := runs[side].Iterations; n > 0 && n < s.least {
			runs[side] = worker.Run{Iterations: s.least, Length: length}
		}
	}
	fewer, more := runs[plan.Base], runs[plan.Head]
	if fewer.Iterations > more.Iterations {
		fewer, more = more, fewer
	}
	if fewer.Iterations == 0 || long && s.apart {
		return runs
	}
	return [2]worker.Run{fewer, fewer}
}

func isNear(a, b int) bool { return 2*a < 3*b && 2*b < 3*a }

// Learn takes the results of such runs, and reports whether they were long enough to count.
func (b *Benchmark) Learn(length time.Duration, long bool, results [2]*plan.Result) bool {
	s, cut := b.sizing(long), false
	for _, side := range b.Sides() {
		s.paces[side].Last, cut = results[side], cut || results[side].Cut
	}
	if base, head := results[plan.Base], results[plan.Head]; base != nil && base.Iterations == head.Iterations {
		s.apart = max(base.Timed, head.Timed) > 2*min(base.Timed, head.Timed)
	}
	n := results[plan.Head].Iterations
	if n >= s.most && !cut {
		s.most, s.least = n, s.paces[plan.Head].Outweighing()
	}
	switch {
	case !cut && b.Lasted(length, long) && 2*n > s.least:
		s.misses = 0
		return true
	case s.misses >= mostSizings:
		return !cut
	}
	s.misses++
	return false
}

// Lasted reports whether its last runs were not much shorter than length. Of two with the same iterations, one is enough.
func (b *Benchmark) Lasted(length time.Duration, long bool) bool {
	base, head := b.Paces(long)[plan.Base], b.Paces(long)[plan.Head]
	switch {
	case base.Last == nil:
		return head.Lasted(length)
	case base.Last.Iterations == head.Last.Iterations:
		return base.Lasted(length) || head.Lasted(length)
	}
	return base.Lasted(length) && head.Lasted(length)
}
