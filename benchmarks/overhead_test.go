package benchmarks_test

import (
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
)

type increment struct{}

func (increment) Setup(_ testing.TB, size int) int { return size }
func (increment) Run(n int) (int, error)           { return n + 1, nil }
func (increment) BytesAccessed(int) int64          { return 0 }
func (increment) FLOPs(int) int64                  { return 0 }

// BenchmarkOverhead shows what the harness adds to an operation.
func BenchmarkOverhead(b *testing.B) {
	b.Run("bare", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := (increment{}).Run(1); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("harness", func(b *testing.B) { benchmarks.Run(b, increment{}) })
	b.Run("fresh", func(b *testing.B) {
		benchmarks.Run(b, increment{}, benchmarks.Fresh(func(n int) int { return n }))
	})
}
