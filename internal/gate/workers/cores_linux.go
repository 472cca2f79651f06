package workers

import (
	"math/rand/v2"
	"runtime"

	"golang.org/x/sys/unix"
)

// cores is the core that a pair shares. On a shared host each core has its own
// speed of the moment, which cancels only if both sides run on the same one.
type cores struct{ all, shared unix.CPUSet }

// claimCore picks the shared core, and keeps the calling goroutine off it.
func claimCore() *cores {
	runtime.LockOSThread()
	c := &cores{}
	if unix.SchedGetaffinity(0, &c.all) != nil || c.all.Count() < 2 {
		return c
	}
	others := c.all
	for cpu, n := 0, rand.IntN(c.all.Count()); n >= 0; cpu++ {
		if c.all.IsSet(cpu) {
			if n--; n < 0 {
				c.shared.Set(cpu)
				others.Clear(cpu)
			}
		}
	}
	_ = unix.SchedSetaffinity(0, &others)
	return c
}

func (c *cores) release() {
	_ = unix.SchedSetaffinity(0, &c.all)
	runtime.UnlockOSThread()
}
