//go:build amd64 || arm64

package counter

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// event is the counter of one thread, outside the kernel.
type event struct{ file int }

func openEvent(name string, thread int) (event, error) {
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_HARDWARE, Config: unix.PERF_COUNT_HW_INSTRUCTIONS, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Bits:        unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
		Read_format: unix.PERF_FORMAT_TOTAL_TIME_ENABLED | unix.PERF_FORMAT_TOTAL_TIME_RUNNING,
	}
	if name == PageFaults {
		attr.Type, attr.Config = unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_PAGE_FAULTS
	}
	file, err := unix.PerfEventOpen(&attr, thread, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	switch {
	case errors.Is(err, unix.EACCES), errors.Is(err, unix.EPERM):
		err = errors.New("perf_event_open is not allowed: it needs kernel.perf_event_paranoid of 2 or less, and a container that permits it")
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENODEV), errors.Is(err, unix.EOPNOTSUPP):
		err = errors.New("the kernel offers none, as in most virtual machines")
	case err != nil:
		err = fmt.Errorf("perf_event_open failed: %w", err)
	}
	return event{file}, err
}

// read refuses an estimate.
func (e event) read() (int64, error) {
	var data [24]byte
	if _, err := unix.Read(e.file, data[:]); err != nil {
		return 0, err
	}
	if enabled, running := binary.NativeEndian.Uint64(data[8:]), binary.NativeEndian.Uint64(data[16:]); running < enabled {
		return 0, errors.New("the counter ran for only a part of the time, as others were in use")
	}
	return int64(binary.NativeEndian.Uint64(data[:])), nil
}

func (e event) close() { _ = unix.Close(e.file) }

// checkPerf counts a loop of known length, since some hypervisors offer counters that count nothing, or too much.
func checkPerf() error {
	intel, _ := filepath.Glob("/sys/bus/event_source/devices/cpu_*")
	arm, _ := filepath.Glob("/sys/bus/event_source/devices/armv[89]*")
	if len(intel)+len(arm) > 1 {
		return errors.New("the processor has cores of several kinds, and one counter sees only one kind")
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	e, err := openEvent(plan.Perf, 0)
	if err != nil {
		return err
	}
	defer e.close()
	const steps, leastEach, mostEach = 1 << 20, 2, 100
	runtime.KeepAlive(spin(steps))
	n, err := e.read()
	if err == nil && (n < leastEach*steps || n > mostEach*steps) {
		return fmt.Errorf("they counted %d instructions for a loop of %d steps", n, steps)
	}
	return err
}

//go:noinline
func spin(steps int) (sum int) {
	for i := range steps {
		sum ^= i
	}
	return sum
}
