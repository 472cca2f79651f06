package benchmarks

import (
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/tensor"
)

// Benchmarkable is a workload that can be measured at any size.
type Benchmarkable[In, Out any] interface {
	// Setup makes the input. It is not timed; tb gives Cleanup, TempDir and Skip.
	Setup(tb testing.TB, size int) In
	// Run is one timed operation.
	Run(in In) (Out, error)
	// BytesAccessed is what one Run reads and writes, or 0 if that is unknown.
	BytesAccessed(size int) int64
	// FLOPs is the number of floating-point operations in one Run.
	FLOPs(size int) int64
}

// Run measures w at each size and variant. An error from w.Run, or a wrong
// answer under [Check], fails the benchmark, which then gets no number.
func Run[In, Out any](b *testing.B, w Benchmarkable[In, Out], opts ...Option) {
	b.Helper()
	declareUnits()
	sweep(b, w, opts, benchmark[In, Out])
}

// Test runs w once at each size and variant, untimed, with the same checks as [Run].
func Test[In, Out any](t *testing.T, w Benchmarkable[In, Out], opts ...Option) {
	t.Helper()
	sweep(t, w, opts, func(t *testing.T, j job[In, Out]) {
		t.Helper()
		j.verify(t, j.workload.Setup(t, j.size))
	})
}

func benchmark[In, Out any](b *testing.B, j job[In, Out]) {
	b.Helper()
	withMemory, err := j.wantsMemory()
	if err != nil {
		b.Fatal(err)
	}
	in := j.workload.Setup(b, j.size)
	// The gate checks the answer once, not before each of its many samples.
	verifyAgain := func(string) {}
	if j.check != nil && os.Getenv("TENSORBENCH_CHECK") != "off" {
		verifyAgain = j.verify(b, in)
	}

	b.ReportAllocs()
	b.SetBytes(j.workload.BytesAccessed(j.size))
	if j.fresh == nil {
		err = loop(b, j.workload, in)
	} else {
		err = loopFresh(b, j.workload, newBatch(func() In { return j.fresh(in) }, j.cold))
	}
	if err != nil {
		b.Fatalf("Run at size %d: %v", j.size, err)
	}

	j.refuseDecay(b, in)
	verifyAgain("the one after the timing")

	// Only now: the first call of b.Loop erases earlier metrics.
	if flops, elapsed := j.workload.FLOPs(j.size), b.Elapsed(); flops > 0 && elapsed > 0 {
		b.ReportMetric(float64(flops)*float64(b.N)/elapsed.Seconds(), "FLOP/s")
		if isSinglePrecision(floatsIn(in)) && !strings.Contains(b.Name(), "/dtype=") {
			b.ReportMetric(32, "float-bits")
		}
	}
	if j.cold {
		b.ReportMetric(1, "cold")
	}
	if withMemory {
		if err := j.reportMemory(b, in); err != nil {
			b.Fatalf("memory pass at size %d: %v", j.size, err)
		}
	}
}

// isSinglePrecision reports whether the roofline is to judge work on these arrays against float32.
func isSinglePrecision(arrays []tensor.Tensor) bool {
	return len(arrays) > 0 && !slices.ContainsFunc(arrays, func(t tensor.Tensor) bool { return t.DType() == tensor.Float64 })
}

// loop is the timed part. The compiler keeps the results of calls in a b.Loop body alive.
func loop[In, Out any](b *testing.B, w Benchmarkable[In, Out], in In) error {
	tick, end := turns(b)
	left := 0
	for b.Loop() {
		if left--; left < 0 {
			left = tick()
		}
		out, err := w.Run(in)
		if err != nil {
			return err
		}
		_ = out
	}
	end(left)
	return nil
}

// gateHook is the value of a flag that the gate adds to a test binary.
type gateHook interface {
	Turns(*testing.B) (tick func() int, end func(left int))
}

// turns lets the gate's two sides hand over between iterations, as it cannot rewrite this package like a test file.
// A call of tick returns after how many more iterations the next is due.
func turns(b *testing.B) (tick func() int, end func(left int)) {
	if f := flag.Lookup("tensorbench.turns"); f != nil {
		if hook, ok := f.Value.(gateHook); ok {
			return hook.Turns(b)
		}
	}
	return func() int { return math.MaxInt }, func(int) {}
}

// job is a workload at one size and variant.
type job[In, Out any] struct {
	settings[In, Out]
	workload Benchmarkable[In, Out]
	size     int
	point    Point
}

// input gives Run an input that it may consume, if the workload asked for that.
func (j job[In, Out]) input(in In) In {
	if j.fresh != nil {
		return j.fresh(in)
	}
	return in
}

func (j job[In, Out]) validateCounts() error {
	if n := j.workload.BytesAccessed(j.size); n < 0 {
		return fmt.Errorf("BytesAccessed(%d) is %d: return 0 if it is unknown, and count in int64", j.size, n)
	}
	if n := j.workload.FLOPs(j.size); n < 0 {
		return fmt.Errorf("FLOPs(%d) is %d: return 0 if there are none, and count in int64", j.size, n)
	}
	return nil
}
