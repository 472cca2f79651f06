package workers

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"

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

// threadSet is the threads of one worker.
type threadSet struct {
	*cores
	folder *os.File
	states map[int]*os.File
	pinned int // a thread, or 0
}

func watchThreads(pid int, c *cores) *threadSet {
	t := &threadSet{cores: c, states: map[int]*os.File{}}
	if c.shared.Count() > 0 {
		t.folder, _ = os.Open(fmt.Sprintf("/proc/%d/task", pid))
	}
	return t
}

// gather prepares a stopped worker's next turn. If one thread alone was at work, it
// gets the shared core. The others stay free, so concurrent code and the collector have all cores.
func (t *threadSet) gather() {
	if t.folder == nil {
		return
	}
	_, _ = t.folder.Seek(0, 0)
	names, _ := t.folder.Readdirnames(-1)
	busy, count := 0, 0
	for _, name := range names {
		id, _ := strconv.Atoi(name)
		if t.states[id] == nil {
			t.states[id], _ = os.Open(t.folder.Name() + "/" + name + "/syscall")
			// A new thread inherits the affinity of the one that made it.
			_ = unix.SchedSetaffinity(id, &t.all)
		}
		if atWork(t.states[id]) {
			busy, count = id, count+1
		}
	}
	if count > 1 {
		busy = 0
	}
	if count > 0 && busy != t.pinned {
		t.unpin()
		if t.pinned = busy; busy != 0 {
			_ = unix.SchedSetaffinity(busy, &t.shared)
		}
	}
}

// atWork reports whether a thread was stopped anywhere but in one of the calls in which the runtime idles.
func atWork(state *os.File) bool {
	var text [16]byte
	n, _ := state.ReadAt(text[:], 0)
	first, _, _ := bytes.Cut(text[:n], []byte(" "))
	call, err := strconv.Atoi(string(first))
	switch call {
	case unix.SYS_FUTEX, unix.SYS_NANOSLEEP, unix.SYS_EPOLL_PWAIT, unix.SYS_RESTART_SYSCALL, unix.SYS_SCHED_YIELD:
		return false
	}
	return err == nil
}

func (t *threadSet) unpin() {
	if t.pinned != 0 {
		_ = unix.SchedSetaffinity(t.pinned, &t.all)
	}
}

func (t *threadSet) close() {
	t.gather()
	t.unpin()
	for _, state := range t.states {
		_ = state.Close()
	}
	_ = t.folder.Close()
}
