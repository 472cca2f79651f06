package process

import (
	"math/rand/v2"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// cores is the core that a pair shares. On a shared host each core has its own
// speed of the moment, which cancels only if both sides run on the same one.
type cores struct {
	all    unix.CPUSet
	shared int
}

// claimCore picks the shared core, and keeps the calling goroutine off it.
func claimCore() *cores {
	runtime.LockOSThread()
	c := &cores{shared: -1}
	if unix.SchedGetaffinity(0, &c.all) != nil || c.all.Count() < 2 {
		return c
	}
	others := c.all
	for cpu, n := 0, rand.IntN(c.all.Count()); n >= 0; cpu++ {
		if c.all.IsSet(cpu) {
			if n--; n < 0 {
				c.shared = cpu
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

// wakeOnShared continues a worker on the shared core, and says when. Its threads are
// free again at once, so that no thread or child that they start inherits a single core.
func (c *cores) wakeOnShared(p *process, threads *worker.Threads) time.Time {
	threads.Confine(c.shared)
	defer threads.Free(c.shared)
	woken := time.Now()
	p.resume()
	return woken
}
