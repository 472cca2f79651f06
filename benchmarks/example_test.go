package benchmarks_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
)

// sortInts sorts in place, so each Run needs a fresh input.
type sortInts struct{ stable bool }

func (sortInts) Setup(_ testing.TB, size int) []int {
	return rand.New(rand.NewPCG(1, 2)).Perm(size)
}

func (w sortInts) Run(in []int) ([]int, error) {
	if w.stable {
		sort.Stable(sort.IntSlice(in))
	} else {
		slices.Sort(in)
	}
	return in, nil
}

func (sortInts) BytesAccessed(size int) int64 { return 8 * int64(size) }
func (sortInts) FLOPs(int) int64              { return 0 }

var sortOptions = []benchmarks.Option{
	benchmarks.Sizes(100, 10_000),
	benchmarks.Fresh(slices.Clone[[]int]),
	benchmarks.Check(func(in []int) []int { return slices.Sorted(slices.Values(in)) }),
	benchmarks.Variants("stable", func(w sortInts, stable bool) sortInts {
		w.stable = stable
		return w
	}, false, true),
}

// This gives BenchmarkSort/size=100/stable=false and three more.
func BenchmarkSort(b *testing.B) { benchmarks.Run(b, sortInts{}, sortOptions...) }

func TestSort(t *testing.T) { benchmarks.Test(t, sortInts{}, sortOptions...) }

// A workload is a plain value, shared by a benchmark and a test.
func Example() {
	var w benchmarks.Benchmarkable[[]int, []int] = sortInts{}
	fmt.Println(w.Run([]int{3, 1, 2}))
	// Output: [1 2 3] <nil>
}
