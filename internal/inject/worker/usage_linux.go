package worker

import (
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// usage is the clocks of the process and of the calling thread.
type usage struct {
	wall, process, queued time.Duration
	// These three are the thread's.
	id     int
	ran    time.Duration
	sleeps int64
}

var ownThreads = sync.OnceValue(func() *Threads { return OpenThreads(os.Getpid()) })

// beginUsage and endUsage read the same in opposite orders, so that the slow readings lie outside the turn.
func beginUsage() usage {
	queued := ownThreads().Queued()
	u := readClocks()
	u.queued = queued
	return u
}

func endUsage() usage {
	u := readClocks()
	// The kernel adds a wait to its count only when the thread gets a core.
	_, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0)
	u.queued = ownThreads().Queued()
	return u
}

func readClocks() usage {
	const processClock, threadClock, ofThread = 2, 3, 1
	var r syscall.Rusage
	_ = syscall.Getrusage(ofThread, &r)
	return usage{
		id: syscall.Gettid(), sleeps: int64(r.Nvcsw), //nolint:unconvert // it is an int32 on some systems
		process: readClock(processClock), ran: readClock(threadClock), wall: time.Since(epoch),
	}
}

func readClock(id uintptr) time.Duration {
	var t syscall.Timespec
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, id, uintptr(unsafe.Pointer(&t)), 0)
	return time.Duration(t.Nano())
}

// since returns the turn between two readings.
func (u usage) since(began usage, timed time.Duration) Turn {
	t := Turn{Timed: timed, Wall: u.wall - began.wall, CPU: u.process - began.process, Lost: u.queued - began.queued}
	if u.id == began.id && u.sleeps == began.sleeps {
		// A thread that never slept has lost all that it did not run, also what the host took.
		t.Lost = max(t.Lost, t.Wall-(u.ran-began.ran))
	}
	return t
}
