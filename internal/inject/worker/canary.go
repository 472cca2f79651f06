package worker

import "testing"

// CanaryBenchmark is in every binary. It calls Canary with its timer running, which a probe that works must see.
const CanaryBenchmark = "BenchmarkTensorbenchCanary"

// Canary is the known function.
//
//go:noinline
func Canary() {}

func benchmarkCanary(b *testing.B) {
	b.ResetTimer()
	for range b.N {
		Canary()
	}
}
