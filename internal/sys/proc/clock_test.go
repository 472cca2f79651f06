package proc

import (
	"testing"
	"time"
)

func TestTheClockStandsStillWhileSuspended(t *testing.T) {
	start := time.Now()
	c := &Clock{last: start}
	c.at(start.Add(heartbeat))
	c.at(start.Add(time.Hour))
	if got := c.at(start.Add(time.Hour + heartbeat)); got != 2*heartbeat {
		t.Errorf("two beats around an hour's stop took %v", got)
	}
}
