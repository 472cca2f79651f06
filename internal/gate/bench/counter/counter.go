// Package counter counts the instructions of a benchmark's timed part, in an unmodified test binary.
//
// Both counters cut the run where the timer is switched, and give the
// pieces to a stopwatch. Callgrind writes a file at each cut, and knows every
// instruction's address. The processor's counters are read at a breakpoint, and give only a total.
package counter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/proc"
)

// Auto lets Choose decide.
const Auto = "auto"

// PageFaults is plan.Perf with an event that every kernel has, so that it can be tested on any machine.
const PageFaults = "page-faults"

// A Counter belongs to one process.
type Counter interface {
	// Next returns the count of the next result that the worker has marked.
	Next() (*plan.Count, error)
	Close()
}

// Choose returns the counter that works here: the one that is named, or with Auto the faster.
func Choose(ctx context.Context, name string) (string, error) {
	if name != Auto && name != plan.Perf && name != plan.Callgrind {
		return "", fmt.Errorf("there is no counter %q: use %s, %s or %s", name, Auto, plan.Perf, plan.Callgrind)
	}
	if runtime.GOOS != "linux" {
		return "", errors.New("counting instructions needs Linux")
	}
	noPerf := checkPerf()
	_, noValgrind := exec.LookPath("valgrind")
	const install = "install valgrind (apt-get install valgrind, or dnf install valgrind)"
	switch {
	case name != plan.Callgrind && noPerf == nil:
		return plan.Perf, nil
	case name == plan.Perf:
		return "", fmt.Errorf("the processor's counters cannot be used: %w; use --counter %s", noPerf, plan.Callgrind)
	case noValgrind == nil:
		return plan.Callgrind, checkValgrind(ctx)
	case name == plan.Callgrind:
		return "", errors.New("valgrind is not on the PATH: " + install)
	}
	return "", fmt.Errorf("nothing here counts instructions: %s. The processor's own counters cannot be used, since %w", install, noPerf)
}

// checkValgrind runs a program that does nothing, since a valgrind on the PATH may still lack its tools or its libraries.
func checkValgrind(ctx context.Context) error {
	out, err := proc.Command(ctx, "valgrind", "--quiet", "--tool=callgrind", "--callgrind-out-file="+os.DevNull, "true").CombinedOutput()
	if err != nil {
		return fmt.Errorf("valgrind does not start, so instructions cannot be counted (%w): %s", err, plan.FirstLines(string(out), 4))
	}
	return nil
}

// New returns the counter for a command of a test binary, and the command to run instead. It may make the folder.
func New(name string, command []string, folder string) (Counter, []string, error) {
	program, err := readProgram(command[0])
	if err != nil {
		return nil, nil, err
	}
	if name != plan.Callgrind {
		return &Perf{name: name, Switches: program.switches}, command, nil
	}
	return newCallgrind(program, command, folder)
}
