package benchmarks

import (
	"fmt"
	"testing"
)

// runner is what *testing.T and *testing.B have in common.
type runner[T any] interface {
	testing.TB
	Run(name string, f func(T)) bool
}

// sweep calls visit for each size and each combination of variants, in nested subtests.
func sweep[T runner[T], In, Out any](t T, w Benchmarkable[In, Out], opts []Option, visit func(T, job[In, Out])) {
	t.Helper()
	s, err := resolve(w, opts)
	if err != nil {
		t.Fatalf("benchmarks: %v", err)
	}
	if s.sizes == nil {
		sweepVariants(t, job[In, Out]{s, w, 1}, s.variants, visit)
	}
	for _, size := range s.sizes {
		t.Run(fmt.Sprintf("size=%d", size), func(t T) {
			t.Helper()
			sweepVariants(t, job[In, Out]{s, w, size}, s.variants, visit)
		})
	}
}

func sweepVariants[T runner[T], In, Out any](t T, j job[In, Out], rest []variants, visit func(T, job[In, Out])) {
	t.Helper()
	if len(rest) == 0 {
		if err := j.validateCounts(); err != nil {
			t.Fatalf("benchmarks: %v", err)
		}
		visit(t, j)
		return
	}
	for i, name := range rest[0].names {
		t.Run(name, func(t T) {
			t.Helper()
			varied, ok := rest[0].apply(j.workload, i).(Benchmarkable[In, Out])
			if !ok {
				t.Fatalf("benchmarks: the function given to Variants returned no workload for %s", name)
			}
			sweepVariants(t, job[In, Out]{j.settings, varied, j.size}, rest[1:], visit)
		})
	}
}
