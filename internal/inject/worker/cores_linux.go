package worker

import (
	"syscall"
	"unsafe"
)

// cpuSet is the kernel's, for up to 4,096 cores.
type cpuSet [4096 / bitsPerWord]uint

const bitsPerWord = 8 * int(unsafe.Sizeof(uint(0)))

func coresOf(thread int) (s cpuSet) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_GETAFFINITY, uintptr(thread), unsafe.Sizeof(s), uintptr(unsafe.Pointer(&s)))
	return s
}

func (s cpuSet) giveTo(thread int) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_SETAFFINITY, uintptr(thread), unsafe.Sizeof(s), uintptr(unsafe.Pointer(&s)))
}

// only returns the empty set, which the kernel refuses, for a core that is not known.
func only(core int) (s cpuSet) {
	if core >= 0 && core < len(s)*bitsPerWord {
		s[core/bitsPerWord] = 1 << (core % bitsPerWord)
	}
	return s
}

func currentCore() int {
	var core uint32
	if _, _, errno := syscall.RawSyscall(getcpuCall, uintptr(unsafe.Pointer(&core)), 0, 0); errno != 0 {
		return -1
	}
	return int(core)
}

// Confine keeps the threads to one core until Free. Two cores of a virtual machine may be one real one, so
// a thread that only wakes on the other core slows this one. A thread that has chosen its own cores keeps them.
func (t *Threads) Confine(core int) { t.move(t.allowed, only(core)) }

// Free also frees a thread that was started meanwhile, and has inherited the one core.
func (t *Threads) Free(core int) { t.move(only(core), t.allowed) }

func (t *Threads) move(from, to cpuSet) {
	t.list()
	for _, thread := range t.known {
		if coresOf(thread.id) == from {
			to.giveTo(thread.id)
		}
	}
}
