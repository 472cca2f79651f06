package workers

import (
	"math"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// Much of a shared machine's noise is time in which a worker was ready to run and had no core:
// another process had it, or the host did. This file takes that time out of a result.
// Time for which a benchmark sleeps or blocks is its own, and always stays in.

// threadUsage is what one thread did in one turn.
type threadUsage struct {
	ran    time.Duration // on a core, which the kernel counts without what the host took
	queued time.Duration // waiting for a core
	atWork bool          // when the turn ended
	awake  bool          // it was at work from start to end, and never slept
}

// usage is what a worker did in one turn.
type usage struct {
	// needed is how long the turn would have taken on a quiet machine. It is known
	// only if the threads at work never slept, and is 0 otherwise.
	needed time.Duration
	queued time.Duration // of the busiest thread, if it was busy
	ran    time.Duration // of all threads
	least  time.Duration // that all cores would need for that, as threads may keep each other waiting
}

func sumUsage(threads []threadUsage, cores int) (u usage) {
	var busiest, atWork time.Duration
	count, awake := 0, true
	for _, t := range threads {
		if u.ran += t.ran; t.ran > busiest {
			busiest, u.queued = t.ran, t.queued
		}
		if t.atWork {
			atWork, count, awake = atWork+t.ran, count+1, awake && t.awake
		}
	}
	if busiest < turnLength/3 && (!awake || count == 0) {
		u.queued = 0 // a sleeper queues only to be stopped and continued, and its sleep runs on meanwhile
	}
	if u.least = u.ran / time.Duration(max(cores, 1)); awake && count > 0 {
		u.needed = max(atWork/time.Duration(count), u.least)
	}
	return u
}

// turn is one stretch of a worker's running, on its own clock.
type turn struct {
	start, length time.Duration
	usage
}

// unseenLoss returns the share of a busy turn that is lost without showing in a queue: to the
// host, and to stopping and continuing. Only turns without sleep reveal it. The other turns of
// both sides are taken to lose as much, or code that sleeps for a moment would look slower than it is.
func unseenLoss(sides ...[]turn) float64 {
	const most = 0.25
	var lost, all time.Duration
	for _, turns := range sides {
		for _, t := range turns {
			if t.needed > 0 {
				lost, all = lost+max(t.length-t.needed-t.queued, 0), all+t.length
			}
		}
	}
	return min(lost.Seconds()/max(all, 1).Seconds(), most)
}

func (t turn) lost(unseen float64) time.Duration {
	if t.needed > 0 {
		return max(t.length-t.needed, 0)
	}
	busy := min(t.ran.Seconds()/max(t.length-t.queued, 1).Seconds(), 1)
	lost := plan.Seconds(busy*t.queued.Seconds() + unseen*min(t.ran, t.length).Seconds())
	return max(min(lost, t.length-t.least), 0)
}

// lostShare returns how much of the timed part was lost. If the timer
// was stopped and started on the way, the whole run stands in for that part.
func lostShare(turns []turn, start, timed time.Duration, unseen float64) float64 {
	if len(turns) == 0 {
		return 0
	}
	last, end := turns[len(turns)-1], start+timed
	if start < turns[0].start || end > last.start+last.length {
		start, end = turns[0].start, last.start+last.length
	}
	var lost float64
	for _, t := range turns {
		if overlap := min(end, t.start+t.length) - max(start, t.start); overlap > 0 {
			lost += overlap.Seconds() * t.lost(unseen).Seconds() / t.length.Seconds()
		}
	}
	return lost / max(end-start, 1).Seconds()
}

// discount corrects the figures that come from the timer of package testing. Those that a benchmark reports itself stay.
func discount(r *plan.Result, lost float64) {
	const printedPrecision = 1e-3
	if ratio := r.Values[rule.Time] * float64(r.Iterations) / r.Timed.Seconds(); !(math.Abs(ratio-1) < printedPrecision) || lost >= 1 {
		return
	}
	r.Values[rule.Time] *= 1 - lost
	for unit := range r.Values {
		if rule.RestatesTime(unit) {
			r.Values[unit] /= 1 - lost
		}
	}
}
