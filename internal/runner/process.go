package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
)

// process is a test binary that runs package worker. It is paused between requests.
type process struct {
	cmd     *exec.Cmd
	side    *side
	stdin   io.WriteCloser
	console *console
	output  *os.File
	exited  chan struct{}
	timeout time.Duration
	procs   int
}

// crash is a worker that died or hung.
type crash struct {
	message  string
	running  string // the last benchmark that was announced, under Request.Verbose
	timedOut bool
}

func (c *crash) Error() string { return c.message }

// response is what came of one request.
type response struct {
	worker.Reply
	*benchtext.Output
	wall time.Duration
}

// start returns once TestMain has reached the worker. env is added to its environment.
func (g *gate) start(ctx context.Context, b *build, layout int, env ...string) (*process, error) {
	output, err := os.CreateTemp(b.scratch, "output")
	if err != nil {
		return nil, err
	}
	p := &process{side: b.side, console: newConsole(), output: output, exited: make(chan struct{}), timeout: g.Timeout}
	// TestMain may look at -test.bench to decide what it sets up.
	p.cmd = groupCommand(ctx, b.binaries[layout], "-test.run=^"+workerTest+"$", "-test.bench=.", fmt.Sprintf("-test.short=%t", g.Short))
	p.cmd.Dir = b.Dir
	p.cmd.Env = append(append(p.cmd.Environ(), b.side.env...), worker.OutputVariable+"="+output.Name())
	// The race detector would otherwise wait a second at each exit.
	p.cmd.Env = append(append(p.cmd.Env, "GORACE=atexit_sleep_ms=0 "+os.Getenv("GORACE")), env...)
	p.cmd.Stdout, p.cmd.Stderr = p.console, p.console
	if p.stdin, err = p.cmd.StdinPipe(); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, output.Close())
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	reply, err := p.await(ctx)
	if err != nil {
		p.stop()
		return nil, err
	}
	p.procs = reply.Procs
	return p, nil
}

// request runs benchmarks. After a *crash, the response holds what finished before it.
func (p *process) request(ctx context.Context, req worker.Request) (response, error) {
	line, err := json.Marshal(req)
	if err != nil {
		return response{}, err
	}
	p.console.reset()
	began := time.Now()
	resume(p.cmd.Process)
	// A worker that has died is noticed below. One that does not read must not block us.
	go func() { _, _ = p.stdin.Write(append(line, '\n')) }()
	reply, err := p.await(ctx)
	r := response{Reply: reply, wall: time.Since(began)}
	if err == nil && reply.Error != "" {
		err = errors.New(reply.Error)
	}

	if err == nil && reply.Waiting {
		return r, nil // what it has printed so far belongs to its result
	}
	text, readErr := io.ReadAll(p.output)
	if readErr == nil {
		r.Output, readErr = benchtext.Read("the benchmark's output", bytes.NewReader(text))
	}
	if readErr != nil {
		r.Output = &benchtext.Output{}
	}
	if err == nil {
		err = readErr
	}
	return r, err
}

func (p *process) await(ctx context.Context) (worker.Reply, error) {
	timer := time.NewTimer(p.timeout)
	defer timer.Stop()
	for {
		select {
		case reply := <-p.console.replies:
			pause(p.cmd.Process)
			return reply, nil
		case <-p.console.announced:
			timer.Reset(p.timeout)
		case <-ctx.Done():
			return worker.Reply{}, ctx.Err()
		case <-p.exited:
			if ctx.Err() != nil {
				return worker.Reply{}, ctx.Err()
			}
			running, text := p.console.last()
			return worker.Reply{}, &crash{p.side.relative(describeExit(p.cmd.ProcessState.String(), text)), running, false}
		case <-timer.C:
			dumpStacks(p.cmd.Process)
			p.waitOrKill(2 * time.Second)
			running, text := p.console.last()
			return worker.Reply{}, &crash{p.side.relative(describeHang(p.timeout, text)), running, true}
		}
	}
}

// stop lets TestMain tear down, and then ends whatever is left of the process group.
func (p *process) stop() {
	resume(p.cmd.Process)
	_ = p.stdin.Close()
	p.waitOrKill(5 * time.Second)
	_ = p.output.Close()
	_ = os.Remove(p.output.Name())
}

func (p *process) waitOrKill(patience time.Duration) {
	select {
	case <-p.exited:
	case <-time.After(patience):
	}
	kill(p.cmd.Process)
	<-p.exited
}

// printedName adds the suffix that package testing gives a benchmark's name.
func printedName(name string, procs int) string {
	if procs <= 1 {
		return name
	}
	return fmt.Sprintf("%s-%d", name, procs)
}
