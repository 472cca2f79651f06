//go:build go1.23

package memprobe

import (
	"runtime"
	"time"
)

// steadyNativeRate is steadyRate for native memory. A block that is never touched still leaks, so it takes the larger of the two sizes.
func steadyNativeRate(levels []level) float64 {
	first, last := levels[0].native, levels[len(levels)-1].native
	rate := steadyRate(levels, noiseBetween(first, last)/2, func(l level) int64 { return l.native.Held })
	if first.Threads != last.Threads {
		return rate
	}
	return larger(rate, steadyRate(levels, noiseBetween(first, last), func(l level) int64 { return l.native.Mapped }))
}

// larger prefers the touched size where the two are close, since an allocator maps in coarse steps.
func larger(held, mapped float64) float64 {
	if mapped > 1.5*held {
		return mapped
	}
	return held
}

// A nativeRung is one run of a benchmark.
type nativeRung struct {
	NativeRun
	cost
	n int
}

func (r nativeRung) left() (held, mapped int64) {
	return r.After.Held - r.Before.Held, r.After.Mapped - r.Before.Mapped
}

func (b Benchmark) nativeRung(n int) (r nativeRung, err error) {
	r.n = n
	// Finalizers that free native memory run before each reading.
	settleFiles()
	goroutines, files := runtime.NumGoroutine(), OpenFiles()
	r.NativeRun, _, err = WatchNative(false, func() error { return b(n) })
	r.files, r.goroutines, r.time = int64(settleFiles()-files), int64(runtime.NumGoroutine()-goroutines), r.duration
	r.After, _ = ReadNative()
	return r, err
}

// NativeLeak finds native memory that grows with the number of operations.
func (b Benchmark) NativeLeak() (result NativeResult, err error) {
	if _, unavailable := ReadNative(); unavailable != nil {
		return NativeResult{Unavailable: unavailable.Error()}, nil
	}
	result.Measured = true
	result.Leak.PerOp, result.Ops, err = b.nativeRate()
	return result, err
}

// nativeRate compares a long run with one of
// at most a quarter of its length, so what the setup takes or leaves cancels. It also returns the long run's length.
func (b Benchmark) nativeRate() (perOp float64, ops int, err error) {
	// A leak shows once it outgrows the noise, so a number of operations matters more than their time.
	const enoughOps, usualTime, longestTime, quietTime = 256, 100 * time.Millisecond, 2 * time.Second, 20 * time.Millisecond
	short, err := b.nativeRung(1)
	setup, long, calls := short.time, short, runtime.NumCgoCall()
	for err == nil {
		held, mapped := long.left()
		each := max(long.time-setup, time.Microsecond).Seconds() / float64(long.n)
		n := min(8*long.n, mostOps, max(int(usualTime.Seconds()/each), min(enoughOps, int(longestTime.Seconds()/each))))
		if grown := max(held, mapped, long.Highest-long.Before.Held-short.Rise()); grown > 0 && long.n > 1 {
			n = min(n, int(float64(long.n)*mostLeakedBytes/2/float64(grown)))
		}
		// Without C, only a system call can map memory, and that shows at once.
		quiet := runtime.NumCgoCall() == calls && (long.n >= 64 && long.time-setup > quietTime || long.n >= 8 && long.time-setup > usualTime) && mapped < nativeNoise/8 && long.Rise() <= short.Rise()
		if quiet {
			return 0, long.n, nil
		}
		if long.n > 1 && (n < 2*long.n || long.goroutines > mostLeakedGoroutines/8 || long.files > mostLeakedFiles/8) {
			break
		}
		if n = max(n, 4); n >= 4*long.n {
			short = long
		}
		long, err = b.nativeRung(n)
	}
	if err != nil {
		return 0, 0, err
	}
	perOp = outlivingNative(short, long)
	if perOp > 0 {
		// A cache or an allocator that has filled leaves nothing the second time.
		again, err := b.nativeRung(long.n)
		if confirmed := outlivingNative(short, again); err != nil || confirmed > perOp/2 {
			return confirmed, long.n, err
		}
		// What a teardown frees, an allocator may keep. Only a longer run tells that from a full cache.
		if long, err = b.nativeRung(3 * long.n); err != nil || !long.risesSteadily() {
			return 0, long.n, err
		}
		return float64(long.Rise()) / float64(long.n-again.n), long.n, nil
	}
	if rise := long.Rise() - short.Rise(); rise > max(2*short.Rise(), 4*nativeNoise) && long.risesSteadily() {
		return float64(rise) / float64(long.n-short.n), long.n, nil // the teardown gives it back
	}
	return 0, long.n, nil
}

// outlivingNative is the rate of what two runs have left behind.
func outlivingNative(short, long nativeRung) float64 {
	shortHeld, shortMapped := short.left()
	held, mapped := long.left()
	rate := func(before, now int64) float64 {
		if more := now - max(before, 0); more > noiseBetween(long.Before, long.After) {
			// Noise can hide the short run's share, and the long run cannot leak more than it left.
			return min(float64(more)/float64(long.n-short.n), float64(now)/float64(long.n))
		}
		return 0
	}
	if long.Before.Threads != long.After.Threads {
		return rate(shortHeld, held)
	}
	if short.Before.Threads != short.After.Threads {
		shortMapped = shortHeld
	}
	return larger(rate(shortHeld, held), rate(shortMapped, mapped))
}

// risesSteadily reports whether the level was still going up late in the run, and had never fallen far before.
func (r nativeRung) risesSteadily() bool {
	rise, top, late := r.Rise(), r.Before.Held, r.Before.Held
	for _, p := range r.curve {
		if p.at > r.duration*2/3 {
			break
		}
		if top = max(top, p.held); top-p.held > rise/8 {
			return false
		}
		late = p.held
	}
	return rise > 2*nativeNoise && r.Highest-late > rise/8 && late-r.Before.Held > rise/8
}
