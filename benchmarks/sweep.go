package benchmarks

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/tensorbench/tensorbench/tensor"
)

// runner is what *testing.T and *testing.B have in common.
type runner[T any] interface {
	testing.TB
	Run(name string, f func(T)) bool
}

// sweep calls visit for each size and each combination of axes and variants, in nested subtests.
func sweep[T runner[T], In, Out any](t T, w Benchmarkable[In, Out], opts []Option, visit func(T, job[In, Out])) {
	t.Helper()
	s, err := resolve(w, opts)
	if err != nil {
		t.Fatalf("benchmarks: %v", err)
	}
	if s.sizes == nil {
		sweepAxes(t, job[In, Out]{s, w, 1, Point{DType: tensor.Float32}}, s.axes, visit)
	}
	for _, size := range s.sizes {
		t.Run(fmt.Sprintf("size=%d", size), func(t T) {
			t.Helper()
			sweepAxes(t, job[In, Out]{s, w, size, Point{DType: tensor.Float32}}, s.axes, visit)
		})
	}
}

func sweepAxes[T runner[T], In, Out any](t T, j job[In, Out], rest []axis, visit func(T, job[In, Out])) {
	t.Helper()
	if len(rest) == 0 {
		sweepVariants(t, j, j.variants, visit)
		return
	}
	for i, name := range rest[0].names {
		t.Run(name, func(t T) {
			t.Helper()
			moved := j
			rest[0].move(&moved.point, i)
			sweepAxes(t, moved, rest[1:], visit)
		})
	}
}

// visitPoint gives a job its threads and its point.
func visitPoint[T runner[T], In, Out any](t T, j job[In, Out], visit func(T, job[In, Out])) {
	t.Helper()
	if b, ok := any(t).(*testing.B); ok {
		applyFirstCPU(b)
	}
	if j.point.Threads > 0 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(j.point.Threads))
	}
	j.point.Threads = runtime.GOMAXPROCS(0)
	if kernel, ok := j.workload.(Kernel[In, Out]); ok {
		kernel.point = j.point
		j.workload = kernel
		defer failOnUnknownAxis(t)
	}
	if err := j.validateCounts(); err != nil {
		t.Fatalf("benchmarks: %v", err)
	}
	visit(t, j)
}

func failOnUnknownAxis(tb testing.TB) {
	switch r := recover().(type) {
	case nil:
	case unknownAxis:
		tb.Fatalf("benchmarks: %s", r)
	default:
		panic(r)
	}
}

func sweepVariants[T runner[T], In, Out any](t T, j job[In, Out], rest []variants, visit func(T, job[In, Out])) {
	t.Helper()
	if len(rest) == 0 {
		visitPoint(t, j, visit)
		return
	}
	for i, name := range rest[0].names {
		t.Run(name, func(t T) {
			t.Helper()
			varied, ok := rest[0].apply(j.workload, i).(Benchmarkable[In, Out])
			if !ok {
				t.Fatalf("benchmarks: the function given to Variants returned no workload for %s", name)
			}
			sweepVariants(t, job[In, Out]{j.settings, varied, j.size, j.point}, rest[1:], visit)
		})
	}
}
