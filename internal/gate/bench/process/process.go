package process

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench/counter"
	"github.com/tensorbench/tensorbench/internal/gate/bench/ptrace"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/sys/launch"
	"github.com/tensorbench/tensorbench/internal/sys/proc"
)

// process is a test binary that runs package worker.
type process struct {
	*os.Process
	launch  plan.Job
	clock   plan.Clock
	names   *names
	stdin   *os.File
	console *console
	reaped  chan struct{} // closed once status is set
	status  ptrace.Exit
	spoilt  bool // its exit status says nothing of its TestMain
	traced  bool
	counter counter.Counter // nil unless the job counts

	// From its first event.
	started bool
	procs   int
	startup time.Duration

	folder string // for its own files
	born   time.Time
}

func (p *process) serves(job plan.Job) bool {
	return p.launch.Target == job.Target && p.launch.Layout == job.Layout && slices.Equal(p.launch.Env, job.Env)
}

func (p *process) reportFile() string { return filepath.Join(p.folder, "memory.json") }

func (pool *Pool) start(ctx context.Context, job plan.Job) (_ *process, err error) {
	binary, err := pool.Builder.Binary(ctx, job.Target, job.Layout)
	if err != nil {
		return nil, err
	}
	p := &process{launch: job, clock: pool.Clock, names: &pool.names, reaped: make(chan struct{}), born: time.Now()}
	if p.folder, err = os.MkdirTemp(job.Target.Tree.Scratch, "process"); err != nil {
		return nil, err
	}
	input, stdin, errIn := os.Pipe()
	stdout, output, errOut := os.Pipe()
	defer input.Close()
	p.stdin = stdin
	if err = errors.Join(errIn, errOut); err == nil {
		// TestMain may look at -test.bench to decide what it sets up.
		args := append([]string{binary, "-test.run=^" + plan.WorkerTest + "$", "-test.bench=."}, pool.Args...)
		if job.Counter != "" {
			p.counter, args, err = counter.New(job.Counter, args, filepath.Join(p.folder, "counts"))
		}
		if err == nil {
			err = p.spawn(args, &os.ProcAttr{Dir: cmp.Or(job.Target.RunDir, job.Target.Dir), Env: p.environment(binary), Files: []*os.File{input, output, output}})
		}
	}
	if err != nil {
		for _, file := range []*os.File{stdin, stdout, output} {
			_ = file.Close()
		}
		return nil, err
	}
	p.console = newConsole(stdout)
	return p, nil
}

func (p *process) environment(binary string) []string {
	t := p.launch.Target
	env := slices.Concat(os.Environ(), t.Tree.Env, t.Work.Env, toolchainVariables(t), []string{
		"PWD=" + cmp.Or(t.RunDir, t.Dir),
		launch.FolderVariable + "=" + plan.CommandsOf(binary),
		// The race detector would otherwise wait a second at each exit.
		"GORACE=atexit_sleep_ms=0 " + os.Getenv("GORACE"),
		fmt.Sprintf("%s=%d", worker.ServeVariable, os.Getpid()), memprobe.ReportFileVariable + "=" + p.reportFile(),
	}, t.RunEnv, p.launch.Env)
	return (&exec.Cmd{Env: env}).Environ() // keeps the last of each name
}

// spawn starts the process from a thread that stays with it, as a tracer must. It closes the output in the end.
func (p *process) spawn(args []string, attr *os.ProcAttr) error {
	started, output := make(chan error), attr.Files[1]
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var t *ptrace.Tracer
		var err error
		if perf, ok := p.counter.(*counter.Perf); ok {
			p.Process, t, err = ptrace.StartCounted(args, *attr, perf)
		} else if p.launch.Watch != nil {
			p.Process, t = ptrace.StartProbe(args, *attr, p.launch.Watch, func(kind, text string) { writeEvent(output, worker.Event{Kind: kind, Text: text}) })
		}
		if p.traced = t != nil; !p.traced && err == nil {
			attr.Sys = proc.Attributes()
			p.Process, err = os.StartProcess(args[0], args, attr)
		}
		if started <- err; err != nil {
			return
		}
		if p.traced {
			p.status = t.Follow()
		} else if state, err := p.Wait(); err == nil {
			p.status = ptrace.Exit{Text: state.String(), Clean: state.Success()}
		}
		proc.Kill(p.Process) // what it has left of its group
		close(p.reaped)
		// A child that left the group may hold the pipe open for good.
		writeEvent(output, worker.Event{Kind: exited})
		_ = output.Close()
	}()
	return <-started
}

// send does not wait for a worker that does not read. One that has died is noticed by its events.
func (p *process) send(message any) {
	line, _ := json.Marshal(message)
	if line = append(line, '\n'); len(line) < 512 {
		_, _ = p.stdin.Write(line)
		return
	}
	go func() { _, _ = p.stdin.Write(line) }()
}

// stop lets TestMain tear down, and then ends whatever is left of the process group.
func (p *process) stop() (killed bool) {
	p.resume()
	_ = p.stdin.Close()
	p.console.discard()
	if killed = p.waitOrKill(5 * time.Second); !killed && !p.status.Clean {
		p.console.awaitEnd()
	}
	_ = os.RemoveAll(p.folder)
	_ = p.Release()
	if p.counter != nil {
		p.counter.Close()
	}
	return killed
}

func (p *process) waitOrKill(patience time.Duration) (killed bool) {
	select {
	case <-p.reaped:
		return false
	case <-time.After(patience):
		proc.Kill(p.Process)
		<-p.reaped
		return true
	}
}
