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

// player is one side of a pair.
type player struct {
	*session
	benchmark string
	threads   *threadSet
	turns     []turn
	inspected int // of its turns
}

// inspect looks at the threads after a turn. It costs least while the other side has its own.
func (p *player) inspect() {
	if p.inspected < len(p.turns) {
		p.turns[p.inspected].usage = p.threads.inspect()
		p.inspected++
	}
}

// takeTurns lets one side run at a time, until each has ended its benchmark.
func takeTurns(ctx context.Context, sessions [2]*session) error {
	cores := claimCore()
	defer cores.release()
	var players [2]*player
	for i, s := range sessions {
		s.pause()
		players[i] = &player{session: s, benchmark: s.waiting, threads: watchThreads(s.Pid, cores)}
		defer s.resume()
		defer players[i].threads.close()
	}
	for first := true; first || sessions[0].running != "" || sessions[1].running != ""; first = false {
		// A fixed length could keep step with the kernel's tick, or with a benchmark's own.
		length := turnLength*3/4 + rand.N(turnLength/2)
		for i, p := range players {
			if !first && p.running == "" {
				continue
			}
			if err := p.play(ctx, length, players[1-i]); err != nil {
				proc.Kill(sessions[0].Process)
				proc.Kill(sessions[1].Process)
				return err
			}
		}
	}
	players[0].inspect()
	players[1].inspect()
	unseen := unseenLoss(players[0].turns, players[1].turns)
	for _, p := range players {
		if result := p.outcome.Results[p.benchmark]; result != nil {
			discount(result, lostShare(p.turns, p.timerStart, result.Timed, unseen))
		}
	}
	return nil
}

// play runs one turn.
func (p *player) play(ctx context.Context, length time.Duration, other *player) error {
	p.inspect()
	p.resume()
	began := time.Now()
	if len(p.turns) == 0 {
		p.release(false)
		p.paired = true
	}
	other.inspect()
	sleepUntil(began.Add(length))
	// Events are read before the stop, which would make them look later than they were.
	err := cmp.Or(p.poll(), ctx.Err())
	if p.running != "" && p.overdue() {
		p.timeOut()
	}
	if err == nil {
		p.pause()
		p.turns = append(p.turns, turn{start: p.ownTime(began), length: time.Since(began)})
	}
	return err
}
