package profiler

import (
	"context"
	"fmt"
	"strings"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/profiler/internal/growth"
	"github.com/tensorbench/tensorbench/profiler/internal/sizes"
)

// A Leak is the steady growth of one resource. The zero value is no leak.
type Leak struct {
	PerOp float64
	Sites []Site // where what is still held came from, largest first
}

// A LeakReport is the verdict of [Leaks].
type LeakReport struct {
	Bytes, Goroutines, Files Leak
	FilesCounted             bool // false where the system does not list open files
	Ops                      int  // operations behind the verdict

	// Native is bytes outside Go's runtime, from malloc and anonymous mappings. Its sites are the Go calls during which it grew.
	Native Leak
	// NativeUnavailable, if not empty, says why this system has no figure for Native.
	NativeUnavailable string
}

// Leaked reports whether anything leaks.
func (r LeakReport) Leaked() bool {
	return r.Bytes.PerOp > 0 || r.Goroutines.PerOp > 0 || r.Files.PerOp > 0 || r.Native.PerOp > 0
}

func (r LeakReport) String() string {
	if !r.Leaked() && r.NativeUnavailable != "" {
		return fmt.Sprintf("no leak in %d operations, but %s", r.Ops, r.NativeUnavailable)
	} else if !r.Leaked() {
		return fmt.Sprintf("no leak in %d operations", r.Ops)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "still growing after %d operations:", r.Ops)
	write := func(leak Leak, noun string, amount func(int64) string) {
		if leak.PerOp > 0 {
			fmt.Fprintf(&b, "\n%.2f %s an operation", leak.PerOp, noun)
			writeSites(&b, leak.Sites, amount)
		}
	}
	write(r.Goroutines, "goroutines", growth.Count)
	write(r.Files, "file descriptors", growth.Count)
	write(r.Native, "bytes of native memory", sizes.Format)
	write(r.Bytes, "bytes", sizes.Format)
	return b.String()
}

// Leaks calls op many times and reports the bytes, native memory, goroutines and file
// descriptors that pile up. Growth that stops, as in a warm-up or a bounded
// cache, is no leak; see [WarmUp] and [LeakTime] for a cache that fills slowly.
// It takes turns with other measurements as [Measure] does.
func Leaks(ctx context.Context, op func() error, opts ...Option) (LeakReport, error) {
	s, err := resolve(opts)
	if err != nil {
		return LeakReport{}, err
	}
	if op == nil {
		return LeakReport{}, errNilFunc
	}
	var r memprobe.LeakResult
	err = exclusively(ctx, func() (err error) {
		r, err = memprobe.Leaks(ctx, s.leak, op)
		return err
	})
	export := func(l memprobe.Leak) Leak { return Leak{l.PerOp, exportSites(l.Sites)} }
	return LeakReport{export(r.Bytes), export(r.Goroutines), export(r.Files), r.FilesCounted, r.Ops, export(r.Native.Leak), r.Native.Unavailable}, err
}

// TB is the part of testing.TB that [Check] needs.
type TB interface {
	Helper()
	Errorf(format string, args ...any)
}

// Check fails the test if op returns an error, leaks, or breaks a [PeakLimit] or a [NativeLimit].
// Other goroutines count too, so do not use it beside parallel tests.
func Check(t TB, op func() error, opts ...Option) {
	t.Helper()
	ctx := context.Background()
	report, err := Leaks(ctx, op, opts...)
	if err != nil {
		t.Errorf("memory check: %v", err)
		return
	}
	if report.Leaked() {
		t.Errorf("leak: %v", report)
	}
	if s, _ := resolve(opts); s.hasLimit || s.hasNativeLimit {
		if _, err := Measure(ctx, func(context.Context) error { return op() }, append([]Option{Repeatable()}, opts...)...); err != nil {
			t.Errorf("memory check: %v", err)
		}
	}
}
