package worker

import (
	"cmp"
	"encoding/json"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
)

// The values of Request.Memory. The answer is a memprobe.Report, in the file
// that memprobe.ReportFileVariable names.
const (
	// MeasurePeak should come first in a process, so that it counts what is set up only once.
	MeasurePeak = "peak"
	// MeasureLeaks chooses the number of iterations if its Run has none.
	MeasureLeaks = "leaks"
	// MeasureLeftovers counts only the goroutines and files that a short run leaves behind.
	MeasureLeftovers  = "leftovers"
	MeasureNativeLeak = "native-leak"
	// These three should come first in a process, whose allocator has then kept nothing.
	MeasureNativePeak = "native-peak"
	FindNativePeak    = "native-peak-sites"
	FindNativeLeak    = "native-leak-sites"
)

// measureMemory runs the one benchmark of req.Runs many times. The gate hears of the last run, or of one that failed.
func measureMemory(req Request, function testing.InternalBenchmark) (err error) {
	var name string
	var asked Run
	for name, asked = range req.Runs {
	}
	kept, failed := make([]Event, 0, 32), false
	keep := func(e Event) {
		failed = failed || strings.HasPrefix(e.Text, "--- FAIL")
		kept = append(kept, e)
	}
	defer func() {
		for _, e := range kept {
			send(e)
		}
	}()
	procs := runtime.GOMAXPROCS(0)
	benchmark := memprobe.Benchmark(func(n int) error {
		if failed {
			return nil
		}
		// The probe prefers one processor, but the gate gives more only to a benchmark that does not run without.
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
		kept = kept[:0]
		req.Runs[name] = Run{Iterations: n}
		return run(req, function, keep)
	})
	// A peak needs one call, and has its own process.
	if req.Once && req.Memory != MeasurePeak && req.Memory != MeasureNativePeak && req.Memory != FindNativePeak {
		req.Runs[name] = Run{Iterations: heldIterations}
		h := hold(name, func() error { return run(req, function, keep) })
		going := h.await()
		benchmark = func(n int) error {
			going = going && h.run(n)
			return nil
		}
		defer func() {
			if err = cmp.Or(err, h.end()); !going && !failed {
				send(Event{Kind: Printed, Text: "--- FAIL: " + name + "\n    it cannot be called twice, and its loop over b.Loop is not in a test file, where it could be held\n"})
			}
		}()
	} else if err := run(Request{Pattern: "^$", Runs: req.Runs, Memory: req.Memory}, function, keep); err != nil {
		return err // that run matches nothing, and keeps package testing's own start out of a peak
	}
	var report memprobe.Report
	switch req.Memory {
	case MeasurePeak:
		report.Peak, err = benchmark.Peak()
	case MeasureLeftovers:
		report.Leaks, err = benchmark.Leftovers()
	case MeasureNativePeak:
		report.Native, err = nativePeak(benchmark, req.Once)
	case MeasureNativeLeak:
		report.Native, err = benchmark.NativeLeak()
	case FindNativePeak:
		report.Native.PeakSites, err = memprobe.NativeSites(true, func() error { return benchmark(1) })
	case FindNativeLeak:
		report.Native.Leak.Sites, err = memprobe.NativeSites(false, func() error { return benchmark(asked.Iterations) })
	default:
		n := asked.Iterations
		if n == 0 {
			n, err = benchmark.ChooseOps()
		}
		if err == nil {
			report.Leaks, err = benchmark.Leaks(n)
		}
	}
	if err != nil {
		return err
	}
	data, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return os.WriteFile(os.Getenv(memprobe.ReportFileVariable), data, 0o600)
}

// nativePeak makes only the first of its runs if the function can be called only once.
func nativePeak(benchmark memprobe.Benchmark, once bool) (memprobe.NativeResult, error) {
	called := false
	return memprobe.NativePeak(func() func() error {
		if once && called {
			return func() error { return nil }
		}
		called = true
		return func() error { return benchmark(1) }
	})
}
