package benchmarks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// maxDiffLines keeps the failure of a large tensor readable.
const maxDiffLines = 40

// verify runs the workload once and, under Check, compares its answer with the reference's.
func (j job[In, Out]) verify(tb testing.TB, in In) {
	tb.Helper()
	got, err := j.workload.Run(j.input(in))
	if err != nil {
		tb.Fatalf("Run at size %d: %v", j.size, err)
	}
	if j.check == nil {
		return
	}
	want := j.check(j.input(j.workload.Setup(tb, j.size)))
	diff, err := diffAnswers(want, got, j.cmpOpts)
	if err != nil {
		tb.Fatalf("Check cannot compare the answers; pass it a cmp option for this type: %v", err)
	}
	if diff != "" {
		tb.Fatalf("wrong answer at size %d (-reference +Run):\n%s", j.size, diff)
	}
}

// diffAnswers turns cmp's panics, such as the one for an unexported field, into errors.
func diffAnswers(want, got any, opts []cmp.Option) (diff string, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
	}()
	lines := strings.SplitAfterN(cmp.Diff(want, got, opts...), "\n", maxDiffLines+1)
	if len(lines) > maxDiffLines {
		lines[maxDiffLines] = "... and more"
	}
	return strings.Join(lines, ""), nil
}
