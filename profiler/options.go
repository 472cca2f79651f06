package profiler

import (
	"fmt"
	"time"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
)

// An Option tunes [Measure], [Leaks] or [Check]. Each ignores those that are not about it.
type Option struct{ apply func(*settings) error }

type settings struct {
	peak     memprobe.PeakOptions
	leak     memprobe.LeakOptions
	limit    int64
	hasLimit bool
	repeat   bool

	nativeLimit    int64
	hasNativeLimit bool
}

func resolve(opts []Option) (settings, error) {
	var s settings
	for _, opt := range opts {
		if opt.apply == nil {
			continue
		}
		if err := opt.apply(&s); err != nil {
			return s, err
		}
	}
	return s, nil
}

func notNegative[T ~int | ~int64](option string, value T) error {
	if value < 0 {
		return fmt.Errorf("option %s is %v: it cannot be negative", option, value)
	}
	return nil
}

// PeakLimit fails with [ErrOverBudget] a function whose live heap rises more than bytes above its start.
func PeakLimit(bytes int64) Option {
	return Option{func(s *settings) error {
		s.limit, s.hasLimit, s.peak.Sites = bytes, true, true
		return notNegative("PeakLimit", bytes)
	}}
}

// NativeLimit is [PeakLimit] for memory outside Go's runtime. Where that cannot be measured, it is an error that says so.
func NativeLimit(bytes int64) Option {
	return Option{func(s *settings) error {
		s.nativeLimit, s.hasNativeLimit = bytes, true
		return notNegative("NativeLimit", bytes)
	}}
}

// PeakSites finds where the memory at the peak was allocated.
func PeakSites() Option {
	return Option{func(s *settings) error { s.peak.Sites = true; return nil }}
}

// SampleEvery aims at one sample for each so many bytes allocated. By default
// the step starts at 16 KiB and grows, which bounds the number of collections.
func SampleEvery(bytes int64) Option {
	return Option{func(s *settings) error { s.peak.Step = bytes; return notNegative("SampleEvery", bytes) }}
}

// Repeatable lets [Measure] call the function again while the resolution is
// coarse, and return the call that held most. Use it for a function that takes
// only milliseconds, or on a busy machine. Some calls run with GOMAXPROCS=1.
// The counts of goroutines and files are from before the first and after the last.
func Repeatable() Option {
	return Option{func(s *settings) error { s.repeat = true; return nil }}
}

// ProbesOnly samples only at each [Probe] and at the end. The function then runs
// at its usual speed, and the count and pauses of collections are its own.
func ProbesOnly() Option {
	return Option{func(s *settings) error { s.peak.ProbesOnly = true; return nil }}
}

// WarmUp runs so many operations before a search for leaks, for a cache that fills slowly.
func WarmUp(ops int) Option {
	return Option{func(s *settings) error { s.leak.WarmUp = ops; return notNegative("WarmUp", ops) }}
}

// LeakTime is about how long growth may go on before it is called a leak. The default is 2 s.
func LeakTime(d time.Duration) Option {
	return Option{func(s *settings) error { s.leak.Time = d; return notNegative("LeakTime", d) }}
}
