package benchmarks_test

import (
	"flag"
	"math"
	"runtime"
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

func timeTwoOperations(t *testing.T) {
	benchtime := flag.Lookup("test.benchtime").Value
	old := benchtime.String()
	t.Cleanup(func() { _ = benchtime.Set(old) })
	if err := benchtime.Set("2x"); err != nil {
		t.Fatal(err)
	}
}

func TestMemoryPass(t *testing.T) {
	timeTwoOperations(t)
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

// brief is an operation that returns nothing of what it held.
type brief func()

func (brief) Setup(testing.TB, int) int { return 0 }
func (f brief) Run(int) (int, error)    { f(); return 0, nil }
func (brief) BytesAccessed(int) int64   { return 0 }
func (brief) FLOPs(int) int64           { return 0 }

//go:noinline
func heapBytes(n int) []byte { return make([]byte, n) }

// pipeline allocates its three buffers at once, and then only passes them round.
func pipeline() {
	free, full := make(chan []byte, 3), make(chan []byte, 3)
	for range cap(free) {
		free <- heapBytes(512 << 10)
	}
	go func() {
		defer close(full)
		for range 20 {
			buffer := <-free
			clear(buffer)
			full <- buffer
		}
	}()
	for buffer := range full {
		free <- buffer
	}
}

func TestMemoryPassSeesAShortOperation(t *testing.T) {
	timeTwoOperations(t)
	t.Setenv("TENSORBENCH_MEMORY", "on")
	for name, c := range map[string]struct {
		op   brief
		want float64
	}{
		"pipeline":   {pipeline, 3 * 512 << 10},
		"one buffer": {func() { runtime.KeepAlive(heapBytes(2 << 20)) }, 2 << 20},
		"small pieces": {func() {
			var held [1024][]byte
			for i := range 3 * len(held) {
				held[i%len(held)] = heapBytes(1 << 10)
			}
			runtime.KeepAlive(&held)
		}, 1 << 20},
	} {
		// A busy machine can keep the collector from the peak of one pass. The resolution must then say so.
		highest := 0.0
		for pass := 0; pass < 10 && highest < 0.9*c.want; pass++ {
			got := testing.Benchmark(func(b *testing.B) { benchmarks.Run(b, c.op) }).Extra
			peak, resolution := got["peak-B"], got["peak-resolution"]
			t.Logf("%s: pass %d: %v of %v, resolution %v", name, pass, peak, c.want, resolution)
			if highest = max(highest, peak); peak > 1.1*c.want || peak+resolution < 0.9*c.want {
				t.Errorf("%s: peak-B is %v within %v, want %v", name, peak, resolution, c.want)
			}
		}
		if highest < 0.9*c.want {
			t.Errorf("%s: the highest peak-B of ten passes is %v, want %v", name, highest, c.want)
		}
	}
}
