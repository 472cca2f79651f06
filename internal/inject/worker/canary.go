package worker

import "testing"

// CanaryBenchmark is in every binary. It calls Canary with its timer running, which a probe that works must see.
const CanaryBenchmark = "BenchmarkTensorbenchCanary"

var sung int

// Canary does something, so that it is not compiled away.
//
//go:noinline
func Canary() { sung++ }

func benchmarkCanary(b *testing.B) {
	b.ResetTimer()
	for range b.N {
		Canary()
	}
}
