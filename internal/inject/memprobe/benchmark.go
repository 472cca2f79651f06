//go:build go1.23

package memprobe

import (
	"runtime"
	"time"
)

// A Benchmark runs a whole benchmark function with n operations, its setup and
// teardown included. Nothing tells where one ends and the next begins.
type Benchmark func(n int) error

// fewestOps lets each window of a run span two whole operations.
const fewestOps = 16

// Peak measures a run of one operation. The setup counts.
func (b Benchmark) Peak() (PeakResult, error) {
	return Peak(PeakOptions{Sites: true}, func(func()) error { return b(1) })
}

// A cost is what one run took, and what it left behind.
type cost struct {
	bytes, objects    int64
	goroutines, files int64
	time              time.Duration
}

func (b Benchmark) cost(n int) (cost, error) {
	files := settleFiles()
	goroutines := runtime.NumGoroutine()
	before, start := readTotals(), time.Now()
	err := b(n)
	elapsed, after := time.Since(start), readTotals()
	return cost{
		bytes:      after.bytes - before.bytes,
		objects:    after.objects - before.objects,
		goroutines: int64(Goroutines(goroutines) - goroutines),
		files:      int64(OpenFiles() - files),
		time:       elapsed,
	}, err
}

// ChooseOps returns a number of operations for [Benchmark.Leaks] that is quick
// and gives it enough samples. Use one number for all runs that are compared.
func (b Benchmark) ChooseOps() (int, error) {
	if err := b(1); err != nil { // whatever is done only once
		return 0, err
	}
	setup, err := b.cost(1)
	if err != nil {
		return 0, err
	}
	for n := fewestOps; ; n *= 2 {
		c, err := b.cost(n)
		if err != nil {
			return 0, err
		}
		bytes, elapsed := c.bytes-setup.bytes, c.time-setup.time
		// With little allocation, samples come only from the scheduler's ticks.
		dense := bytes >= 32*pageSize
		if n >= 1<<14 || dense && n >= 1<<12 || bytes < byteNoise && n >= 256 && elapsed >= 50*time.Millisecond ||
			bytes >= 32<<20 || c.objects-setup.objects >= 50_000 ||
			c.goroutines >= mostLeakedGoroutines/32 || c.files >= mostLeakedFiles/4 ||
			elapsed >= 300*time.Millisecond || dense && elapsed >= 50*time.Millisecond {
			return n, nil
		}
		if elapsed < 20*time.Millisecond {
			n *= 2
		}
	}
}

// Leaks finds what grows with the number of operations. What the setup holds
// does not, and is no leak. It watches the inside of a run of n operations, so
// it sees a leak into an object that the benchmark drops or closes at its end.
// It needs a process started under [StopTheWorld], and with GOMAXPROCS=1 if the
// benchmark goes through package testing, which restores the value that it began with.
func (b Benchmark) Leaks(n int) (LeakResult, error) {
	n = max(n, fewestOps)
	half, whole, err := b.halfAndWhole(n)
	if err != nil {
		return LeakResult{}, err
	}
	// What allocates nothing can hold nothing. The runtime's own objects are fewer than this.
	if max(whole.bytes-half.bytes, half.bytes-whole.bytes) < byteNoise && whole.objects-half.objects < int64(min(n/4, 8)) && whole.files <= 0 && whole.goroutines <= 0 {
		return LeakResult{Ops: n, FilesCounted: OpenFiles() >= 0}, nil
	}
	start := time.Now()
	result, seen, err := b.watchGrowth(n, samplesPerRun, half, whole)
	if whole.bytes-setupOf(half, whole) < 32*pageSize {
		seen, result.Interrupted = true, false // with so little allocation, there is no more to see
	}
	// A busy machine can keep the sampler from a part of the run. Fewer samples give it fewer chances.
	for try := 0; !seen && err == nil && (try < 3 || result.Interrupted && time.Since(start) < 2*time.Second); try++ {
		result, seen, err = b.watchGrowth(n, samplesPerRun/int64(min(2+try, 4)), half, whole)
	}
	if err != nil {
		return LeakResult{}, err
	}
	result.Ops, result.FilesCounted = n, OpenFiles() >= 0

	if left := outliving(n, half.goroutines, whole.goroutines); left > 0.9*result.Goroutines.PerOp {
		result.Goroutines.PerOp = left
	}
	if left := outliving(n, half.files, whole.files); left > 0.9*result.Files.PerOp {
		result.Files.PerOp = left
		result.Files.Sites, err = findFileSites(func() error { return b(min(n, int(16/left)+1)) })
	}
	for _, leak := range []*Leak{&result.Goroutines, &result.Files} {
		if leak.PerOp == 0 {
			leak.Sites = nil
		}
	}
	return result, err
}

// outliving is the exact rate of what runs of n/2 and n operations left behind. The setup's share cancels.
func outliving(n int, half, whole int64) float64 {
	if half <= 0 || whole-half <= countNoise {
		return 0
	}
	return float64(whole-half) / float64(n-n/2)
}

// setupOf returns the bytes that a run allocates whatever its length.
func setupOf(half, whole cost) int64 { return max(0, 2*half.bytes-whole.bytes) }

// halfAndWhole runs n/2 and n operations, after a run that warms caches up.
func (b Benchmark) halfAndWhole(n int) (half, whole cost, err error) {
	warmUp, err := b.cost(n / 2)
	if err != nil {
		return half, whole, err
	}
	if warmUp.bytes < 4*mostGarbage {
		defer setGCPercent(-1)() // a collection would close the files that were dropped
	}
	if half, err = b.cost(n / 2); err != nil {
		return half, whole, err
	}
	whole, err = b.cost(n)
	return half, whole, err
}

// CountedOps is the length of the longest run of [Benchmark.Leftovers].
const CountedOps = fewestOps

// Leftovers finds only the goroutines and files that outlive a short run. It gives the same on a busy machine.
func (b Benchmark) Leftovers() (result LeakResult, err error) {
	half, whole, err := b.halfAndWhole(CountedOps)
	if result.Goroutines.PerOp = outliving(CountedOps, half.goroutines, whole.goroutines); result.Goroutines.PerOp > 0 && err == nil {
		census, goroutines := takeGoroutineCensus(), runtime.NumGoroutine()
		err = b(CountedOps)
		Goroutines(goroutines)
		result.Goroutines.Sites = takeGoroutineCensus().sitesSince(census)
	}
	if result.Files.PerOp = outliving(CountedOps, half.files, whole.files); result.Files.PerOp > 0 && err == nil {
		result.Files.Sites, err = findFileSites(func() error { return b(CountedOps) })
	}
	return result, err
}
