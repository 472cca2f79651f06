package workers

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// threadSet is the threads of one worker, as /proc shows them while it is stopped.
type threadSet struct {
	*cores
	folder  *os.File
	threads map[int]*thread
	pinned  int // a thread, or 0
}

// thread holds its files open, and their counters as of the last turn.
type thread struct {
	syscall, schedstat, status *os.File

	ran, queued time.Duration
	sleeps      int // 0 unless it was at work
}

func watchThreads(pid int, c *cores) *threadSet {
	t := &threadSet{cores: c, threads: map[int]*thread{}}
	t.folder, _ = os.Open(fmt.Sprintf("/proc/%d/task", pid))
	t.inspect()
	return t
}

// inspect returns what the threads did in the last turn, and prepares the next. If one thread alone was at
// work, it gets the shared core. The others stay free, so concurrent code and the collector have all cores.
func (t *threadSet) inspect() usage {
	var all []threadUsage
	busy, count := 0, 0
	for _, id := range t.list() {
		used := t.threads[id].read()
		if all = append(all, used); used.atWork {
			busy, count = id, count+1
		}
	}
	if count > 1 {
		busy = 0
	}
	if count > 0 && busy != t.pinned && t.shared.Count() > 0 {
		t.unpin()
		if t.pinned = busy; busy != 0 {
			_ = unix.SchedSetaffinity(busy, &t.shared)
		}
	}
	return sumUsage(all, t.all.Count())
}

func (t *threadSet) list() (ids []int) {
	_, _ = t.folder.Seek(0, 0)
	names, _ := t.folder.Readdirnames(-1)
	for _, name := range names {
		id, _ := strconv.Atoi(name)
		if ids = append(ids, id); t.threads[id] != nil {
			continue
		}
		open := func(file string) *os.File {
			f, _ := os.Open(t.folder.Name() + "/" + name + "/" + file) // a missing one reads as empty
			return f
		}
		t.threads[id] = &thread{syscall: open("syscall"), schedstat: open("schedstat"), status: open("status")}
		// A new thread inherits the affinity of the one that made it.
		_ = unix.SchedSetaffinity(id, &t.all)
	}
	return ids
}

func (t *thread) read() (used threadUsage) {
	var buffer [4096]byte
	text := func(file *os.File) []byte {
		n, _ := file.ReadAt(buffer[:], 0)
		return buffer[:n]
	}
	if fields := bytes.Fields(text(t.schedstat)); len(fields) >= 2 {
		ran, queued := time.Duration(firstNumber(fields[0])), time.Duration(firstNumber(fields[1]))
		used.ran, used.queued, t.ran, t.queued = ran-t.ran, queued-t.queued, ran, queued
	}
	before := t.sleeps
	if used.atWork, t.sleeps = atWork(text(t.syscall)), 0; used.atWork {
		_, count, _ := bytes.Cut(text(t.status), []byte("\nvoluntary_ctxt_switches:\t"))
		t.sleeps = int(firstNumber(count))
		used.awake = before > 0 && t.sleeps <= before+1 // the stop is one
	}
	return used
}

func firstNumber(text []byte) int64 {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	n, _ := strconv.ParseInt(string(line), 10, 64)
	return n
}

// atWork reports whether a thread was stopped anywhere but in one of the calls in which the runtime idles.
func atWork(syscall []byte) bool {
	first, _, _ := bytes.Cut(syscall, []byte(" "))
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
	t.list()
	t.unpin()
	for _, thread := range t.threads {
		for _, file := range []*os.File{thread.syscall, thread.schedstat, thread.status} {
			_ = file.Close()
		}
	}
	_ = t.folder.Close()
}
