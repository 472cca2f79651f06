package fanout

import (
	"runtime"
	"sync/atomic"
)

// linger is how many pauses a helper waits for another job before it ends.
// Waking a thread takes about as long as a pass over 1 MiB, so a helper that
// ended at once would miss most of each job in a burst.
const linger = 32

// Team runs bursts of short jobs that never block. The zero Team is ready, and
// needs no closing: its goroutines end by themselves.
type Team struct {
	current atomic.Pointer[job]
	helpers atomic.Int64
}

type job struct {
	task   func(i int)
	shares []share // one a worker
	left   atomic.Int64
}

// share is a run of tasks. A worker starts on the same share of every job, so
// that a second pass over some data finds it in that core's cache.
type share struct {
	next atomic.Int64
	end  int64
	_    [48]byte // a cache line each
}

// Do runs tasks 0 to n-1. The caller works too, and never waits for a helper to
// start. Of concurrent callers, the helpers join the latest.
func (t *Team) Do(n int, task func(i int)) {
	workers := Workers(n)
	if workers == 1 {
		for i := range n {
			task(i)
		}
		return
	}
	j := &job{task: task, shares: make([]share, workers)}
	j.left.Store(int64(n))
	for w := range j.shares {
		j.shares[w].next.Store(int64(w * n / workers))
		j.shares[w].end = int64((w + 1) * n / workers)
	}
	t.current.Store(j)
	for h := t.helpers.Load(); h < int64(workers-1); h = t.helpers.Load() {
		if t.helpers.CompareAndSwap(h, h+1) {
			go t.help(int(h + 1))
		}
	}
	j.work(0)
	for j.left.Load() > 0 {
		pause(func() bool { return j.left.Load() == 0 })
	}
	t.current.CompareAndSwap(j, nil)
}

// work does the worker's own share, then what is left of the others.
func (j *job) work(worker int) {
	for k := range j.shares {
		s := &j.shares[(worker+k)%len(j.shares)]
		for s.next.Load() < s.end {
			if i := s.next.Add(1) - 1; i < s.end {
				j.task(int(i))
				j.left.Add(-1)
			}
		}
	}
}

// help stays for as long as a job is open, even with nothing to do. If its
// thread was woken on the caller's core, staying runnable is what gets it moved.
func (t *Team) help(worker int) {
	defer t.helpers.Add(-1)
	for idle := 0; idle < linger; idle++ {
		j := t.current.Load()
		if j != nil {
			j.work(worker)
			idle = 0
		}
		pause(func() bool { return t.current.Load() != j })
	}
}

// pause spins for a few microseconds, then lets other goroutines have the core.
func pause(over func() bool) {
	for range 4096 {
		if over() {
			return
		}
	}
	runtime.Gosched()
}
