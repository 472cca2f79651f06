//go:build amd64 || arm64

package workers

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/sys/proc"
)

// The functions of package testing that tell a benchmark's timed part from its setup.
const (
	runN       = "testing.(*B).runN"
	resetTimer = "testing.(*B).ResetTimer"
	startTimer = "testing.(*B).StartTimer"
	stopTimer  = "testing.(*B).StopTimer"
)

// mostToggles bounds the traps of a benchmark that stops its timer in each iteration. The rest of its run counts as timed.
const mostToggles = 16

// tracer probes a worker as a debugger would, so the binary is the one that gets measured.
//
// A breakpoint is taken out when it is hit, and the function then runs at full
// speed. A watched one is put back when the timer is reset or started. One in
// package testing is put back at the next hit of any other, which saves stepping over it.
type tracer struct {
	pid    int
	memory *os.File
	events io.Writer
	points map[uint64]*breakpoint
	out    []*breakpoint // taken out

	outside bool
	threads map[int]bool
	seen    map[string]bool // paths

	timerOn bool
	toggles int
	last    string // the kind of the last hit that was reported
}

type breakpoint struct {
	address  uint64
	original []byte
	timer    string // the function of package testing, or "" for a watched one
	armed    bool
}

// startTraced returns nil if this system does not allow tracing. The calling thread must then call follow.
func startTraced(args []string, attr os.ProcAttr, watch *plan.Watch, events io.Writer) (*os.Process, *tracer) {
	attr.Sys = proc.Attributes()
	attr.Sys.Ptrace = true
	p, err := os.StartProcess(args[0], args, &attr)
	if err != nil {
		return nil, nil
	}
	t := &tracer{pid: p.Pid, events: events, outside: watch.Outside, points: map[uint64]*breakpoint{}, threads: map[int]bool{p.Pid: true}, seen: map[string]bool{}}
	if err := t.attach(args[0], watch); err != nil {
		proc.Kill(p)
		t.follow()
		_ = p.Release()
		return nil, nil
	}
	return p, t
}

func (t *tracer) attach(binary string, watch *plan.Watch) (err error) {
	var status unix.WaitStatus
	for _, err = unix.Wait4(t.pid, &status, unix.WALL, nil); errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(t.pid, &status, unix.WALL, nil)
	}
	const options = unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_EXITKILL
	if err := errors.Join(err, unix.PtraceSetOptions(t.pid, options)); err != nil {
		return err
	}
	if t.memory, err = os.OpenFile(fmt.Sprintf("/proc/%d/mem", t.pid), os.O_RDWR, 0); err != nil {
		return err
	}
	shift, err := loadShift(binary, t.pid)
	if err != nil {
		return err
	}
	timers := []string{runN, resetTimer, startTimer, stopTimer}
	for _, name := range slices.Concat(timers, watch.Functions) {
		isTimer := slices.Contains(timers, name)
		if isTimer && len(watch.Addresses[name]) == 0 {
			return fmt.Errorf("there is no %s", name)
		}
		for _, address := range watch.Addresses[name] {
			b := &breakpoint{address: address + shift, original: make([]byte, len(trap))}
			if t.points[b.address] != nil {
				continue
			}
			if t.points[b.address] = b; isTimer {
				b.timer = name
			}
			if _, err := t.memory.ReadAt(b.original, int64(b.address)); err != nil {
				return err
			}
			if err := t.arm(b, true); err != nil {
				return err
			}
		}
	}
	t.proceed(t.pid, 0)
	return nil
}

// loadShift returns how far a position-independent binary lies from its link-time addresses.
func loadShift(path string, pid int) (uint64, error) {
	file, err := elf.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	vector, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", pid))
	const atEntry = 9
	for entry := range slices.Chunk(vector, 16) {
		if len(entry) == 16 && binary.NativeEndian.Uint64(entry) == atEntry {
			return binary.NativeEndian.Uint64(entry[8:]) - file.Entry, nil
		}
	}
	return 0, errors.Join(err, errors.New("the process has no entry point"))
}

func (t *tracer) arm(b *breakpoint, on bool) error {
	code := b.original
	if b.armed = on; on {
		code = []byte(trap)
	}
	_, err := t.memory.WriteAt(code, int64(b.address))
	return err
}

func (t *tracer) proceed(thread, signal int) {
	if t.outside {
		_ = unix.PtraceSyscall(thread, signal)
	} else {
		_ = unix.PtraceCont(thread, signal)
	}
}

// follow returns when the worker has ended.
func (t *tracer) follow() exitStatus {
	defer t.memory.Close()
	for {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-t.pid, &status, unix.WALL|unix.WNOTHREAD, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return exitStatus{text: err.Error()}
		case status.Stopped():
			t.stopped(thread, status)
		case thread != t.pid:
			delete(t.threads, thread)
		case status.Exited():
			return exitStatus{fmt.Sprint("exit status ", status.ExitStatus()), status.ExitStatus() == 0}
		default:
			return exitStatus{text: fmt.Sprint("signal: ", status.Signal())}
		}
	}
}

func (t *tracer) stopped(thread int, status unix.WaitStatus) {
	signal := status.StopSignal()
	switch cause := status.TrapCause(); {
	case !t.threads[thread]:
		// A new thread or child starts out stopped. Signal 0 tells the two apart.
		if unix.Tgkill(t.pid, thread, 0) != nil {
			t.report(spawned, "")
			_ = unix.PtraceDetach(thread)
			return
		}
		t.threads[thread], signal = true, 0
	case signal == unix.SIGTRAP|0x80:
		t.systemCall(thread)
		signal = 0
	case cause > 0:
		if signal = 0; cause != unix.PTRACE_EVENT_CLONE {
			t.report(spawned, "")
		}
	case signal == unix.SIGTRAP && t.trapped(thread):
		signal = 0
	}
	t.proceed(thread, int(signal))
}

// trapped reports whether the thread has hit one of our breakpoints, and sets it to run the real instruction.
func (t *tracer) trapped(thread int) bool {
	var registers unix.PtraceRegs
	if unix.PtraceGetRegs(thread, &registers) != nil {
		return false
	}
	b := t.points[registers.PC()-trapAdvance]
	if b == nil {
		return false
	}
	registers.SetPC(b.address)
	_ = unix.PtraceSetRegs(thread, &registers)
	if b.armed { // another thread may have got there first
		_ = t.arm(b, false)
		t.out = append(t.out, b)
	}
	t.note(b)
	t.out = slices.DeleteFunc(t.out, func(other *breakpoint) bool {
		again := b.timer == resetTimer || b.timer == startTimer
		if other.timer != "" {
			again = other != b && (t.toggles < mostToggles || other.timer == runN || other.timer == resetTimer)
		}
		return again && t.arm(other, true) == nil
	})
	return true
}

func (t *tracer) note(b *breakpoint) {
	switch b.timer {
	case runN:
		t.toggles = 0
	case resetTimer:
		if t.last == hitTimed {
			t.report(timerReset, "")
		}
		t.last = ""
	case startTimer:
		t.timerOn = true
		t.toggles++
	case stopTimer:
		t.timerOn = t.toggles >= mostToggles
	default:
		kind := hitUntimed
		if t.timerOn {
			kind = hitTimed
		}
		if t.last != kind && t.last != hitTimed {
			t.last = kind
			t.report(kind, "")
		}
	}
}

func (t *tracer) report(kind, text string) {
	writeEvent(t.events, worker.Event{Kind: kind, Text: text})
}
