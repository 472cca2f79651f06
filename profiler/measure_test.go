package profiler_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/trace"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/profiler"
)

const kib, mib = 1 << 10, 1 << 20

//go:noinline
func block(n int) []byte { return make([]byte, n) }

//go:noinline
func keptBlock(n int) []byte { return make([]byte, n) }

// holding allocates 64 MiB, and holds the newest bytes of it.
func holding(bytes int) func(context.Context) error { return holdingChunks(bytes, 64*kib) }

func holdingChunks(bytes, chunk int) func(context.Context) error {
	return func(context.Context) error {
		ring := make([][]byte, bytes/chunk)
		for i := range 64 * mib / chunk {
			ring[i%len(ring)] = block(chunk)
		}
		runtime.KeepAlive(ring)
		return nil
	}
}

func near(t *testing.T, what string, got, want int64) {
	t.Helper()
	if tolerance := max(want/10, 256*kib); got < want-tolerance || got > want+tolerance {
		t.Errorf("%s is %d, want %d within %d", what, got, want, tolerance)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPeakIsLiveMemoryNotGarbage(t *testing.T) {
	dataset := block(128 * mib)
	for _, c := range []struct{ held, chunk, runs int }{{mib, 64 * kib, 10}, {32 * mib, 64 * kib, 10}, {mib, 256 * kib, 2}} {
		// A new chunk is made before the oldest is dropped.
		f, want := holdingChunks(c.held, c.chunk), int64(c.held+c.chunk)
		var peaks []int64
		for range c.runs {
			m := must(profiler.Measure(t.Context(), f))
			// A busy machine can keep the collector from the peak of one call. The resolution must then say so.
			near(t, "the nearest peak that one call allows", min(max(want, m.PeakGrowth()), m.PeakGrowth()+m.Resolution), want)
			near(t, "the growth", m.Growth(), 0)
			near(t, "the allocation", m.AllocatedBytes, 64*mib)
			peaks = append(peaks, m.PeakGrowth()/kib)
		}
		if c.runs == 10 {
			near(t, "the highest peak of ten calls", slices.Max(peaks)*kib, want)
		}
		near(t, "the repeatable peak", must(profiler.Measure(t.Context(), f, profiler.Repeatable())).PeakGrowth(), want)
		t.Logf("holding %d KiB in chunks of %d KiB: %v", c.held/kib, c.chunk/kib, peaks)
	}
	runtime.KeepAlive(dataset)
}

func TestMeasureWarnsWhenTheTraceIsTaken(t *testing.T) {
	if trace.Start(io.Discard) == nil {
		defer trace.Stop()
	}
	m := must(profiler.Measure(t.Context(), holding(32*mib)))
	if miss := m.PeakGrowth() - 32*mib; m.Warning == "" || max(miss, -miss) > m.Resolution {
		t.Errorf("want a warning and 32 MiB within the resolution, got\n%v", m)
	}
}

func TestMeasureRestoresSettingsAfterAPanic(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(137))
	procs, rate := runtime.GOMAXPROCS(0), runtime.MemProfileRate
	func() {
		defer func() {
			if got := recover(); got != "broken" {
				t.Errorf("recovered %v", got)
			}
		}()
		_, _ = profiler.Measure(t.Context(), func(context.Context) error { panic("broken") }, profiler.PeakSites())
	}()
	if debug.SetGCPercent(137) != 137 || runtime.GOMAXPROCS(0) != procs || runtime.MemProfileRate != rate {
		t.Error("a setting was not restored")
	}
	must(profiler.Measure(t.Context(), holding(mib)))
}

func TestOverlappingMeasurements(t *testing.T) {
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			near(t, "the peak", must(profiler.Measure(t.Context(), holding(8*mib), profiler.Repeatable())).PeakGrowth(), 8*mib)
		})
	}
	wg.Wait()
	must(profiler.Measure(t.Context(), func(ctx context.Context) error {
		nest := func(ctx context.Context) {
			if _, err := profiler.Measure(ctx, holding(mib)); !errors.Is(err, profiler.ErrBusy) {
				t.Errorf("a nested call gave %v", err)
			}
		}
		nest(context.Background())
		wg.Go(func() { nest(ctx) })
		wg.Wait()
		return nil
	}))
}

func TestLeaks(t *testing.T) {
	type node struct {
		next *node
		data []byte
	}
	var list *node
	var calls int
	cache, stop := map[int][]byte{}, make(chan struct{})
	defer close(stop)
	pool := sync.Pool{New: func() any { return new([64 * kib]byte) }}
	bytes := func(r profiler.LeakReport) profiler.Leak { return r.Bytes }
	for _, c := range []struct {
		name string
		op   func()
		leak func(profiler.LeakReport) profiler.Leak
		want float64
		site string
	}{
		{"bounded cache", func() { cache[calls%500] = block(kib) }, nil, 0, ""},
		{"warm-up", func() {
			if calls < 20 {
				cache[-calls] = block(64 * kib)
			}
		}, nil, 0, ""},
		{"sync.Pool", func() { pool.Put(pool.Get()) }, nil, 0, ""},
		{"64 B beside 512 KiB", func() { runtime.KeepAlive(block(512 * kib)); list = &node{list, keptBlock(32)} }, bytes, 64, "keptBlock"},
		{"goroutine", func() { go func() { <-stop }() }, func(r profiler.LeakReport) profiler.Leak { return r.Goroutines }, 1, "TestLeaks"},
		{"dropped file", func() { must(os.Open(os.Args[0])) }, func(r profiler.LeakReport) profiler.Leak { return r.Files }, 1, "os.Open"},
	} {
		t.Run(c.name, func(t *testing.T) {
			calls = 0
			report := must(profiler.Leaks(t.Context(), func() error { calls++; c.op(); return nil }, profiler.LeakTime(time.Second)))
			if c.leak == nil {
				if report.Leaked() {
					t.Error(report)
				}
				return
			}
			if c.name == "dropped file" && !report.FilesCounted {
				t.Skip("this system does not list open files")
			}
			got := c.leak(report)
			t.Logf("%.2f an operation", got.PerOp)
			if got.PerOp < 0.8*c.want || got.PerOp > 1.25*c.want || !strings.Contains(fmt.Sprint(got.Sites), c.site) {
				t.Errorf("want %v an operation at %s, got %v", c.want, c.site, report)
			}
		})
	}
}

type recorder struct{ strings.Builder }

func (*recorder) Helper()                             {}
func (r *recorder) Errorf(format string, args ...any) { fmt.Fprintf(r, format, args...) }

func TestCheck(t *testing.T) {
	var kept [][]byte
	temporary := func() error { runtime.KeepAlive(block(4 * mib)); return nil }
	for want, check := range map[string]func(profiler.TB){
		"":                      func(t profiler.TB) { profiler.Check(t, temporary, profiler.PeakLimit(5*mib)) },
		"the limit is 1.00 MiB": func(t profiler.TB) { profiler.Check(t, temporary, profiler.PeakLimit(mib)) },
		"operation 1: EOF":      func(t profiler.TB) { profiler.Check(t, func() error { return io.EOF }) },
		"cannot be negative":    func(t profiler.TB) { profiler.Check(t, temporary, profiler.WarmUp(-1)) },
		"keptBlock": func(t profiler.TB) {
			profiler.Check(t, func() error { kept = append(kept, keptBlock(64)); return nil }, profiler.LeakTime(5*time.Millisecond))
		},
	} {
		var r recorder
		if check(&r); !strings.Contains(r.String(), want) || want == "" && r.Len() > 0 {
			t.Errorf("got %q, want %q", &r, want)
		}
	}
}
