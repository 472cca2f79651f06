package benchmarks

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/sys/launch"
	"github.com/tensorbench/tensorbench/internal/sys/proc"
)

// Program is one of the module's main packages, and how it is run.
//
// Each run has a fresh working folder. That holds a copy of Files, and a link to the benchmark's testdata, which the program must only read.
type Program struct {
	// Package is an import path, or a folder relative to the benchmark's. Empty means that folder itself.
	Package string
	Args    []string
	Env     []string // NAME=value, beside the benchmark's own
	Stdin   []byte
	Files   fs.FS

	// ExitCode is the one that it must end with, and Stdout, unless it is nil, what it must print.
	ExitCode int
	Stdout   []byte
}

// Command times whole runs of a program. It also reports their CPU time and, on Linux, the peak of
// resident memory, each with the program's children. A wrong exit code or output fails the benchmark.
func Command(b *testing.B, p Program) {
	b.Helper()
	c := &command{p, &launch.Program{Args: p.Args, Env: p.Env, Files: p.Files, Scratch: b.TempDir()}}
	if err := c.launch.Prepare(p.Package, p.Stdin); err != nil {
		b.Fatal(err)
	}
	// The first run warms the file cache. It is not timed, so it can be watched.
	peak, err := c.peak()
	var cpu time.Duration
	if err == nil {
		cpu, err = c.loop(b)
	}
	if err != nil {
		b.Fatal(c.launch.Blame(err))
	}
	b.ReportMetric(float64(cpu)/float64(b.N), "cpu-ns/op")
	if peak > 0 {
		b.ReportMetric(float64(peak), "peak-process-B")
	}
	reportAllocations(b, 0, 0) // those here are not the program's
}

func reportAllocations(b *testing.B, bytes, count float64) {
	b.ReportMetric(bytes, "B/op")
	b.ReportMetric(count, "allocs/op")
}

type command struct {
	Program
	launch *launch.Program
}

func (c *command) loop(b *testing.B) (cpu time.Duration, _ error) {
	tick, end := turns(b)
	left := 0
	for b.Loop() {
		if left--; left < 0 {
			left = tick()
		}
		b.StopTimer()
		state, err := c.run(func(cmd *exec.Cmd) error {
			b.StartTimer()
			defer b.StopTimer()
			return cmd.Run()
		})
		if err != nil {
			return 0, err
		}
		cpu += state.UserTime() + state.SystemTime()
		b.StartTimer()
	}
	end(left)
	return cpu, nil
}

func (c *command) peak() (peak int64, _ error) {
	state, err := c.run(func(cmd *exec.Cmd) error {
		if err := cmd.Start(); err != nil {
			return err
		}
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		for began := time.Now(); len(ended) == 0; launch.Sleep(time.Since(began) / 100) {
			peak = max(peak, launch.Peak(cmd.Process.Pid))
		}
		return <-ended
	})
	if err != nil {
		return 0, err
	}
	return max(peak, launch.FinalPeak(state)), nil
}

// run has the program run to its end in that way, and checks what it has done.
func (c *command) run(way func(*exec.Cmd) error) (*os.ProcessState, error) {
	cmd, release, err := c.launch.Command(c.Stdout != nil)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := way(cmd); cmd.ProcessState == nil {
		return nil, err
	}
	if proc.Kill(cmd.Process); cmd.ProcessState.ExitCode() != c.ExitCode { // it kills the children that are left
		return nil, fmt.Errorf("it ended with %v, and should with exit status %d", cmd.ProcessState, c.ExitCode)
	}
	if c.Stdout == nil {
		return cmd.ProcessState, nil
	}
	printed, err := os.ReadFile(filepath.Join(c.launch.Scratch, launch.Stdout))
	return cmd.ProcessState, cmp.Or(err, firstDifference(string(printed), string(c.Stdout)))
}

func firstDifference(got, want string) error {
	if got == want {
		return nil
	}
	for line := 1; ; line++ {
		gotLine, wantLine := firstLine(got), firstLine(want)
		if gotLine != wantLine {
			return fmt.Errorf("line %d of its output is %.200q, and should be %.200q", line, gotLine, wantLine)
		}
		got, want = got[len(gotLine):], want[len(wantLine):]
	}
}

func firstLine(text string) string {
	for line := range strings.Lines(text) {
		return line
	}
	return ""
}
