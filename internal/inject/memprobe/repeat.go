//go:build go1.23

package memprobe

import (
	"math"
	"time"
)

// The bounds of [RepeatedPeak]. A busy machine uses up time without giving
// samples, so the short limit holds only after some runs.
const (
	fewestRuns, mostRuns = 6, 48
	shortTime, longTime  = 100 * time.Millisecond, 2 * time.Second
)

// RepeatedPeak is [Peak] for an operation that can run again. A concurrent
// collector can miss all of a short operation, and more so on a busy machine,
// but what it does find was live. So this runs it until the resolution is fine
// or time is up, and returns the run that rose most.
//
// prepare is called before each run, outside the measurement, and returns the operation.
func RepeatedPeak(opts PeakOptions, prepare func() func(probe func()) error) (PeakResult, error) {
	start := time.Now()
	best, err := Peak(opts, prepare())
	if err != nil || stopsTheWorld || opts.ProbesOnly || best.Degraded != "" {
		return best, err // the first two are exact, and the last can read too high
	}
	possible := best.rise() + best.Resolution
	for runs := 1; !best.fine() && mayRunAgain(runs, time.Since(start)); runs++ {
		// On one processor the collector cannot be starved while the workload runs.
		// Its samples are naturalStep apart, so each run shifts them.
		opts.alone, opts.delay = runs%3 != 0, 0
		if opts.alone {
			_, share := math.Modf(float64(runs-1) / math.Phi)
			opts.delay = int64((1 - share) * float64(min(best.AllocatedBytes, naturalStep)))
		}
		r, err := Peak(opts, prepare())
		if err != nil {
			return r, err
		}
		if r.Degraded != "" {
			break
		}
		if !opts.alone { // with fewer workers, the workload may hold less than it usually can
			possible = min(possible, r.rise()+r.Resolution)
		}
		if r.rise() > best.rise() {
			best = r
		}
		best.Resolution = max(possible-best.rise(), pageSize)
	}
	return best, nil
}

func mayRunAgain(runs int, spent time.Duration) bool {
	return runs < mostRuns && spent < longTime && (runs < fewestRuns || spent < shortTime)
}

func (r PeakResult) rise() int64 { return r.Peak - r.Initial }

func (r PeakResult) fine() bool { return r.Resolution <= max(r.rise()/20, 2*finestStep) }
