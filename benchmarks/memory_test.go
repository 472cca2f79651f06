package benchmarks_test

import (
	"flag"
	"math"
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
)

// leaky returns 1 MiB, and leaks 8 KiB into an input that its teardown empties.
type leaky struct{}

func (leaky) Setup(tb testing.TB, _ int) *[][]byte {
	held := [][]byte{make([]byte, 16<<20)}
	tb.Cleanup(func() { held = nil })
	return &held
}

func (leaky) Run(held *[][]byte) ([]byte, error) {
	*held = append(*held, make([]byte, 8<<10))
	return make([]byte, 1<<20), nil
}

func (leaky) BytesAccessed(int) int64    { return 1 }
func (leaky) FLOPs(int) int64            { return 0 }
func (leaky) TheoreticalBytes(int) int64 { return 512 << 10 }

func TestMemoryPass(t *testing.T) {
	benchtime := flag.Lookup("test.benchtime").Value
	defer func(old string) { _ = benchtime.Set(old) }(benchtime.String())
	if err := benchtime.Set("2x"); err != nil {
		t.Fatal(err)
	}
	run := func(env string, opts ...benchmarks.Option) map[string]float64 {
		t.Setenv("TENSORBENCH_MEMORY", env)
		return testing.Benchmark(func(b *testing.B) { benchmarks.Run(b, leaky{}, opts...) }).Extra
	}
	for _, got := range []map[string]float64{run("", benchmarks.Memory()), run("on")} {
		for unit, want := range map[string]float64{"peak-B": 1 << 20, "peak/theoretical": 2, "leaked-B/op": 8 << 10, "leaked-goroutines/op": 0} {
			if value, ok := got[unit]; !ok || math.Abs(value-want) > want/10 {
				t.Errorf("%s is %v, want %v", unit, value, want)
			}
		}
		if got["peak-resolution"] <= 0 {
			t.Errorf("no resolution in %v", got)
		}
	}
	if off, plain := run("off", benchmarks.Memory()), run(""); len(off)+len(plain) > 0 {
		t.Errorf("the pass ran unasked: %v, %v", off, plain)
	}
}
