//go:build amd64 || arm64

package worker

import (
	"os"
	"syscall"
	"unsafe"
)

// The assembly reads these.
//
//nolint:unused // the linter does not
var (
	stoppedFor  unsafe.Pointer // to the word that ClockVariable describes
	systemClock uintptr        // the kernel's clock_gettime
)

// replaceClock makes the runtime call ownClock where it would call the kernel's
// clock_gettime. It reports false if the runtime has no such function to call.
func replaceClock() bool

// useOwnClock stops every clock of the process while the gate has it stopped. So
// package testing times only this side's turns, a benchmark's own timing is right
// too, and a ticker fires as often for each second of work as under go test.
func useOwnClock(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	word, err := syscall.Mmap(int(file.Fd()), 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return false
	}
	stoppedFor = unsafe.Pointer(&word[0])
	return replaceClock()
}
