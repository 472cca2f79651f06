package worker

import (
	"testing"
	"time"
)

// ramp watches the runs of a benchmark that loops over b.N, after its first.
//
// Package testing sizes b.N by the timer alone. A benchmark that prepares b.N
// inputs before it resets the timer can then take minutes for a sample of
// milliseconds. So here b.N grows only as far as the wall clock allows.
type ramp struct {
	length time.Duration // 0 if b.N is given
	first  time.Duration // the whole run of one iteration

	// Of the last run.
	n           int
	timed, wall time.Duration
	cut         bool
}

// excess is what the last run's further iterations have cost, timed or not.
func (r *ramp) excess() time.Duration { return max(r.wall-r.first, 0) }

func (r *ramp) watch(b *testing.B) {
	field := fieldOf(b, "benchFunc")
	if !field.IsValid() {
		return
	}
	if f, ok := field.Interface().(func(*testing.B)); ok {
		r.n, r.wall = 1, r.first
		set(b, func(b *testing.B) { r.run(b, f) }, "benchFunc")
	}
}

func (r *ramp) run(b *testing.B, f func(*testing.B)) {
	if allowed := max(3*r.length, r.first); r.length > 0 {
		if r.excess() > allowed*3/4 && set(b, r.length, "duration") { // which ends package testing's search
			b.N, r.cut = r.n, true
			return
		}
		// At first, all of a run may be the cost of its one iteration.
		each := max(r.excess(), 1).Seconds() / float64(max(r.n-1, 1))
		if r.n == 1 {
			each = r.first.Seconds()
		}
		b.N = int(min(float64(b.N), 100*float64(r.n), float64(r.n+1)+allowed.Seconds()/each)) //nolint:staticcheck // package testing reads it back
	}
	began := ownTime()
	f(b)
	r.n, r.timed, r.wall = b.N, b.Elapsed(), ownTime()-began
}
