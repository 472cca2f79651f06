package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// GoTest is the judge of a failure on both sides: it runs a benchmark of the base as go test would, with nothing of the gate in it.
type GoTest interface {
	// Fails reports whether it failed in any of so many runs. It begins no run after limit. Once is for runs of one iteration.
	Fails(ctx context.Context, c *Case, runs int, once bool, limit time.Duration) bool
}

// OnlyUnderTheGate follows the message of a failure that plain go test does not show.
const OnlyUnderTheGate = "\nplain go test does not show this in the base, so it is tensorbench's way of running it that fails: please report that, and leave it out with --bench meanwhile"

// WarnOfBroken takes a benchmark out of the verdict that fails without the change too.
func (l *Log) WarnOfBroken(c *Case, message string) {
	c.Broken = true
	l.Warn("%s of %s is not tested, as it fails with or without the change; fix it, or ignore it in the policy: %s", c.Name(), c.Package.Path, FirstLines(message, 1))
}

// TestFlags are the arguments that every run of a test binary gets.
func (r Request) TestFlags() []string {
	return append([]string{fmt.Sprintf("-test.short=%t", r.Short)}, r.TestArgs...)
}

// CheckTestArgs refuses the flags by which the gate steers a test binary.
func CheckTestArgs(args []string) error {
	for _, arg := range args {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if slices.Contains([]string{"test.run", "test.skip", "test.list", "test.bench", "test.benchtime", "test.count", "test.cpu", "test.v"}, name) {
			return fmt.Errorf("the test argument %s cannot be passed, as the gate sets that flag itself: --bench selects benchmarks, and --budget gives them time", arg)
		}
	}
	return nil
}

// CPUList spells the value of go test's flag -cpu.
func CPUList(counts []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(counts), "[]"), " ", ",")
}
