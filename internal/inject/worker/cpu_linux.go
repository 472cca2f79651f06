package worker

import (
	"math/bits"
	"runtime"
	"syscall"
	"unsafe"
)

// moveToCPU puts the calling thread on the nth processor that it may use, and
// then frees it again. The kernel leaves a thread where it is unless that processor gets busy.
func moveToCPU(n int) {
	var allowed, one [16]uint64
	if !affinity(syscall.SYS_SCHED_GETAFFINITY, &allowed) {
		return
	}
	count := 0
	for _, word := range allowed {
		count += bits.OnesCount64(word)
	}
	n %= count
	for cpu := 0; n >= 0; cpu++ {
		if bit := uint64(1) << (cpu % 64); allowed[cpu/64]&bit != 0 {
			if n--; n < 0 {
				one[cpu/64] = bit
			}
		}
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	affinity(syscall.SYS_SCHED_SETAFFINITY, &one)
	affinity(syscall.SYS_SCHED_SETAFFINITY, &allowed)
}

func affinity(call uintptr, mask *[16]uint64) bool {
	_, _, errno := syscall.RawSyscall(call, 0, unsafe.Sizeof(*mask), uintptr(unsafe.Pointer(mask)))
	return errno == 0
}
