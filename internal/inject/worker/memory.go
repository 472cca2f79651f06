package worker

import (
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
	var report memprobe.Report
	// A run that matches nothing keeps package testing's own start out of a peak.
	switch err = run(Request{Pattern: "^$", Runs: req.Runs, Memory: req.Memory}, function, keep); {
	case err != nil:
	case req.Memory == MeasurePeak:
		report.Peak, err = benchmark.Peak()
	case req.Memory == MeasureLeftovers:
		report.Leaks, err = benchmark.Leftovers()
	case req.Memory == MeasureNativePeak:
		report.Native, err = memprobe.NativePeak(func() func() error { return func() error { return benchmark(1) } })
	case req.Memory == MeasureNativeLeak:
		report.Native, err = benchmark.NativeLeak()
	case req.Memory == FindNativePeak:
		report.Native.PeakSites, err = memprobe.NativeSites(true, func() error { return benchmark(1) })
	case req.Memory == FindNativeLeak:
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
