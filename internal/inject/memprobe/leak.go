//go:build go1.23

package memprobe

import (
	"context"
	"fmt"
	"runtime"
	"time"
)

// A Leak is the steady growth of one resource. The zero value is no leak.
type Leak struct {
	PerOp float64
	Sites []Site
}

// A LeakResult is the verdict on each resource.
type LeakResult struct {
	Bytes, Goroutines, Files Leak
	FilesCounted             bool // false where the system does not list open files
	Ops                      int  // operations behind the verdict
	// Native has no peak.
	Native NativeResult
	// Curve is [operations, bytes held since the search began].
	Curve [][2]float64
	// Interrupted says that a busy machine kept [Benchmark.Leaks] from watching
	// the whole run, so it found only what outlives the teardown.
	Interrupted bool
}

// LeakOptions tune [Leaks]. Zero values mean the defaults.
type LeakOptions struct {
	WarmUp    int           // operations to run before any is counted
	Time      time.Duration // about how long to wait for growth to stop
	SkipSites bool
}

const (
	defaultLeakTime = 2 * time.Second
	// Growth below these, over a whole window, is the runtime's own.
	byteNoise  = 1 << 10
	countNoise = 1
	// A search ends once it has leaked this much.
	mostLeakedBytes      = 256 << 20
	mostLeakedGoroutines = 4096
	mostLeakedFiles      = 256
	// A search that sees no growth still runs this many operations, if time
	// allows, for the sake of a leak that only some of them have.
	thoroughOps = 1024
	mostOps     = 1 << 20
)

// A level is what the process holds after a number of operations.
type level struct {
	ops                      int
	bytes, goroutines, files int64
	native                   Native
	unavailable              error
}

func readLevel(ops, expectedGoroutines int) level {
	goroutines := Goroutines(expectedGoroutines)
	files := settleFiles()
	native, unavailable := ReadNative()
	settle()
	return level{ops, readTotals().heap, int64(goroutines), int64(files), native, unavailable}
}

// Leaks calls op in windows that double in length, until what the process holds
// stops growing or time is up. Growth through each of the last three windows is
// a leak. So a warm-up or a cache that fills is none, and a slice or map that
// grows in ever rarer jumps is one.
func Leaks(ctx context.Context, opts LeakOptions, op func() error) (LeakResult, error) {
	if opts.Time <= 0 {
		opts.Time = defaultLeakTime
	}
	calls := 0
	run := func(n int) error {
		for range n {
			if err := ctx.Err(); err != nil {
				return err
			}
			calls++
			if err := op(); err != nil {
				return fmt.Errorf("operation %d: %w", calls, err)
			}
		}
		return nil
	}
	if err := run(opts.WarmUp); err != nil {
		return LeakResult{}, err
	}

	var result LeakResult
	levels := make([]level, 0, 32)
	goroutines := runtime.NumGoroutine()
	var spent time.Duration
	for ops := 0; ; {
		window, start := max(ops, 2), time.Now()
		if err := run(window); err != nil {
			return LeakResult{}, err
		}
		ops += window
		spent += time.Since(start)
		now := readLevel(ops, goroutines)
		levels, goroutines = append(levels, now), int(now.goroutines)
		if len(levels) < 4 {
			continue
		}
		last := levels[len(levels)-4:]
		result = LeakResult{
			Bytes:        Leak{PerOp: steadyRate(last, byteNoise, func(l level) int64 { return l.bytes })},
			Goroutines:   Leak{PerOp: steadyRate(last, countNoise, func(l level) int64 { return l.goroutines })},
			Files:        Leak{PerOp: steadyRate(last, countNoise, func(l level) int64 { return l.files })},
			FilesCounted: now.files >= 0,
			Ops:          ops,
		}
		if now.unavailable != nil {
			result.Native.Unavailable = now.unavailable.Error()
		} else {
			result.Native = NativeResult{Measured: true, Leak: Leak{PerOp: steadyNativeRate(last)}}
		}
		before, first := last[2], levels[0]
		// Half a KiB an operation is on its way out of the noise.
		least := min(int64(now.ops-before.ops)<<9, nativeNoise/4)
		growing := now.native.Held-before.native.Held > least || now.native.Mapped-before.native.Mapped > least ||
			now.bytes-before.bytes > byteNoise || now.goroutines > before.goroutines || now.files > before.files
		if !growing && (ops >= thoroughOps || spent > opts.Time/8) ||
			ops >= mostOps || 2*spent > opts.Time || now.bytes-first.bytes > mostLeakedBytes || now.native.Held-first.native.Held > mostLeakedBytes/2 ||
			result.Native.Leak.PerOp > 0 && ops >= 16*thoroughOps ||
			now.goroutines-first.goroutines > mostLeakedGoroutines || now.files-first.files > mostLeakedFiles {
			break
		}
	}

	for _, l := range levels {
		result.Curve = append(result.Curve, [2]float64{float64(l.ops), float64(l.bytes - levels[0].bytes)})
	}
	if result.FilesCounted && result.Files.PerOp == 0 {
		var err error
		if result.Files.PerOp, err = droppedFiles(run, min(result.Ops/4, 32)); err != nil {
			return LeakResult{}, err
		}
	}
	var err error
	if !opts.SkipSites {
		err = result.findSites(run, opts.Time/2)
	}
	runtime.KeepAlive(op) // what it refers to must not be freed before the last reading
	return result, err
}

// steadyRate is the growth an operation over the last two windows, or 0 unless
// there is growth in every window that keeps up as the windows lengthen.
func steadyRate(levels []level, noise int64, of func(level) int64) float64 {
	var previous, growth int64
	for i := 1; i < len(levels); i++ {
		previous, growth = growth, of(levels[i])-of(levels[i-1])
		if growth <= 0 || growth < previous/2 {
			return 0
		}
	}
	if growth <= noise {
		return 0
	}
	return float64(previous+growth) / float64(levels[len(levels)-1].ops-levels[len(levels)-3].ops)
}

// mostGarbage bounds what may pile up while the collector is off.
const mostGarbage = 256 << 20

// runUncollected runs up to n operations with the collector off, which would
// otherwise close the files that they drop. It returns how many it ran.
func runUncollected(run func(int) error, n int) (int, error) {
	reader := newCounterReader()
	start := reader.read().allocated
	for i := range n {
		if reader.read().allocated-start > mostGarbage {
			return i, nil
		}
		if err := run(1); err != nil {
			return i, err
		}
	}
	return n, nil
}

// droppedFiles returns the files an operation that only a finalizer would close.
func droppedFiles(run func(int) error, n int) (float64, error) {
	defer setGCPercent(-1)()
	var files, ops int
	count := settleFiles()
	for range 2 {
		ran, err := runUncollected(run, n)
		if err != nil {
			return 0, err
		}
		before := count
		if count = OpenFiles(); count <= before {
			return 0, nil
		}
		files, ops = files+count-before, ops+ran
	}
	return float64(files) / float64(ops), nil
}

// findSites runs more operations with every allocation recorded.
func (r *LeakResult) findSites(run func(int) error, limit time.Duration) error {
	if r.Files.PerOp > 0 {
		sites, err := findFileSites(func() error {
			_, err := runUncollected(run, min(r.Ops, int(16/r.Files.PerOp)+1))
			return err
		})
		if r.Files.Sites = sites; err != nil {
			return err
		}
	}
	if r.Native.Leak.PerOp > 0 {
		var err error
		if r.Native.Leak.Sites, err = NativeSites(false, func() error { return run(SiteOps(r.Native.Leak.PerOp, r.Ops/2)) }); err != nil {
			return err
		}
	}
	if r.Bytes.PerOp == 0 && r.Goroutines.PerOp == 0 {
		return nil
	}

	census, goroutines := takeGoroutineCensus(), runtime.NumGoroutine()
	base, profile := newHeapProfile(), newHeapProfile()
	defer setProfileRate(1)()
	settle()
	base.read()
	// As many operations again make any slice or map grow once more, but a
	// leak at every operation shows long before that.
	for ops, start := 0, time.Now(); ops < r.Ops && time.Since(start) < limit; {
		window := max(ops, min(r.Ops, 16))
		if err := run(window); err != nil {
			return err
		}
		ops += window
		goroutines = Goroutines(goroutines)
		settle()
		if r.Bytes.PerOp > 0 {
			profile.read()
			r.Bytes.Sites = largest(profile.sitesSince(base, func(c change) int64 { return c.bytes }))
		}
		if r.Goroutines.PerOp > 0 {
			r.Goroutines.Sites = takeGoroutineCensus().sitesSince(census)
		}
		if ops >= min(r.Ops, 256) && r.Bytes.explained(ops) && r.Goroutines.explained(ops) {
			break
		}
	}
	return nil
}

// explained reports whether the sites hold most of what ops operations leak.
func (l Leak) explained(ops int) bool {
	var held int64
	for _, site := range l.Sites {
		held += site.Amount
	}
	return float64(held) >= l.PerOp*float64(ops)/2
}

func findFileSites(run func() error) ([]Site, error) {
	defer setGCPercent(-1)()
	defer setProfileRate(1)()
	base, profile := newHeapProfile(), newHeapProfile()
	settleFiles()
	settle()
	base.read()
	err := run()
	runtime.GC()
	profile.read()
	return fileSites(profile, base), err
}
