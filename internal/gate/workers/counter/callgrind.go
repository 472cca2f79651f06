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
	// Callgrind loses some patterns that start alike, so none starts with the user's module.
	for _, name := range switches {
		args = append(args, "--dump-before="+strings.Replace(name, mark, "*"+mark, 1))
	}
	return &callgrind{program: p, folder: folder}, append(args, command...), os.Mkdir(folder, 0o700)
}

var trigger = regexp.MustCompile(`(?m)^desc: Trigger: --dump-before=(.*)$`)

// Next relies on callgrind to have written a dump before the worker goes on.
func (c *callgrind) Next() (*plan.Count, error) {
	for {
		c.read++
		name := filepath.Join(c.folder, fmt.Sprint("dump.", c.read))
		dump, err := os.ReadFile(name)
		if err = errors.Join(err, os.Remove(name)); err != nil {
			return nil, fmt.Errorf("callgrind has left no count: %w", err)
		}
		var entered string
		if match := trigger.FindSubmatch(dump); match != nil {
			entered = switchOf(string(match[1]))
		}
		if c.wants(entered) {
			if err := c.program.addDump(&c.count, string(dump)); err != nil {
				return nil, fmt.Errorf("reading callgrind's output: %w", err)
			}
		}
		if count := c.enter(entered); count != nil {
			return count, check(count)
		}
	}
}

func (c *callgrind) Close() { _ = os.RemoveAll(c.folder) }
