package benchmarks_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/tensor"
)

type buffers struct{ x, out []float32 }

func newBuffers(_ testing.TB, _ benchmarks.Point) *buffers {
	return &buffers{benchmarks.Random[float32](1, 64), make([]float32, 64)}
}

func eachElement(f func(x, out *float32)) func(*buffers) []float32 {
	return func(in *buffers) []float32 {
		for i := range in.x {
			f(&in.x[i], &in.out[i])
		}
		return in.out
	}
}

var (
	double      = eachElement(func(x, out *float32) { *out = 2 * *x })
	checkDouble = benchmarks.Check(double, benchmarks.Close(1e-2, 0))
)

var kernels = map[string]struct {
	run     func(*buffers) []float32
	options []benchmarks.Option
	says    string
}{
	"writes its output": {double, options(checkDouble), "32.00 float-bits"},
	"cold":              {double, options(benchmarks.Cold(func(in *buffers) *buffers { return &buffers{slices.Clone(in.x), in.out} })), "1.000 cold"},
	"gives denormals":   {eachElement(func(x, out *float32) { *out = *x * 1e-40 }), nil, "ns/op"},
	"does not clear":    {eachElement(func(x, out *float32) { *out += 2 * *x }), options(checkDouble), "FAIL.*not the second: Run must clear its output, or use Fresh"},
	"drifts":            {eachElement(func(x, out *float32) { *out, *x = 2**x, *x*0.999 }), options(checkDouble), "FAIL.*not the one after the timing"},
	"decays":            {eachElement(func(x, _ *float32) { *x *= 0.9 }), nil, "FAIL.*100% of an input's numbers are denormal"},
	"short shape":       {double, options(benchmarks.Shapes("m,n", []int{1})), "FAIL.*the shape [1], but the keys [m n]"},
	"axis twice":        {double, options(benchmarks.Axis("m", 1), benchmarks.Shapes("m", []int{1})), "FAIL.*the axis m is given twice"},
	"no thread":         {double, options(benchmarks.Threads(0)), "FAIL.*give 1 or more"},
	"unknown axis":      {double, options(benchmarks.Axis("seq", 1)), `FAIL.*no axis "n", only [seq]`},
}

func BenchmarkKernel(b *testing.B) {
	name := os.Getenv(scenarioVariable)
	k, ok := kernels[name]
	if !ok {
		b.Skip("runs only in the child processes of other tests")
	}
	benchmarks.Run(b, benchmarks.Func(newBuffers, k.run).Counting(func(at benchmarks.Point) (_, _ int64) {
		if name == "unknown axis" {
			at.Int("n")
		}
		return 512, 64
	}), k.options...)
}

func TestOnlyARightKernelGetsANumber(t *testing.T) {
	for name, k := range kernels {
		out, err := runScenario(name, "-test.bench=Kernel", "-test.benchtime=2000x")
		says, fails := strings.CutPrefix(k.says, "FAIL.*")
		if !strings.Contains(out, says) || fails != (err != nil) || fails == strings.Contains(out, "ns/op") {
			t.Errorf("%s: exit %v, want %q:\n%s", name, err, k.says, out)
		}
	}
}

func TestAxesNameAndMoveThePoint(t *testing.T) {
	var seen []string
	procs := runtime.GOMAXPROCS(0)
	kernel := benchmarks.Func(func(tb testing.TB, at benchmarks.Point) int {
		_, name, _ := strings.Cut(tb.Name(), "/")
		seen = append(seen, fmt.Sprintln(name, at.Int("m"), at.Int("k"), at.DType, at.Threads, runtime.GOMAXPROCS(0)))
		return 0
	}, func(int) int { return 0 })
	benchmarks.Test(t, kernel, benchmarks.Shapes("m, k", []int{1, 2}, []int{1, 3}), benchmarks.DTypes(tensor.Float64), benchmarks.Threads(7))
	want := []string{"m=1/k=2/dtype=float64/threads=7 1 2 float64 7 7\n", "m=1/k=3/dtype=float64/threads=7 1 3 float64 7 7\n"}
	if !slices.Equal(seen, want) || runtime.GOMAXPROCS(0) != procs {
		t.Errorf("saw %q, and GOMAXPROCS is %d", seen, runtime.GOMAXPROCS(0))
	}
}
