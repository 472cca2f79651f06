package worker

import (
	"encoding/json"
	"os"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
)

// The values of Request.Memory. The answer is a memprobe.Report, in the file
// that memprobe.ReportFileVariable names.
const (
	// MeasurePeak should come first in a process, so that it counts what is set up only once.
	MeasurePeak = "peak"
	// MeasureLeaks chooses the number of iterations if the request has none.
	MeasureLeaks = "leaks"
)

func (s *server) measureMemory(req Request) (err error) {
	benchmark := memprobe.Benchmark(func(n int) error {
		run := req
		run.Iterations = n
		return s.run(run)
	})
	var report memprobe.Report
	if req.Memory == MeasurePeak {
		// A run that matches nothing keeps package testing's own start out of the peak.
		if err = s.run(Request{Pattern: "^$", Iterations: 1}); err == nil {
			report.Peak, err = benchmark.Peak()
		}
	} else {
		n := req.Iterations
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
