package process

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/perf/benchunit"

	"github.com/tensorbench/tensorbench/internal/gate/bench/ptrace"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/sys/proc"
)

// session is one job in one process. It turns the events into an outcome.
type session struct {
	*process
	job     plan.Job
	outcome *plan.Outcome
	request int // the index of the one being answered
	ended   bool
	crowded bool // another job ran meanwhile

	waiting string // the benchmark that waits for a release
	running string // the benchmark that has begun, until it ends

	heard     time.Duration // on the gate's clock
	patience  time.Duration // beyond the job's timeout, for the other side's turns
	began     time.Duration // since the process was born, as are the next two
	lastEnded time.Duration
	lead      time.Duration
	trace     plan.Trace
}

func newSession(p *process, job plan.Job) *session {
	s := &session{process: p, job: job}
	s.outcome = &plan.Outcome{Results: map[string]*plan.Result{}, Failures: map[string]string{}, Skips: map[string]string{}, Executed: map[string]map[string]bool{}}
	if p.traced {
		s.outcome.Trace = &s.trace
	}
	if s.hear(); p.started {
		s.lastEnded = time.Since(p.born)
		s.ask()
	}
	return s
}

func (s *session) hear() { s.heard = s.clock.Now() }

func (s *session) overdue() bool { return s.clock.Now()-s.heard > s.job.Timeout+s.patience }

func (s *session) ask() {
	if s.request == len(s.job.Requests) && s.job.More != nil {
		if more := s.job.More(s.outcome); more != nil {
			s.job.Requests = append(slices.Clip(s.job.Requests), *more)
		}
	}
	if s.ended = s.request == len(s.job.Requests); !s.ended {
		s.send(s.names.request(s.job.Target, s.job.Requests[s.request]))
	}
}

// place names the waiting point in a way that both sides share, although a rename gives them different names.
func (s *session) place() [2]int {
	return [2]int{s.request, s.job.Requests[s.request].Runs[s.waiting].Wait}
}

// method is how the benchmark that waits is to share the machine.
func (s *session) method() worker.Method { return s.job.Requests[s.request].Runs[s.waiting].Method }

// finish lets the benchmark that runs come to its end.
func (s *session) finish(ctx context.Context) error {
	return s.until(ctx, func() bool { return s.running == "" })
}

// advance lets the worker run until it waits or the job ends.
func (s *session) advance(ctx context.Context) error {
	return s.until(ctx, func() bool { return s.waiting != "" })
}

func (s *session) until(ctx context.Context, reached func() bool) error {
	tick := time.NewTicker(min(s.job.Timeout/4+1, 100*time.Millisecond))
	defer tick.Stop()
	for !s.ended && !reached() {
		select {
		case e := <-s.console.events:
			if err := s.handle(e); err != nil {
				return err
			}
		case <-ctx.Done():
			proc.Kill(s.Process)
			s.spoilt = true
			return ctx.Err()
		case <-tick.C:
			if len(s.console.events) == 0 && s.overdue() {
				s.timeOut()
			}
		}
	}
	return nil
}

// poll handles the events that have come, up to the end of the running benchmark.
func (s *session) poll() error {
	for s.running != "" && !s.ended {
		select {
		case e := <-s.console.events:
			if err := s.handle(e); err != nil {
				return err
			}
		default:
			return nil
		}
	}
	return nil
}

func (s *session) release(r worker.Release) {
	if s.waiting == "" {
		return
	}
	if s.hear(); !r.Skip {
		s.running, s.began = s.waiting, time.Since(s.born)
	}
	s.waiting = ""
	s.send(r)
}

func (s *session) handle(e event) error {
	now := e.at.Sub(s.born)
	if e.Name = s.names.inRepository(s.job.Target, e.Name); e.Kind == worker.Printed {
		e.Text = s.namesIn(e.Text)
	}
	switch e.Kind {
	case worker.Started:
		s.started, s.procs, s.startup = true, e.Procs, now
		s.hear()
		s.ask()
	case worker.Began:
		s.running, s.began, s.lead = e.Name, now, now-s.lastEnded
		s.outcome.Begun = append(s.outcome.Begun, e.Name)
		s.hear()
	case worker.Waiting:
		s.running, s.waiting, s.lead = "", e.Name, now-s.lastEnded
	case worker.Printed:
		var count *plan.Count
		if e.Counted {
			var err error
			if count, err = s.counter.Next(); err != nil {
				return err
			}
		}
		s.read(e, now, count)
	case worker.Located:
		s.outcome.Frames = e.Frames
	case worker.Omitted:
		s.outcome.Partial = true
	case worker.Done:
		if e.Text != "" {
			return errors.New(e.Text)
		}
		s.readReport()
		s.running = ""
		s.request++
		s.hear()
		s.ask()
	case exited:
		s.waitOrKill(time.Second)
		s.crash(plan.Crash{Message: describeExit(s.status.Text, s.console.text()), Clean: s.status.Clean})
	case ptrace.HitTimed, ptrace.HitUntimed:
		s.trace.Touched, s.trace.Timed = true, s.trace.Timed || e.Kind == ptrace.HitTimed
	case ptrace.TimerReset:
		s.trace.Timed = false
		delete(s.outcome.Executed, s.running)
	case ptrace.Executed:
		if s.outcome.Executed[s.running] == nil {
			s.outcome.Executed[s.running] = map[string]bool{}
		}
		s.outcome.Executed[s.running][e.Text] = true
	case ptrace.Opened:
		s.trace.Opened = append(s.trace.Opened, e.Text)
	case ptrace.Replaced:
		s.outcome.Trace = nil
	case ptrace.Spawned:
		s.trace.Spawned = true
	}
	return nil
}

// namesIn translates the first line of what package testing prints, which is where a name stands.
func (s *session) namesIn(text string) string {
	first, rest, found := strings.Cut(text, "\n")
	if !found {
		return text
	}
	return s.names.inRepository(s.job.Target, first) + "\n" + rest
}

// read takes one piece of what package testing prints.
func (s *session) read(e event, now time.Duration, count *plan.Count) {
	first, rest, _ := strings.Cut(e.Text, "\n")
	if name, failed := strings.CutPrefix(first, "--- FAIL: "); failed {
		if name == plan.PrintedName(s.running, s.procs) {
			name = s.running
		}
		message := cmp.Or(unindent(rest), e.log)
		// Go reports each ancestor of a failed benchmark as failed too.
		if message != "" || !slices.ContainsFunc(slices.Collect(maps.Keys(s.outcome.Failures)), func(other string) bool { return strings.HasPrefix(other, name+"/") }) {
			s.list(name)
			s.outcome.Failures[name] = s.job.Target.Tree.Relative(cmp.Or(message, "it failed without a message"))
		}
		s.running = ""
	} else if name, skipped := strings.CutPrefix(first, "--- SKIP: "); skipped {
		s.outcome.Skips[name] = cmp.Or(unindent(rest), e.log)
	} else if r := parseResult(first); r != nil && s.running != "" {
		r.Wall, r.Lead, r.Trace = max(now-s.began-e.Paused, e.Timed), max(s.lead, 0), s.trace
		r.Timed, r.Switches, r.Excess, r.Cut, r.Count = e.Timed, e.Switches, e.Excess, e.Cut, count
		r.Turns, r.Paced, r.Crew, r.Whole, r.TimerStart = e.Turns, e.Paced, e.Crew, e.Whole, time.Unix(0, e.TimerStart)
		s.list(s.running)
		s.outcome.Results[s.running] = r
		s.running, s.lastEnded, s.trace.Timed = "", now, false
		s.hear()
	}
}

func (s *session) list(name string) {
	if s.outcome.Results[name] == nil && s.outcome.Failures[name] == "" {
		s.outcome.Names = append(s.outcome.Names, name)
	}
}

func unindent(text string) string {
	return plan.FirstLines(strings.ReplaceAll(text[:min(len(text), maxLogBytes)], "\n    ", "\n"), 8)
}

// parseResult reads the numbers that follow a name, or returns nil.
func parseResult(line string) *plan.Result {
	fields := strings.Fields(line)
	if len(fields)%2 == 0 {
		return nil
	}
	r := &plan.Result{Values: map[string]float64{}}
	if r.Iterations, _ = strconv.Atoi(fields[0]); r.Iterations <= 0 {
		return nil
	}
	for pair := range slices.Chunk(fields[1:], 2) {
		value, err := strconv.ParseFloat(pair[0], 64)
		if err != nil {
			return nil
		}
		value, unit := benchunit.Tidy(value, pair[1])
		if _, repeated := r.Values[unit]; !repeated {
			r.Units, r.Values[unit] = append(r.Units, unit), value
		}
	}
	return r
}

func (s *session) readReport() {
	var report memprobe.Report
	if data, err := os.ReadFile(s.reportFile()); err == nil && json.Unmarshal(data, &report) == nil {
		s.outcome.Memory = append(s.outcome.Memory, &report)
		_ = os.Remove(s.reportFile())
	}
}

func (s *session) timeOut() {
	s.resume()
	proc.DumpStacks(s.Process)
	for deadline, gone := time.After(2*time.Second), false; !gone; {
		select {
		case e := <-s.console.events:
			gone = e.Kind == exited
		case <-deadline:
			gone = true
		}
	}
	s.waitOrKill(0)
	s.crash(plan.Crash{Message: describeHang(s.job.Timeout, s.console.text()), TimedOut: true})
}

func (s *session) crash(c plan.Crash) {
	if s.started {
		c.Name = cmp.Or(s.running, s.job.Requests[s.request].Function)
		s.list(c.Name)
	}
	c.Message = s.job.Target.Tree.Relative(c.Message)
	s.outcome.Crash, s.ended, s.running, s.waiting = &c, true, "", ""
}
