package benchmarks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/sys/launch"
)

// Traffic says how [Load] sends requests. It needs Rate or Clients.
type Traffic struct {
	// Rate is the requests a second. Each is timed from when it was due, so a stall counts for all that it delays.
	Rate float64
	// Clients is how many requests may be under way; 1,000 by default. Without a Rate, each client sends its next as soon as it can.
	Clients int
	// Timeout is for one request; 10 s by default.
	Timeout time.Duration
	// Server, if set, is the process whose CPU time and memory are reported. Package benchmarks/server starts one.
	Server Server
}

// Server is a process that answers requests.
type Server interface {
	// Usage returns its CPU time and its peak of resident memory so far, with its children. A figure that is not known is 0.
	Usage() (cpu time.Duration, peakBytes int64)
}

const (
	// A window lasts half a second, or as long as it takes for a 99th percentile to be more than the maximum.
	windowLength   = 500 * time.Millisecond
	fewestRequests = 200
	warmUpShare    = 4 // of a window
)

// Load calls request from many goroutines, and reports the median latency, the 99th percentile, and the CPU time of a
// request. Without a Rate it also reports the throughput, as ns/op. A request that fails fails the benchmark.
//
// It warms up first. One iteration of the benchmark is a window of load, and every other figure is for one request.
func Load(b *testing.B, traffic Traffic, request func(context.Context) error) {
	b.Helper()
	if err := traffic.validate(request); err != nil {
		b.Fatalf("benchmarks: %v", err)
	}
	applyFirstCPU(b)
	traffic.Clients, traffic.Timeout = cmp.Or(traffic.Clients, 1000), cmp.Or(traffic.Timeout, 10*time.Second)
	length := windowLength
	if traffic.Rate > 0 {
		length = max(length, time.Duration(fewestRequests/traffic.Rate*float64(time.Second)))
	}
	g := newGenerator(b.Context(), traffic, request)
	defer g.stop()
	if g.window(length / warmUpShare); g.failures > 0 {
		b.Fatalf("in the warm-up, %v", g.failure())
	}
	g.reset()
	before := traffic.usage()
	for b.Loop() {
		if g.window(length); g.failure() != nil {
			b.Fatal(g.failure())
		}
	}
	g.report(b, before, traffic.usage())
}

func (t Traffic) validate(request func(context.Context) error) error {
	switch {
	case request == nil:
		return errors.New("the request function is nil")
	case !(t.Rate >= 0) || math.IsInf(t.Rate, 0) || t.Clients < 0 || t.Timeout < 0:
		return fmt.Errorf("the Traffic has a Rate of %v, %d Clients and a Timeout of %v: each must be finite, and 0 or more", t.Rate, t.Clients, t.Timeout)
	case t.Rate == 0 && t.Clients == 0:
		return errors.New("the Traffic needs a Rate, or Clients")
	}
	return nil
}

// usage is what the server, or else this process, has used so far.
type usage struct {
	cpu                      time.Duration
	peak, bytes, allocations int64
}

func (t Traffic) usage() (u usage) {
	if t.Server != nil {
		u.cpu, u.peak = t.Server.Usage()
		return u
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return usage{launch.CPU(os.Getpid()), 0, int64(stats.TotalAlloc), int64(stats.Mallocs)}
}

// curve holds the percentiles that the gate draws.
var curve = []float64{10, 25, 50, 75, 90, 95, 98, 99, 99.5, 99.9}

func (g *generator) report(b *testing.B, before, after usage) {
	requests := float64(g.latency.TotalCount())
	if g.Rate > 0 {
		b.ReportMetric(0, "ns/op") // it would only restate the rate
	} else {
		b.ReportMetric(float64(b.Elapsed())/requests, "ns/op")
	}
	b.ReportMetric(float64(g.latency.ValueAtPercentile(50)), "p50-ns")
	b.ReportMetric(float64(g.latency.ValueAtPercentile(99)), "p99-ns")
	if after.cpu > 0 {
		b.ReportMetric(float64(after.cpu-before.cpu)/requests, "cpu-ns/op")
	}
	if after.peak > 0 {
		b.ReportMetric(float64(after.peak), "peak-process-B")
	}
	reportAllocations(b, float64(after.bytes-before.bytes)/requests, float64(after.allocations-before.allocations)/requests)
	for i := 0; os.Getenv(launch.FolderVariable) != "" && i < len(curve); i++ {
		b.ReportMetric(float64(g.latency.ValueAtPercentile(curve[i]))/1e9, fmt.Sprint("latency@", curve[i]))
	}
}
