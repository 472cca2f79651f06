package proc

import (
	"context"
	"sync"
	"time"
)

const (
	heartbeat = 250 * time.Millisecond
	// longestBeat is more than a busy machine keeps a process waiting.
	longestBeat = 8 * heartbeat
)

// Clock counts the time in which this process was not suspended. A process cannot
// see that it is stopped, only that its heartbeat has skipped, so a short stop counts.
type Clock struct {
	mu      sync.Mutex
	last    time.Time
	elapsed time.Duration
}

// StartClock returns a clock that is right until ctx ends.
func StartClock(ctx context.Context) *Clock {
	c := &Clock{last: time.Now()}
	go func() {
		beat := time.NewTicker(heartbeat)
		defer beat.Stop()
		for {
			select {
			case <-beat.C:
				c.Now()
			case <-ctx.Done():
				return
			}
		}
	}()
	return c
}

// Now returns the time since the clock was started.
func (c *Clock) Now() time.Duration { return c.at(time.Now()) }

func (c *Clock) at(now time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if gap := now.Sub(c.last); gap > 0 {
		if c.last = now; gap <= longestBeat {
			c.elapsed += gap
		}
	}
	return c.elapsed
}
