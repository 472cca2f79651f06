package benchmarks_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/internal/sys/reexec"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
)

// scripted is a workload whose Run is given by each scenario.
type scripted struct {
	run          func(in []int) ([]int, error)
	bytes, flops int64
}

func (scripted) Setup(_ testing.TB, size int) []int { return make([]int, size) }
func (w scripted) Run(in []int) ([]int, error)      { return w.run(in) }
func (w scripted) BytesAccessed(size int) int64     { return w.bytes * int64(size) }
func (w scripted) FLOPs(size int) int64             { return w.flops * int64(size) }

var (
	identity = scripted{run: func(in []int) ([]int, error) { return in, nil }, bytes: 8000, flops: 2000}
	consumer = scripted{run: func(in []int) ([]int, error) {
		if in[0]++; in[0] != 1 {
			return nil, errors.New("the input was used before")
		}
		return in, nil
	}}
)

func cloneInts(in []int) []int { return append([]int(nil), in...) }

type scenario struct {
	workload  scripted
	options   []benchmarks.Option
	complaint string
}

func options(opts ...benchmarks.Option) []benchmarks.Option { return opts }

func keep(w scripted, _ int) scripted { return w }

var scenarios = map[string]scenario{
	"sizes": {workload: identity, options: options(benchmarks.Sizes(2, 1000), benchmarks.Variants("a", keep, 1, 2), benchmarks.Variants("b", keep, 3))},
	"fresh": {workload: consumer, options: options(benchmarks.Fresh(cloneInts), benchmarks.Check(func([]int) []int { return []int{1} }))},
	"procs": {workload: scripted{run: func(in []int) ([]int, error) {
		fmt.Fprintln(os.Stderr, "procs", runtime.GOMAXPROCS(0))
		return in, nil
	}}},

	"error":            {consumer, nil, "Run at size 1: the input was used before"},
	"wrong answer":     {identity, options(benchmarks.Check(func([]int) []int { return []int{7} })), "wrong answer at size 1"},
	"shared buffer":    {identity, options(benchmarks.Check(func(in []int) []int { in[0] = 7; return in })), "wrong answer"},
	"bad cmp option":   {identity, options(benchmarks.Check(cloneInts, cmp.Ignore())), "Check cannot compare"},
	"check of other":   {identity, options(benchmarks.Check(func(string) int { return 0 })), "needs a func([]int) []int"},
	"fresh of other":   {identity, options(benchmarks.Fresh(strings.Clone)), "Fresh was given a func(string) string"},
	"variant of other": {identity, options(benchmarks.Variants("a", func(w increment, _ int) increment { return w }, 1)), "was made for a benchmarks_test.increment"},
	"nil function":     {identity, options(benchmarks.Fresh[[]int](nil)), "nil function"},
	"nil option":       {identity, options(nil), "option 1 is nil"},
	"no size":          {identity, options(benchmarks.Sizes()), "no size"},
	"negative size":    {identity, options(benchmarks.Sizes(-1)), "negative size -1"},
	"repeated size":    {identity, options(benchmarks.Sizes(1, 1)), "1 twice"},
	"no variant":       {identity, options(benchmarks.Variants("a", keep)), "no value"},
	"negative count":   {scripted{run: identity.run, flops: -1}, nil, "FLOPs(1) is -1"},
}

const scenarioVariable = "TENSORBENCH_TEST_SCENARIO"

func chosenScenario(tb testing.TB) scenario {
	s, ok := scenarios[os.Getenv(scenarioVariable)]
	if !ok {
		tb.Skip("runs only in the child processes of other tests")
	}
	return s
}

func BenchmarkScenario(b *testing.B) {
	s := chosenScenario(b)
	benchmarks.Run(b, s.workload, s.options...)
}

func TestScenario(t *testing.T) {
	s := chosenScenario(t)
	benchmarks.Test(t, s.workload, s.options...)
}

// runScenario runs the benchmark in a child process, so that the real output and exit code are seen.
func runScenario(name string, flags ...string) (string, error) {
	cmd := reexec.Command(append([]string{"-test.run=^$", "-test.bench=Scenario", "-test.benchtime=10000x"}, flags...)...)
	cmd.Env = append(cmd.Environ(), scenarioVariable+"="+name, "GOMAXPROCS=1")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func readScenario(t *testing.T, name string, flags ...string) (*benchtext.Output, string) {
	t.Helper()
	text, err := runScenario(name, flags...)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	out, err := benchtext.Read(name, strings.NewReader(text))
	if err != nil || len(out.Benchmarks) == 0 {
		t.Fatalf("%v\n%s", err, text)
	}
	return out, text
}

func TestMistakesFailAndGetNoNumber(t *testing.T) {
	for name, s := range scenarios {
		if s.complaint == "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			out, err := runScenario(name)
			if err == nil || !strings.Contains(out, s.complaint) || strings.Contains(out, "ns/op") {
				t.Errorf("Run: exit %v, want a failure with %q:\n%s", err, s.complaint, out)
			}
			// Test runs an operation only once, so it never sees a used input.
			if out, err := runScenario(name, "-test.bench=", "-test.run=Scenario"); name != "error" && (err == nil || !strings.Contains(out, s.complaint)) {
				t.Errorf("Test: exit %v, want a failure with %q:\n%s", err, s.complaint, out)
			}
		})
	}
}

func TestNamesAndUnits(t *testing.T) {
	out, text := readScenario(t, "sizes", "-test.count=2")
	var names []string
	for i, b := range out.Benchmarks {
		names = append(names, strings.TrimPrefix(b.Name, "BenchmarkScenario/"))
		size := []float64{2, 1000}[i/2]
		first := func(unit string) float64 { return b.Find(unit).Values[0] }
		for unit, perOp := range map[string]float64{"B/s": 8000 * size, "FLOP/s": 2000 * size} {
			if got := first(unit) * first("sec/op"); math.Abs(got/perOp-1) > 0.002 {
				t.Errorf("%s: %s x sec/op = %v, want %v", b.Name, unit, got, perOp)
			}
		}
		if first("allocs/op") != 0 {
			t.Errorf("%s allocates", b.Name)
		}
	}
	if diff := cmp.Diff([]string{"size=2/a=1/b=3", "size=2/a=2/b=3", "size=1000/a=1/b=3", "size=1000/a=2/b=3"}, names); diff != "" {
		t.Error(diff)
	}
	if out.Units["FLOP/s"].Better != "higher" {
		t.Errorf("units: %v", out.Units)
	}

	path := filepath.Join(t.TempDir(), "out.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOARCH", "") // the host's, if this test is emulated
	table, err := exec.Command("go", "tool", "benchstat", path).CombinedOutput()
	if err != nil || strings.Count(string(table), "Scenario/size=") != 4*5 || strings.Contains(string(table), "out.txt:") {
		t.Errorf("benchstat does not show 4 benchmarks in 5 units: %v\n%s", err, table)
	}
}

func TestFreshInputsAreUnusedAndNotCounted(t *testing.T) {
	out, text := readScenario(t, "fresh")
	if b := out.Benchmarks[0]; b.Name != "BenchmarkScenario" || b.Find("B/op").Values[0] != 0 {
		t.Error(text)
	}
}

func TestFirstSampleRunsOnTheFirstCPUCount(t *testing.T) {
	text, err := runScenario("procs", "-test.cpu=3,4", "-test.benchtime=1x")
	if err != nil || strings.Count(text, "procs 3") != 1 || strings.Count(text, "procs 4") != 1 {
		t.Errorf("%v\n%s", err, text)
	}
}
