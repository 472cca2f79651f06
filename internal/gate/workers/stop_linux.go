package workers

import (
	"encoding/binary"
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// pause returns once every thread of the worker has stopped. Only from then on
// can its clock stand still without ever going backwards.
func (p *process) pause() {
	select {
	case <-p.reaped:
		return
	default:
	}
	if !p.stoppedAt.IsZero() || unix.Kill(p.Pid, unix.SIGSTOP) != nil {
		return
	}
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, p.Pid, &info, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	p.stoppedAt = time.Now()
	// Its children go second: a thread that has just forked cannot stop until the child has got to its exec.
	_ = unix.Kill(-p.Pid, unix.SIGSTOP)
}

func (p *process) resume() {
	if p.stoppedAt.IsZero() {
		return
	}
	p.stoppedFor, p.stoppedAt = p.stoppedFor+time.Since(p.stoppedAt), time.Time{}
	word := uint64(p.stoppedFor/time.Second)<<32 | uint64(p.stoppedFor%time.Second)
	_, _ = p.clockFile.WriteAt(binary.NativeEndian.AppendUint64(nil, word), 0)
	_ = unix.Kill(-p.Pid, unix.SIGCONT)
}

// sleepUntil is finer than the runtime's timers, which round up to a millisecond.
func sleepUntil(end time.Time) {
	for left := time.Until(end); left > 0; left = time.Until(end) {
		length := unix.NsecToTimespec(int64(left))
		_ = unix.Nanosleep(&length, nil)
	}
}
