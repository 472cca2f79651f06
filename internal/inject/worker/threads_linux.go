package worker

import (
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

// Threads is those of one process, as /proc shows them. It allocates nothing after OpenThreads.
type Threads struct {
	folder  int
	known   []thread
	allowed cpuSet // when it was opened
	buffer  [8 << 10]byte
}

type thread struct {
	id, file int
	queued   time.Duration
}

const mostThreads = 1024

// OpenThreads never fails: where /proc does not tell, no thread has ever waited.
func OpenThreads(pid int) *Threads {
	folder, _ := syscall.Open("/proc/"+strconv.Itoa(pid)+"/task", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	return &Threads{folder: folder, allowed: coresOf(pid), known: make([]thread, 0, mostThreads)}
}

// Close closes its files.
func (t *Threads) Close() {
	for _, thread := range t.known {
		_ = syscall.Close(thread.file)
	}
	_ = syscall.Close(t.folder)
}

// Queued returns the sum of all threads' waits so far.
func (t *Threads) Queued() (sum time.Duration) {
	t.list()
	for i := range t.known {
		thread := &t.known[i]
		// The file holds the time on a core, the time in a queue, and a count. That of a thread that has ended is empty.
		if text := t.read(syscall.SYS_READ, thread.file); len(text) > 0 {
			_, rest := number(text)
			queued, _ := number(rest)
			thread.queued = time.Duration(queued)
		}
		sum += thread.queued
	}
	return sum
}

func (t *Threads) list() {
	const nameOffset = unsafe.Offsetof(syscall.Dirent{}.Name)
	for entries := t.read(syscall.SYS_GETDENTS64, t.folder); len(entries) > 0; {
		length := *(*uint16)(unsafe.Pointer(&entries[unsafe.Offsetof(syscall.Dirent{}.Reclen)]))
		if id, _ := number(entries[nameOffset:]); id > 0 {
			t.add(int(id))
		}
		entries = entries[length:]
	}
}

func (t *Threads) add(id int) {
	for _, thread := range t.known {
		if thread.id == id {
			return
		}
	}
	if len(t.known) == mostThreads {
		return
	}
	var name [32]byte
	_ = append(strconv.AppendInt(name[:0], int64(id), 10), "/schedstat"...)
	file, _, errno := syscall.RawSyscall(syscall.SYS_OPENAT, uintptr(t.folder), uintptr(unsafe.Pointer(&name)), syscall.O_RDONLY|syscall.O_CLOEXEC)
	if errno == 0 {
		t.known = append(t.known, thread{id: id, file: int(file)})
	}
}

// read returns the start of a file or folder. A raw call keeps the runtime from moving the goroutine to another thread.
func (t *Threads) read(call uintptr, file int) []byte {
	_, _, _ = syscall.RawSyscall(syscall.SYS_LSEEK, uintptr(file), 0, 0)
	n, _, errno := syscall.RawSyscall(call, uintptr(file), uintptr(unsafe.Pointer(&t.buffer)), uintptr(len(t.buffer)))
	if errno != 0 {
		return nil
	}
	return t.buffer[:n]
}

// number returns the number at the start of text, and what follows the byte after it.
func number(text []byte) (n int64, rest []byte) {
	for i, c := range text {
		if c < '0' || c > '9' {
			return n, text[i+1:]
		}
		n = 10*n + int64(c-'0')
	}
	return n, nil
}
