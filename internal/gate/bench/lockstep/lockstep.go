// Package lockstep finds from the turns of a pair how long each side would have taken on a quiet machine.
//
// A trimmed mean of the turns would do that too, but it also drops a cost that only some turns pay, such as a flush
// or a collection. So every turn counts, and is only excused for what the kernel says that it waited for a core.
package lockstep

import (
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Reader reads the pairs of one benchmark. The zero value is ready.
type Reader struct {
	// cores is how many each side keeps busy, from the last pair that showed it.
	cores [2]float64
}

// turn is in seconds.
type turn struct{ needed, excused float64 }

// Needed returns what is left of each side's time on the timer.
func (r *Reader) Needed(results [2]*plan.Result) (needed [2]time.Duration) {
	var turns [2][]turn
	var rest [2]time.Duration
	for side, result := range results {
		var all []worker.Turn
		all, rest[side] = turnsOf(result)
		turns[side] = r.excuse(side, all)
	}
	if results[plan.Head].Slices == nil && len(turns[plan.Base]) == len(turns[plan.Head]) {
		forgive(turns)
	}
	for side := range needed {
		var sum float64
		for _, t := range turns[side] {
			sum += t.needed
		}
		needed[side] = max(rest[side]+plan.Seconds(sum), 1)
	}
	return needed
}

// turnsOf returns the turns of a run's timed part, and what the timer has beyond them.
func turnsOf(result *plan.Result) (turns []worker.Turn, rest time.Duration) {
	if result.Slices != nil {
		return timedSlices(result), 0
	}
	rest = result.Timed
	for _, t := range result.Turns {
		rest -= t.Timed
	}
	return result.Turns, max(rest, 0)
}

// timedSlices returns the part of each slice for which the timer ran. If that was stopped and started on the way, all slices have their share.
func timedSlices(result *plan.Result) (turns []worker.Turn) {
	first, last := result.Slices[0], result.Slices[len(result.Slices)-1]
	start, end, share := result.TimerStart, result.TimerStart.Add(result.Timed), 1.0
	if over := last.Start.Add(last.Wall); end.After(over) {
		start, end, share = first.Start, over, result.Timed.Seconds()/over.Sub(first.Start).Seconds()
	}
	for _, s := range result.Slices {
		if overlap := min(end.Sub(s.Start), s.Wall) - max(start.Sub(s.Start), 0); overlap > 0 {
			s.Timed = plan.Seconds(share * overlap.Seconds())
			turns = append(turns, s.Turn)
		}
	}
	return turns
}

// excuse takes out of each turn what its threads waited for a core. Those waits overlap, and some delay
// nothing, so no turn gets shorter than its CPU time on the cores that the side usually keeps busy.
func (r *Reader) excuse(side int, all []worker.Turn) (turns []turn) {
	if len(all) == 0 {
		return nil
	}
	cores := r.busyCores(side, all)
	var shares []float64
	for _, t := range all {
		shares = append(shares, t.Timed.Seconds()/max(t.Wall, 1).Seconds())
	}
	timedShare := stats.Median(shares)
	for _, t := range all {
		wall, timed := t.Wall.Seconds(), t.Timed.Seconds()
		whole := min(max(t.CPU.Seconds()/cores, wall-t.Lost.Seconds()), wall)
		// The wait may have come with the timer stopped.
		needed := max(min(timed, whole*timedShare), timed-(wall-whole))
		turns = append(turns, turn{needed, timed - needed})
	}
	return turns
}

// busyCores goes by the turns that nothing has disturbed.
func (r *Reader) busyCores(side int, all []worker.Turn) float64 {
	const fewest = 3
	var quiet, every []float64
	for _, t := range all {
		cores := t.CPU.Seconds() / max(t.Wall, 1).Seconds()
		if every = append(every, cores); t.Lost < t.Wall/10 {
			quiet = append(quiet, cores)
		}
	}
	if len(quiet) >= fewest {
		r.cores[side] = stats.Median(quiet)
	}
	cores := r.cores[side]
	if cores == 0 {
		slices.Sort(every)
		cores = every[len(every)*3/4]
	}
	// Up to a fifth of a second core is the runtime's idle threads, which spin for work, and make nothing faster.
	const idle, real = 1.2, 1.5
	return max(min(cores, 1+(cores-idle)*(real-1)/(real-idle)), 1)
}

// forgive allows for the cold caches of a turn that has lost its core. Such a turn may come nearer
// to the usual ratio of the sides, by no more than it lost, and no more than a quarter of a turn.
func forgive(turns [2][]turn) {
	var ratios, lengths []float64
	for i, base := range turns[plan.Base] {
		if head := turns[plan.Head][i]; base.needed > 0 && head.needed > 0 {
			ratios, lengths = append(ratios, head.needed/base.needed), append(lengths, min(base.needed, head.needed))
		}
	}
	if len(ratios) == 0 {
		return
	}
	usual, most := stats.Median(ratios), stats.Median(lengths)/4
	for i := range turns[plan.Base] {
		base, head := &turns[plan.Base][i], &turns[plan.Head][i]
		if excess := head.needed - usual*base.needed; excess > 0 {
			head.needed -= min(excess, head.excused, most)
		} else {
			base.needed -= min(-excess/usual, base.excused, most)
		}
	}
}

// Usage is what a run by itself shows of how it could share the machine.
type Usage struct {
	// Paced says that most of its time is in loops that can hand over.
	Paced bool
	// Waits says that for a tenth of its time no thread wants a core. A server, a device
	// or a timer then works for it, which would go on for free during the other side's turns.
	Waits bool
	Cores float64
}

// UsageOf reads a run that had the machine to itself.
func UsageOf(result *plan.Result) (u Usage) {
	var sum worker.Turn
	for _, t := range result.Turns {
		if t.Timed > t.Wall/100 { // and not the setup
			sum = worker.Turn{Timed: sum.Timed + t.Timed, Wall: sum.Wall + t.Wall, CPU: sum.CPU + t.CPU, Lost: sum.Lost + t.Lost}
		}
	}
	if u.Paced = result.Paced > 0 && sum.Timed > result.Timed/2; !u.Paced && result.Whole != nil {
		sum = *result.Whole
	}
	u.Waits = sum.CPU == 0 || sum.Wall-sum.CPU-sum.Lost > result.Timed/10
	u.Cores = sum.CPU.Seconds() / max(sum.Wall, 1).Seconds()
	return u
}
