package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

// family returns a process and all below it that are alive.
func family(pid int) []int {
	pids := []int{pid}
	for i := 0; i < len(pids); i++ {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pids[i])) // the pattern is sound
		for _, list := range lists {
			text, _ := os.ReadFile(list) // the thread may have ended
			for field := range strings.FieldsSeq(string(text)) {
				child, _ := strconv.Atoi(field)
				pids = append(pids, child)
			}
		}
	}
	return pids
}

// status returns a size from a process's status in bytes, or 0 if it has ended.
func status(pid int, key string) int64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(text), "\n"+key+":")
	var kibibytes int64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}

// Peak returns the least that a running process and its children have held at once: all that they hold now, or the most that one ever has.
func Peak(pid int) (peak int64) {
	var now int64
	for _, member := range family(pid) {
		peak, now = max(peak, status(member, "VmHWM")), now+status(member, "VmRSS")
	}
	return max(peak, now)
}

// FinalPeak returns that of the largest of a process that has ended and its children, or 0 if that is not known.
// The kernel starts a child's count at its parent's, so only a higher figure is the child's own.
func FinalPeak(state *os.ProcessState) int64 {
	if peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss) << 10; peak > status(os.Getpid(), "VmHWM") { //nolint:unconvert // it has 32 bits on some systems
		return peak
	}
	return 0
}

// CPU returns what a running process and its children have used.
func CPU(pid int) (total time.Duration) {
	const scheduledTime, tick = 2, 10 * time.Millisecond
	for _, member := range family(pid) {
		// This is the clock of clock_getcpuclockid(3).
		var used syscall.Timespec
		_, _, _ = syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, uintptr(^member<<3|scheduledTime), uintptr(unsafe.Pointer(&used)), 0)
		total += time.Duration(used.Nano())
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", member))
		// These two fields hold the children that it has waited for.
		if fields := strings.Fields(string(text[strings.LastIndex(string(text), ")")+1:])); len(fields) > 14 {
			user, _ := strconv.Atoi(fields[13])
			system, _ := strconv.Atoi(fields[14])
			total += time.Duration(user+system) * tick
		}
	}
	return total
}

// Sleep is precise to some tens of microseconds. Go's timers wake an idle process only each millisecond.
func Sleep(d time.Duration) {
	length := syscall.NsecToTimespec(int64(d))
	_ = syscall.Nanosleep(&length, nil) // the caller looks at the clock again
}
