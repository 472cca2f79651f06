package counter

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// readStats runs whenever a timer is started or stopped, or reset while it runs. The timer's own functions
// cannot be triggers: callgrind loses track of a function whose stack moves, and then misses its later calls.
const readStats = "runtime.readmemstats_m"

// callgrind reads the dumps of one process in their order.
type callgrind struct {
	stopwatch
	program *program
	folder  string
	read    int // dumps
}

func newCallgrind(p *program, command []string, folder string) (Counter, []string, error) {
	valgrind, err := exec.LookPath("valgrind")
	if err != nil {
		return nil, nil, err
	}
	args := []string{
		valgrind, "--command-line-only=yes", "--tool=callgrind", "--quiet", "--vgdb=no", "--dump-instr=yes", "--dump-line=no",
		"--compress-pos=no", "--compress-strings=no", "--separate-recs=1", "--demangle=no", "--read-inline-info=no",
		"--callgrind-out-file=" + filepath.Join(strings.ReplaceAll(folder, "%", "%%"), "dump"),
	}
	if runtime.GOARCH == "amd64" {
		args = append(args, "--instr-atstart=no") // the worker can switch it on
	}
	args = append(args, "--dump-before="+readStats, "--dump-after="+readStats, "--dump-before=*"+mark, "--dump-before=*"+enterMark, "--dump-before=*"+leaveMark)
	// Dumps take half of the time. These two come before a run and after it, and keep what the harness did out of them.
	args = append(args, "--zero-before=testing.(*common).resetRaces", "--zero-before=testing.BenchmarkResult.MemString")
	return &callgrind{program: p, folder: folder}, append(args, command...), os.Mkdir(folder, 0o700)
}

var trigger = regexp.MustCompile(`(?m)^desc: Trigger: --dump-(before|after)=(.*)$`)

// Next relies on callgrind to have written a dump before the worker goes on.
func (c *callgrind) Next() (*plan.Count, error) {
	for {
		c.read++
		name := filepath.Join(c.folder, fmt.Sprint("dump.", c.read))
		dump, err := os.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("callgrind has left no count: %w", err)
		}
		_ = os.Remove(name)
		entered, err := c.take(string(dump))
		for i := 0; i < len(entered) && err == nil; i++ {
			var count *plan.Count
			if count, err = c.enter(entered[i]); count != nil {
				return count, nil
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

// take adds a dump to the count, and returns the switches with which it ends.
func (c *callgrind) take(dump string) (entered []string, err error) {
	match := trigger.FindStringSubmatch(dump)
	switch {
	case match == nil:
		return nil, errors.New("callgrind's output does not say what triggered it")
	case match[1] == "after":
		return []string{resume}, nil
	case switchOf(match[2]) == mark || switchOf(match[2]) == enterMark:
		return []string{switchOf(match[2])}, nil
	}
	piece, callers, err := c.program.parseDump(dump)
	if err != nil {
		return nil, fmt.Errorf("reading callgrind's output: %w", err)
	}
	// A timer that is off is reset without a dump of its own.
	if c.add(piece); piece.Costs[c.program.entryOf(plan.ResetTimer)] > 0 {
		entered = append(entered, plan.ResetTimer)
	}
	if switchOf(match[2]) == leaveMark {
		return []string{leaveMark}, nil
	}
	return append(entered, callers...), nil
}

func (c *callgrind) Close() { _ = os.RemoveAll(c.folder) }
