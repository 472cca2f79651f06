package benchmarks

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// maxDiffLines keeps the failure of a large answer readable.
const maxDiffLines = 40

// verify runs the workload and, under Check, compares its first two answers with the reference's.
// The function that it returns compares one more.
func (j job[In, Out]) verify(tb testing.TB, in In) (again func(call string)) {
	tb.Helper()
	run := func() Out {
		tb.Helper()
		got, err := j.workload.Run(j.input(in))
		if err != nil {
			tb.Fatalf("Run at size %d: %v", j.size, err)
		}
		return got
	}
	first := run()
	if j.check == nil {
		return func(string) {}
	}
	want := j.check(j.input(j.workload.Setup(tb, j.size)))
	differs := func(got Out) string {
		tb.Helper()
		diff, err := diffAnswers(want, got, j.cmpOpts)
		if err != nil {
			tb.Fatalf("Check cannot compare the answers; pass it Close, or a cmp option for this type: %v", err)
		}
		return diff
	}
	if diff := differs(first); diff != "" {
		tb.Fatalf("wrong answer at size %d%s", j.size, diff)
	}
	again = func(call string) {
		tb.Helper()
		if diff := differs(run()); diff != "" {
			tb.Fatalf("the first answer was right, but not %s: Run must clear its output, or use Fresh if it changes its input%s", call, diff)
		}
	}
	again("the second")
	return again
}

// refuseDecay fails a workload whose timed runs have worn its input down to denormal numbers.
func (j job[In, Out]) refuseDecay(b *testing.B, in In) {
	b.Helper()
	const many = 0.05
	share := denormalShare(floatsIn(in))
	if share < many {
		return
	}
	// One call may rightly give some, as a softmax does.
	unused := j.workload.Setup(b, j.size)
	if _, err := j.workload.Run(unused); err == nil && share-denormalShare(floatsIn(unused)) >= many {
		b.Fatalf("after %d calls of Run, %.0f%% of an input's numbers are denormal, which is many times slower: use Fresh, or write to another buffer", b.N, 100*share)
	}
}

// diffAnswers turns cmp's panics, such as the one for an unexported field, into errors.
func diffAnswers(want, got any, opts []cmp.Option) (diff string, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
	}()
	var found differences
	if cmp.Equal(want, got, cmp.Options(opts), cmp.Reporter(&found)) {
		return "", nil
	}
	if diff = ":\n" + strings.Join(found.lines, "\n"); !found.sawArray {
		diff = " (-reference +Run):\n" + cmp.Diff(want, got, opts...)
	}
	lines := strings.SplitAfterN(diff, "\n", maxDiffLines+1)
	if len(lines) > maxDiffLines {
		lines[maxDiffLines] = "... and more"
	}
	return strings.Join(lines, ""), nil
}

// differences has a line for each unequal value, as cmp's own text would print all of an array.
type differences struct {
	path     cmp.Path
	lines    []string
	sawArray bool
}

func (d *differences) PushStep(step cmp.PathStep) { d.path = append(d.path, step) }
func (d *differences) PopStep()                   { d.path = d.path[:len(d.path)-1] }

func (d *differences) Report(result cmp.Result) {
	want, got := d.path.Last().Values()
	isArray := d.path.Last().Type() == reflect.TypeFor[array]()
	if d.sawArray = d.sawArray || isArray; result.Equal() || len(d.lines) > maxDiffLines {
		return
	}
	place := "answer"
	for _, step := range d.path {
		switch step.(type) {
		case cmp.StructField, cmp.SliceIndex, cmp.MapIndex:
			place += step.String()
		}
	}
	switch {
	case isArray:
		d.lines = append(d.lines, place+": "+want.Interface().(array).difference(got.Interface().(array)))
	case !got.IsValid():
		d.lines = append(d.lines, place+" is missing")
	case !want.IsValid():
		d.lines = append(d.lines, place+" should not be there")
	default:
		d.lines = append(d.lines, fmt.Sprintf("%s: it is %.80s, and should be %.80s", place, fmt.Sprint(got), fmt.Sprint(want)))
	}
}
