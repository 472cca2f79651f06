package plan

import (
	"context"
	"errors"
	"math"
	"time"
)

// MoreTime ends the note of a row that the run's deadline left open.
const MoreTime = "; raise --max-time or narrow --bench"

// TimeLeft returns how long the whole run may still take.
func TimeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return Seconds(math.Inf(1))
}

// IsLate reports whether the run's time is over. It then gives a verdict on what it has.
func IsLate(ctx context.Context) bool { return errors.Is(ctx.Err(), context.DeadlineExceeded) }

// UnlessLate drops the error of work that the deadline has ended.
func UnlessLate(ctx context.Context, err error) error {
	if IsLate(ctx) {
		return nil
	}
	return err
}
