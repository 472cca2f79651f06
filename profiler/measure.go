package profiler

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/profiler/internal/process"
	"github.com/tensorbench/tensorbench/profiler/internal/sizes"
)

// ErrBusy is wrapped by the error of a measurement that could not get the process to itself.
var ErrBusy = memprobe.ErrBusy

var errNilFunc = errors.New("the function to measure is nil")

// A Measurement is what one call did to the whole process.
type Measurement struct {
	// Bytes of live heap: before the call, at most during it, and after it.
	Initial, Peak, Final int64
	// Resolution is how far above Peak the heap may have been between two samples.
	Resolution int64
	// PeakSites is set by the options [PeakSites] and [PeakLimit]. Amounts are estimates.
	PeakSites []Site

	AllocatedBytes, AllocatedObjects int64
	// Collections and Pause include those that took the samples, unless under [ProbesOnly].
	Collections int64
	Pause       time.Duration

	InitialGoroutines, FinalGoroutines int
	// Open file descriptors, or -1 where the system does not list them.
	InitialFiles, FinalFiles int
	// PeakRSS is the largest resident set since the process began, or 0 where the system does not give it.
	PeakRSS int64

	// NativePeak is the most memory outside Go's runtime during the call, and NativeGrowth what
	// it left behind, both above the level before. They count the touched pages of malloc and
	// of anonymous mappings, and are 0 within 256 KiB. The peak is sampled each millisecond.
	// Under [Repeatable] they cover all calls together.
	NativePeak, NativeGrowth int64
	// NativeUnavailable, if not empty, says why this system has neither figure.
	NativeUnavailable string

	// Warning, if not empty, says why Peak may also be too high, by up to Resolution.
	Warning string
}

// PeakGrowth is the most live heap above the level before the call.
func (m Measurement) PeakGrowth() int64 { return m.Peak - m.Initial }

// Growth is the live heap that the call left behind. It may be negative.
func (m Measurement) Growth() int64 { return m.Final - m.Initial }

func (m Measurement) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "live heap    %s before, %s at the peak, %s after\n", sizes.Format(m.Initial), sizes.Format(m.Peak), sizes.Format(m.Final))
	fmt.Fprintf(&b, "allocated    %s in %d objects\n", sizes.Format(m.AllocatedBytes), m.AllocatedObjects)
	fmt.Fprintf(&b, "collections  %d, paused for %v\n", m.Collections, m.Pause)
	fmt.Fprintf(&b, "goroutines   %d before, %d after\n", m.InitialGoroutines, m.FinalGoroutines)
	if m.FinalFiles >= 0 {
		fmt.Fprintf(&b, "open files   %d before, %d after\n", m.InitialFiles, m.FinalFiles)
	}
	if m.NativeUnavailable != "" {
		fmt.Fprintf(&b, "native       unknown: %s\n", m.NativeUnavailable)
	} else {
		fmt.Fprintf(&b, "native       %s more at the peak, %s more after\n", sizes.Format(m.NativePeak), sizes.Format(m.NativeGrowth))
	}
	if m.PeakRSS > 0 {
		fmt.Fprintf(&b, "peak RSS     %s\n", sizes.Format(m.PeakRSS))
	}
	if m.Warning != "" {
		fmt.Fprintf(&b, "warning      %s\n", m.Warning)
	}
	fmt.Fprintf(&b, "peak growth  %s (resolution %s)", sizes.Format(m.PeakGrowth()), sizes.Format(m.Resolution))
	if m.NativePeak > max(m.PeakGrowth(), 1<<20) {
		b.WriteString(", of the live heap alone; most of the growth is native")
	}
	writeSites(&b, m.PeakSites, sizes.Format)
	return b.String()
}

// probeKey holds, in a context, a pointer to the probe of a measurement, or to nil once that has ended.
type probeKey struct{}

func runningProbe(ctx context.Context) *func() {
	if probe, ok := ctx.Value(probeKey{}).(*atomic.Pointer[func()]); ok {
		return probe.Load()
	}
	return nil
}

// Probe takes an exact sample for the [Measure] that gave out ctx, at the cost
// of a collection. With any other context it does nothing.
func Probe(ctx context.Context) {
	if probe := runningProbe(ctx); probe != nil {
		(*probe)()
	}
}

// exclusively calls f while no other measurement runs.
func exclusively(ctx context.Context, f func() error) error {
	if runningProbe(ctx) != nil {
		return fmt.Errorf("%w: measurements cannot be nested", ErrBusy)
	}
	return memprobe.Lock(ctx, f)
}

// measure returns the heap's figures, and fills in the native ones.
func (s settings) measure(m *Measurement, f func(probe func()) error) (r memprobe.PeakResult, _ error) {
	run, unavailable, err := memprobe.WatchNative(false, func() (err error) {
		if s.repeat {
			r, err = memprobe.RepeatedPeak(s.peak, func() func(func()) error { return f })
		} else {
			r, err = memprobe.Peak(s.peak, f)
		}
		return err
	})
	if m.NativePeak, m.NativeGrowth = run.Rise(), run.Growth(); unavailable != nil {
		m.NativeUnavailable = unavailable.Error()
	}
	return r, err
}

// Measure calls f once and measures its memory. The peak is live memory, not
// garbage: the runtime is made to collect often, so f runs slower than usual.
// The runtime's settings are restored however f ends. An error from f is
// returned with the measurement. A peak that lasts only milliseconds can fall
// between two samples, as Resolution then shows: see [Repeatable] and [Probe].
//
// The heap belongs to the whole process, so other goroutines count too. A call
// waits for one on another goroutine, and a nested call fails with [ErrBusy].
func Measure(ctx context.Context, f func(ctx context.Context) error, opts ...Option) (Measurement, error) {
	s, err := resolve(opts)
	if err != nil {
		return Measurement{}, err
	}
	if f == nil {
		return Measurement{}, errNilFunc
	}
	var m Measurement
	err = exclusively(ctx, func() error {
		var running atomic.Pointer[func()]
		defer running.Store(nil)
		inner := context.WithValue(ctx, probeKey{}, &running)
		goroutines, files := runtime.NumGoroutine(), memprobe.OpenFiles()
		r, err := s.measure(&m, func(probe func()) error {
			running.Store(&probe)
			return f(inner)
		})
		m = Measurement{
			Initial: r.Initial, Peak: r.Peak, Final: r.Final, Resolution: r.Resolution, PeakSites: exportSites(r.Sites),
			AllocatedBytes: r.AllocatedBytes, AllocatedObjects: r.AllocatedObjects,
			Collections: r.Collections, Pause: r.Pause,
			InitialGoroutines: goroutines, FinalGoroutines: memprobe.Goroutines(goroutines),
			InitialFiles: files, FinalFiles: memprobe.OpenFiles(),
			PeakRSS: process.PeakRSS(), NativePeak: m.NativePeak, NativeGrowth: m.NativeGrowth, NativeUnavailable: m.NativeUnavailable,
		}
		if r.Degraded != "" {
			m.Warning = "sampled without the execution trace: " + r.Degraded
		}
		return err
	})
	if err == nil && s.hasLimit && m.PeakGrowth() > s.limit {
		var sites strings.Builder
		writeSites(&sites, m.PeakSites, sizes.Format)
		err = fmt.Errorf("%w: the live heap rose by %s, and the limit is %s%s", ErrOverBudget, sizes.Format(m.PeakGrowth()), sizes.Format(s.limit), &sites)
	}
	switch {
	case err != nil || !s.hasNativeLimit:
	case m.NativeUnavailable != "":
		err = errors.New("option NativeLimit cannot be checked: " + m.NativeUnavailable)
	case m.NativePeak > s.nativeLimit:
		err = fmt.Errorf("%w: native memory rose by %s, and the limit is %s", ErrOverBudget, sizes.Format(m.NativePeak), sizes.Format(s.nativeLimit))
	}
	return m, err
}
