//go:build amd64 || arm64

package ptrace

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/tensorbench/tensorbench/internal/sys/proc"
)

// Tracer follows a worker as a debugger would, so the binary is the one that gets measured.
//
// A breakpoint is taken out when it is hit, and the function then runs at full
// speed. It can be put back at the hit of any other, which saves stepping over it.
type Tracer struct {
	observer
	// systemCall, if set, is called as a thread enters or leaves one.
	systemCall func(t *Tracer, thread int)

	pid     int
	memory  *os.File
	points  map[uint64]*breakpoint
	out     []*breakpoint // taken out
	threads map[int]bool
}

// An observer hears what a traced worker does, while the thread that did it is stopped.
type observer interface {
	entered(function string)
	// rearms reports whether a hit in one function puts back a breakpoint that was taken out.
	rearms(hit, out string) bool
	threadStarted(id int)
	programStarted()
	programReplaced()
}

type breakpoint struct {
	names    []string
	address  uint64
	original []byte
	armed    bool
}

// start runs the binary with breakpoints at these link-time addresses. The calling thread must then call Follow.
func (t *Tracer) start(args []string, attr os.ProcAttr, functions []string, addresses map[string][]uint64) (*os.Process, error) {
	attr.Sys = proc.Attributes()
	attr.Sys.Ptrace = true
	p, err := os.StartProcess(args[0], args, &attr)
	if err != nil {
		return nil, err
	}
	t.pid, t.points, t.threads = p.Pid, map[uint64]*breakpoint{}, map[int]bool{p.Pid: true}
	if err := t.attach(args[0], functions, addresses); err != nil {
		proc.Kill(p)
		t.Follow()
		_ = p.Release()
		return nil, err
	}
	return p, nil
}

func (t *Tracer) attach(binary string, functions []string, addresses map[string][]uint64) (err error) {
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
	for _, name := range functions {
		for _, address := range addresses[name] {
			b := &breakpoint{names: []string{name}, address: address + shift, original: make([]byte, len(trap))}
			if other := t.points[b.address]; other != nil {
				if !slices.Contains(other.names, name) {
					other.names = append(other.names, name)
				}
				continue
			}
			t.points[b.address] = b
			if _, err := t.memory.ReadAt(b.original, int64(b.address)); err != nil {
				return err
			}
			if err := t.arm(b, true); err != nil {
				return err
			}
		}
	}
	t.threadStarted(t.pid)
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

func (t *Tracer) arm(b *breakpoint, on bool) error {
	code := b.original
	if b.armed = on; on {
		code = []byte(trap)
	}
	_, err := t.memory.WriteAt(code, int64(b.address))
	return err
}

func (t *Tracer) proceed(thread, signal int) {
	if t.systemCall != nil {
		_ = unix.PtraceSyscall(thread, signal)
	} else {
		_ = unix.PtraceCont(thread, signal)
	}
}

// Follow returns when the worker has ended.
func (t *Tracer) Follow() Exit {
	defer t.memory.Close()
	for {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-t.pid, &status, unix.WALL|unix.WNOTHREAD, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return Exit{Text: err.Error()}
		case status.Stopped():
			t.stopped(thread, status)
		case thread != t.pid:
			delete(t.threads, thread)
		case status.Exited():
			return Exit{fmt.Sprint("exit status ", status.ExitStatus()), status.ExitStatus() == 0}
		default:
			return Exit{Text: fmt.Sprint("signal: ", status.Signal())}
		}
	}
}

func (t *Tracer) stopped(thread int, status unix.WaitStatus) {
	signal := status.StopSignal()
	switch cause := status.TrapCause(); {
	case !t.threads[thread]:
		// A new thread or child starts out stopped. Signal 0 tells the two apart.
		if unix.Tgkill(t.pid, thread, 0) != nil {
			t.programStarted()
			_ = unix.PtraceDetach(thread)
			return
		}
		t.threads[thread], signal = true, 0
		t.threadStarted(thread)
	case signal == unix.SIGTRAP|0x80:
		t.systemCall(t, thread)
		signal = 0
	case cause == unix.PTRACE_EVENT_EXEC:
		t.programReplaced()
		signal = 0
	case cause > 0:
		if signal = 0; cause != unix.PTRACE_EVENT_CLONE {
			t.programStarted()
		}
	case signal == unix.SIGTRAP && t.trapped(thread):
		signal = 0
	}
	t.proceed(thread, int(signal))
}

// trapped reports whether the thread has hit one of our breakpoints, and sets it to run the real instruction.
func (t *Tracer) trapped(thread int) bool {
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
	for _, name := range b.names {
		t.entered(name)
	}
	t.out = slices.DeleteFunc(t.out, func(other *breakpoint) bool {
		return other != b && t.rearms(b.names[0], other.names[0]) && t.arm(other, true) == nil
	})
	return true
}
