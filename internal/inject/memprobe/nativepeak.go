//go:build go1.23

package memprobe

import (
	"runtime"
	"sync/atomic"
	"time"
)

// A NativeResult is what a memory pass finds outside Go's runtime.
type NativeResult struct {
	// Measured is false if no pass has run, or if Unavailable says why it could not.
	Measured    bool
	Unavailable string
	Peak        int64 // above the level before
	PeakSites   []Site
	Leak        Leak
	Ops         int // of the longest run of a benchmark
}

// nativeNoise is how far the runtime's own tables and a new thread can move a level.
const nativeNoise = 256 << 10

// noiseBetween grows with Go's heap, as its tables do.
func noiseBetween(before, after Native) int64 { return nativeNoise + max(after.Go-before.Go, 0)/32 }

// A NativeRun is the levels around one call, and the highest in it.
type NativeRun struct {
	Before, After Native
	Highest       int64 // of Held

	// curve has the levels on the way, thinned evenly in time.
	curve    []nativePoint
	duration time.Duration
}

type nativePoint struct {
	at   time.Duration
	held int64
}

// Rise is the peak above the level before, or 0 if that is only noise.
func (r NativeRun) Rise() int64 {
	if rise := r.Highest - r.Before.Held; rise > noiseBetween(r.Before, r.After) {
		return rise
	}
	return 0
}

// Growth is what the call has left behind, or 0 if that is only noise.
func (r NativeRun) Growth() int64 {
	if growth := r.After.Held - r.Before.Held; max(growth, -growth) > noiseBetween(r.Before, r.After) {
		return growth
	}
	return 0
}

// WatchNative samples the level while f runs, without allocating. An eager watch keeps a processor busy, and
// sees a peak of a fraction of a millisecond. The other looks once a millisecond, and disturbs little.
// unavailable says why there is no figure; f runs in any case.
func WatchNative(eager bool, f func() error) (run NativeRun, unavailable, err error) {
	reader, unavailable := openNative()
	if unavailable != nil {
		return run, unavailable, f()
	}
	defer reader.Close()
	run.curve = make([]nativePoint, 0, 256)
	var stopping atomic.Bool
	begun, done := make(chan time.Time), make(chan struct{})
	go func() {
		defer close(done)
		time.Sleep(time.Microsecond) // its timer is allocated now
		run.Before, _ = reader.Read()
		run.Highest = run.Before.Held
		began := time.Now()
		begun <- began
		run.sample(reader, began, eager, &stopping)
	}()
	began := <-begun
	defer func() {
		duration := time.Since(began)
		stopping.Store(true)
		<-done
		run.After, unavailable = reader.Read()
		run.Highest, run.duration = max(run.Highest, run.After.Held), duration
	}()
	err = f()
	return // the sampler writes to run until the deferred call has stopped it
}

// sample takes a costly reading only once the cheap one has moved.
func (r *NativeRun) sample(reader *nativeReader, began time.Time, eager bool, stopping *atomic.Bool) {
	var last Usage
	for spacing := time.Duration(0); !stopping.Load(); {
		pause := time.Millisecond
		if now := reader.Usage(); max(now.Resident-last.Resident, last.Resident-now.Resident) > nativeNoise/4 {
			at := time.Since(began)
			level, err := reader.Read()
			if err != nil {
				return
			}
			last, r.Highest, pause = now, max(r.Highest, level.Held), min(max(pause, 4*(time.Since(began)-at)), 50*time.Millisecond)
			if len(r.curve) == cap(r.curve) {
				for i := range len(r.curve) / 2 {
					r.curve[i] = r.curve[2*i]
				}
				r.curve, spacing = r.curve[:len(r.curve)/2], 2*at/time.Duration(cap(r.curve))
			}
			if len(r.curve) == 0 || at >= r.curve[len(r.curve)-1].at+spacing {
				r.curve = append(r.curve, nativePoint{at, level.Held})
			}
		}
		if eager {
			runtime.Gosched()
		} else {
			time.Sleep(pause)
		}
	}
}

// NativePeak returns the most that one call of an operation has raised the level. A busy machine can
// hide a short peak from the sampler, so it is repeated. prepare is called before each run, and returns the operation.
func NativePeak(prepare func() func() error) (result NativeResult, err error) {
	defer setProcs(max(2, runtime.GOMAXPROCS(0)))()
	const quietRuns, fewestRuns, mostRuns = 2, 6, 24
	calls := runtime.NumCgoCall()
	for runs, start := 0, time.Now(); runs < mostRuns && (runs == 0 || time.Since(start) < time.Second); runs++ {
		enough := fewestRuns
		if result.Peak == 0 && runtime.NumCgoCall() == calls {
			enough = quietRuns
		}
		if runs >= enough && time.Since(start) > time.Duration(enough)*10*time.Millisecond {
			break
		}
		run, unavailable, err := WatchNative(true, prepare())
		if err != nil {
			return result, err
		} else if unavailable != nil {
			return NativeResult{Unavailable: unavailable.Error()}, nil
		}
		result.Measured, result.Peak = true, max(result.Peak, run.Rise())
	}
	return result, nil
}
