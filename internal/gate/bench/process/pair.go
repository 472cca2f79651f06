package process

import (
	"context"
	"math/rand/v2"

	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// runPair runs the benchmark at which both sides wait. Which goes first is left to chance.
func runPair(ctx context.Context, sessions [2]*session) error {
	if rand.IntN(2) == 0 {
		sessions[0], sessions[1] = sessions[1], sessions[0]
	}
	method := sessions[0].method()
	if !TakesTurns || method == worker.Sequential {
		return inSequence(ctx, sessions)
	}
	for _, s := range sessions {
		s.patience = 2 * s.job.Requests[s.request].Runs[s.waiting].Length
		defer func() { s.patience = 0 }()
	}
	if method == worker.Sliced {
		return inSlices(ctx, sessions)
	}
	return inLockstep(ctx, sessions)
}

func inSequence(ctx context.Context, sessions [2]*session) error {
	for _, s := range sessions {
		s.release(worker.Release{})
		if err := s.finish(ctx); err != nil {
			return err
		}
	}
	return nil
}
