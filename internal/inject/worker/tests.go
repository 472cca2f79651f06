package worker

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"
)

// TestsVariable chooses another way to run tests than for a sample of time.
const TestsVariable = "TENSORBENCH_TESTS"

// The values of TestsVariable.
const (
	TraceTests  = "trace"  // only b.N runs, and MostCalls
	ScreenTests = "screen" // adds the three units below
	CountTests  = "count"  // marks where the edited functions are entered and left
)

// What ScreenTests reports of the runs after a process's first.
const (
	FewestCalls = "fewest-calls"
	MostCalls   = "most-calls"
	Spread      = "spread" // of their times: the upper quartile over the lower
)

// NotTwice is the failure of a test that has passed before in its process.
const NotTwice = "it does not pass a second time"

var testsMode = os.Getenv(TestsVariable)

// Test returns a benchmark of which an operation is one run of the test.
func Test(name string, f func(*testing.T)) func(*testing.B) {
	tests := []testing.InternalTest{{Name: name, F: f}}
	return (&repeater{pass: func() bool { return testing.RunTests(matchAll, tests) }}).benchmark
}

// Example is Test for an example.
func Example(name string, f func(), output string, unordered bool) func(*testing.B) {
	examples := []testing.InternalExample{{Name: name, F: f, Output: output, Unordered: unordered}}
	return (&repeater{pass: func() bool { return testing.RunExamples(matchAll, examples) }}).benchmark
}

func matchAll(_, _ string) (bool, error) { return true, nil }

// repeater runs one test again and again.
type repeater struct {
	pass   func() bool
	passed bool
	heap   *[2]uint64 // allocations and bytes
}

func (r *repeater) benchmark(b *testing.B) {
	// Package testing has read these for the benchmark, and would read them again for each test.
	for name, value := range map[string]string{"test.run": "", "test.skip": "", "test.parallel": "1"} {
		if err := flag.Set(name, value); err != nil {
			b.Fatal(err)
		}
	}
	switch testsMode {
	case TraceTests:
		for range b.N {
			r.once(b)
		}
		b.ReportMetric(float64(stopwatch.calls.Load()), MostCalls)
	case CountTests:
		r.count(b)
	default:
		r.time(b)
	}
}

// once returns how long the edited functions took, or the whole test if it entered none.
func (r *repeater) once(b *testing.B) time.Duration {
	stopwatch.reset()
	began := time.Now()
	switch {
	case r.pass():
		r.passed = true
	case r.passed:
		b.Fatal(NotTwice)
	default:
		b.Fatal("it fails")
	}
	if stopwatch.calls.Load() == 0 {
		return time.Since(began)
	}
	return time.Duration(stopwatch.total.Load())
}

func (r *repeater) time(b *testing.B) {
	times, calls := make([]time.Duration, b.N), make([]int64, b.N)
	for i := range times {
		times[i] = r.once(b)
		calls[i] = stopwatch.calls.Load()
	}
	b.StopTimer()
	// One interrupt can outweigh thousands of short calls. A median would be as coarse as the clock.
	slices.Sort(times)
	middle, sum := times[b.N/8:b.N-b.N/8], time.Duration(0)
	for _, t := range middle {
		sum += t
	}
	b.ReportMetric(max(float64(sum)/float64(len(middle)), 1), "ns/op")
	if r.heap == nil {
		r.heap = r.allocations(b)
	}
	b.ReportMetric(float64(r.heap[0]), "allocs/op")
	b.ReportMetric(float64(r.heap[1]), "B/op")
	if testsMode == ScreenTests {
		b.ReportMetric(float64(slices.Min(calls)), FewestCalls)
		b.ReportMetric(float64(slices.Max(calls)), MostCalls)
		// The clock's own noise is no spread.
		b.ReportMetric(float64(times[(b.N-1)*3/4]+time.Microsecond)/float64(max(times[(b.N+2)/4], 0)+time.Microsecond), Spread)
	}
}

// allocations takes the least of a few runs, since other goroutines and an emptied sync.Pool can only add.
func (r *repeater) allocations(b *testing.B) *[2]uint64 {
	const mostRuns, mostCalls, mostTime = 3, 128, 50 * time.Millisecond
	least, whole := [2]uint64{1 << 62, 1 << 62}, stopwatch.calls.Load() == 0
	for i, began := 0, time.Now(); i < mostRuns && time.Since(began) < mostTime; i++ {
		var meter heapMeter
		if whole {
			meter.start()
			r.once(b)
			meter.stop()
		} else {
			stopwatch.around(mostCalls, meter.start, meter.stop, func() { r.once(b) })
		}
		least = [2]uint64{min(least[0], meter.sum[0]), min(least[1], meter.sum[1])}
	}
	return &least
}

// count marks the first calls of each run. A mark takes callgrind milliseconds.
func (r *repeater) count(b *testing.B) {
	const mostCalls = 16
	for range b.N {
		stopwatch.around(mostCalls, countEnter, countLeave, func() { r.once(b) })
	}
}

// As with CountMark, whoever counts instructions watches for these two.
//
//go:noinline
func countEnter() {}

//go:noinline
func countLeave() {}
