package workers

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/tensorbench/tensorbench/internal/sys/proc"
)

// turnLength is short against the machine's changes of speed, and long against the cost of a switch.
const turnLength = 1500 * time.Microsecond

// runPair runs the benchmark at which both sides wait.
func (pool *Pool) runPair(ctx context.Context, sessions [2]*session) error {
	if rand.IntN(2) == 0 {
		sessions[0], sessions[1] = sessions[1], sessions[0]
	}
	if sessions[0].ownClock && sessions[1].ownClock {
		return takeTurns(ctx, sessions)
	}
	pool.Log.Warn("on this system the two sides cannot take turns, so they run one after the other, which is noisier")
	for _, s := range sessions {
		s.release(false)
		if err := s.until(ctx, func() bool { return s.running == "" }); err != nil {
			return err
		}
	}
	return nil
}

// takeTurns lets one side run at a time, until each has ended its benchmark.
func takeTurns(ctx context.Context, sessions [2]*session) error {
	cores := claimCore()
	defer cores.release()
	var threads [2]*threadSet
	for i, s := range sessions {
		s.pause()
		threads[i] = watchThreads(s.Pid, cores)
		defer s.resume()
		defer threads[i].close()
	}
	for first := true; first || sessions[0].running != "" || sessions[1].running != ""; first = false {
		// A fixed length could keep step with the kernel's tick, or with a benchmark's own.
		length := turnLength*3/4 + rand.N(turnLength/2)
		for i, s := range sessions {
			if !first && s.running == "" {
				continue
			}
			if s.resume(); first {
				s.release(false)
				s.paired = true
			}
			end := time.Now().Add(length)
			threads[1-i].gather()
			sleepUntil(end)
			// Events are read before the stop, which would make them look later than they were.
			err := cmp.Or(s.poll(), ctx.Err())
			if s.running != "" && s.overdue() {
				s.timeOut()
			}
			if err != nil {
				proc.Kill(sessions[0].Process)
				proc.Kill(sessions[1].Process)
				return err
			}
			s.pause()
		}
	}
	return nil
}
