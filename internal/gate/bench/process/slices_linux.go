package process

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/sys/proc"
)

// sliceLength is short against the machine's changes of speed, and long against the cost of a switch.
const sliceLength = 2 * time.Millisecond

// inSlices lets one side run at a time, by the clock, until each has ended its benchmark.
func inSlices(ctx context.Context, sessions [2]*session) error {
	cores := claimCore()
	defer cores.release()
	var slices [2][]plan.Slice
	names := [2]string{sessions[0].waiting, sessions[1].waiting}
	oneCore := sessions[0].job.Requests[sessions[0].request].Runs[names[0]].OneCore
	var threads [2]*worker.Threads
	for i, s := range sessions {
		threads[i] = worker.OpenThreads(s.Pid)
		defer threads[i].Close()
		s.pause()
		s.release(worker.Release{})
		defer s.resume()
	}
	for sessions[0].running != "" || sessions[1].running != "" {
		// A fixed length could keep step with the kernel's tick, or with a benchmark's own.
		length := sliceLength*3/4 + rand.N(sliceLength/2)
		for i, s := range sessions {
			if s.running == "" {
				continue
			}
			slice := plan.Slice{Turn: worker.Turn{CPU: -s.cpuTime(), Lost: -threads[i].Queued()}}
			if oneCore {
				slice.Start = cores.wakeOnShared(s.process, threads[i])
			} else {
				slice.Start = time.Now()
				s.resume()
			}
			if err := s.runUntil(ctx, slice.Start.Add(length)); err != nil {
				proc.Kill(sessions[0].Process)
				proc.Kill(sessions[1].Process)
				return err
			}
			slice.Wall = time.Since(slice.Start)
			slice.CPU += s.cpuTime()
			slice.Lost += threads[i].Queued()
			slices[i] = append(slices[i], slice)
		}
	}
	for i, s := range sessions {
		if result := s.outcome.Results[names[i]]; result != nil {
			result.Slices = slices[i]
		}
	}
	return nil
}

// runUntil returns once the worker has stopped again.
func (s *session) runUntil(ctx context.Context, end time.Time) error {
	// The runtime's timers round up to a millisecond.
	for left := time.Until(end); left > 0; left = time.Until(end) {
		length := unix.NsecToTimespec(int64(left))
		_ = unix.Nanosleep(&length, nil)
	}
	s.pause()
	err := cmp.Or(s.poll(), ctx.Err())
	if s.running != "" && s.overdue() {
		s.timeOut()
	}
	return err
}

// pause returns once every thread of the worker has stopped.
func (p *process) pause() {
	if p.isGone() || unix.Kill(p.Pid, unix.SIGSTOP) != nil {
		return
	}
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, p.Pid, &info, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	// Its children go second: a thread that has just forked cannot stop until the child has got to its exec.
	_ = unix.Kill(-p.Pid, unix.SIGSTOP)
}

func (p *process) resume() {
	if !p.isGone() {
		_ = unix.Kill(-p.Pid, unix.SIGCONT)
	}
}

func (p *process) isGone() bool {
	select {
	case <-p.reaped:
		return true
	default:
		return false
	}
}

// cpuTime returns what all of the worker's threads have used.
func (p *process) cpuTime() time.Duration {
	const scheduledTime = 2
	var t unix.Timespec
	_ = unix.ClockGettime(int32(^p.Pid<<3|scheduledTime), &t) // as clock_getcpuclockid makes it
	return time.Duration(t.Nano())
}
