package benchmarks

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
)

type memory struct{}

func (memory) option() {}

// Memory adds a pass after the timing that reports peak-B, peak-resolution,
// peak/theoretical, leaked-B/op, leaked-goroutines/op and leaked-fds/op. On Linux
// it adds peak-native-B and leaked-native-B/op, for memory outside Go's runtime.
// Setup does not count, and leaks are measured before its Cleanup. Run is
// repeated while the resolution is coarse, and the highest peak is reported.
//
// peak/theoretical divides by the least bytes that one Run could hold. That is
// BytesAccessed, unless the workload has the method
//
//	TheoreticalBytes(size int) int64
//
// TENSORBENCH_MEMORY=off in the environment skips the pass, and
// TENSORBENCH_MEMORY=on adds it to every workload.
func Memory() Option { return memory{} }

// leakTime is short because a sweep pays it for each row that leaks.
const leakTime = time.Second

func (j job[In, Out]) wantsMemory() (bool, error) {
	switch value := os.Getenv("TENSORBENCH_MEMORY"); value {
	case "":
		return j.memory, nil
	case "on", "off":
		return value == "on", nil
	default:
		return false, fmt.Errorf("TENSORBENCH_MEMORY is %q: use on or off, or leave it unset", value)
	}
}

func (j job[In, Out]) theoreticalBytes() int64 {
	if w, ok := j.workload.(interface{ TheoreticalBytes(size int) int64 }); ok {
		return w.TheoreticalBytes(j.size)
	}
	return j.workload.BytesAccessed(j.size)
}

// reportMemory is the memory pass. The end of b.Loop has stopped the timer.
func (j job[In, Out]) reportMemory(b *testing.B, in In) error {
	least := j.theoreticalBytes()
	if least < 0 {
		return fmt.Errorf("TheoreticalBytes(%d) is %d: return 0 if it is unknown, and count in int64", j.size, least)
	}
	// The gate asks for the allocation sites here, since benchmark text has no place for them.
	gateFile := os.Getenv(memprobe.ReportFileVariable)
	var report memprobe.Report
	err := memprobe.Lock(context.Background(), func() (err error) {
		report.Peak, err = memprobe.RepeatedPeak(memprobe.PeakOptions{Sites: gateFile != ""}, func() func(func()) error {
			input := j.input(in)
			return func(probe func()) error {
				out, err := j.workload.Run(input)
				probe()
				runtime.KeepAlive(out)
				return err
			}
		})
		if err != nil {
			return err
		}
		if report.Native, err = j.nativePeak(in, gateFile != ""); err != nil {
			return err
		}
		opts := memprobe.LeakOptions{Time: leakTime, SkipSites: gateFile == ""}
		report.Leaks, err = memprobe.Leaks(context.Background(), opts, func() error {
			_, err := j.workload.Run(j.input(in))
			return err
		})
		return err
	})
	if err != nil {
		return err
	}

	if report.Native.Leak = report.Leaks.Native.Leak; report.Native.Unavailable != "" && testing.Verbose() {
		b.Log(report.Native.Unavailable)
	}
	for _, figure := range report.Figures() {
		b.ReportMetric(figure.Value, figure.Unit)
	}
	ratio := 0.0
	if least > 0 {
		ratio = float64(report.Peak.Peak-report.Peak.Initial) / float64(least)
	}
	b.ReportMetric(ratio, "peak/theoretical")
	if gateFile == "" {
		return nil
	}
	data, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return os.WriteFile(gateFile, data, 0o600)
}

func (j job[In, Out]) nativePeak(in In, sites bool) (memprobe.NativeResult, error) {
	prepare := func() func() error {
		input := j.input(in)
		return func() error {
			_, err := j.workload.Run(input)
			return err
		}
	}
	result, err := memprobe.NativePeak(prepare)
	if err == nil && sites && result.Peak > 0 {
		result.PeakSites, err = memprobe.NativeSites(true, prepare())
	}
	return result, err
}
