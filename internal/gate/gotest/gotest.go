// Package gotest runs go test -bench in the working tree, and notices the failures that it passes over.
//
// It serves tensorbench run, which compares nothing and so needs none of the gate's stages.
// Package benchtext parses the output.
package gotest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/proc"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
)

// Options describe one go test -bench of the working tree.
type Options struct {
	Packages   []string // empty means ./...
	Bench      string
	BenchTime  string
	Count      int
	CPU        []int
	Short      bool
	BuildFlags []string
	Timeout    time.Duration // of silence; go test's own does not stop a benchmark
	Stderr     io.Writer     // takes the compiler's messages
	Progress   func(plan.Progress)
}

// Run returns what go test printed, and that text parsed. Failed benchmarks are no error.
func Run(ctx context.Context, opts Options) (*benchtext.Output, []byte, error) {
	if err := plan.CheckPattern(opts.Bench); err != nil {
		return nil, nil, err
	}
	if len(opts.Packages) == 0 {
		opts.Packages = []string{"./..."}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	errSilent := fmt.Errorf("timed out after %v without output; if it is slow and not stuck, raise --timeout", opts.Timeout)
	w := &runWriter{opts: opts, watchdog: time.AfterFunc(opts.Timeout, func() { cancel(errSilent) })}
	defer w.watchdog.Stop()

	cmd := proc.Command(ctx, "go", slices.Concat(
		[]string{"test", "-run=^$", "-benchmem", "-vet=off", "-timeout=0", "-bench=" + opts.Bench, "-benchtime=" + opts.BenchTime,
			"-count=" + strconv.Itoa(opts.Count), "-short=" + strconv.FormatBool(opts.Short), "-cpu=" + plan.CPUList(opts.CPU)},
		opts.BuildFlags, opts.Packages)...)
	cmd.Stdout, cmd.Stderr = w, opts.Stderr
	runErr := cmd.Run()
	if errors.Is(runErr, exec.ErrNotFound) {
		return nil, nil, plan.ErrNoGo
	}
	timedOut := errors.Is(context.Cause(ctx), errSilent)
	if timedOut {
		fmt.Fprintf(&w.text, "\n*** Test killed: %v\n", errSilent)
	} else if ctx.Err() != nil {
		return nil, w.text.Bytes(), context.Cause(ctx)
	}

	out, err := benchtext.Read("the output of go test", bytes.NewReader(w.text.Bytes()))
	switch {
	case err != nil:
	case runErr != nil && len(out.Failures) == 0:
		err = fmt.Errorf("go test failed, for the reason above: %w", runErr)
	case len(out.Benchmarks) == 0 && len(out.Failures) == 0:
		err = plan.NoMatch(opts.Bench, opts.Packages)
	}
	return out, w.text.Bytes(), err
}

// runWriter keeps go test's output, and reports each benchmark as it ends.
type runWriter struct {
	opts     Options
	watchdog *time.Timer
	text     bytes.Buffer
	reported int // bytes of text
	last     string
}

func (w *runWriter) Write(p []byte) (int, error) {
	w.watchdog.Reset(w.opts.Timeout)
	if w.text.Len() > benchtext.MaxBytes {
		return 0, fmt.Errorf("the benchmarks printed more than %d MiB", benchtext.MaxBytes>>20)
	}
	w.text.Write(p)
	if !bytes.Contains(p, []byte("\n")) {
		return len(p), nil
	}
	for line := range bytes.Lines(w.text.Bytes()[w.reported:]) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break
		}
		w.reported += len(line)
		name, _, found := bytes.Cut(line, []byte("\t"))
		if name = bytes.TrimSpace(name); found && bytes.HasPrefix(name, []byte("Benchmark")) && !bytes.Contains(name, []byte(" ")) && string(name) != w.last && w.opts.Progress != nil {
			w.last = string(name)
			w.opts.Progress(plan.Progress{Step: "ran " + w.last, Transient: true})
		}
	}
	return len(p), nil
}
