package suites_test

import (
	"math"
	"sync/atomic"
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/profiler"
)

// accounting is one piece of bookkeeping, which reads no data and does no arithmetic worth counting.
type accounting func() (op func() error)

func (a accounting) Setup(testing.TB, int) func() error  { return a() }
func (accounting) Run(op func() error) (struct{}, error) { return struct{}{}, op() }
func (accounting) BytesAccessed(int) int64               { return 0 }
func (accounting) FLOPs(int) int64                       { return 0 }

// bareAtomics is the peer of recordAndRelease: a level, a count and a peak.
func bareAtomics() func() error {
	var level, count, peak atomic.Int64
	return func() error {
		if now := level.Add(4096); now > peak.Load() {
			peak.Store(now)
		}
		count.Add(1)
		level.Add(-4096)
		return nil
	}
}

func recordAndRelease() func() error {
	var m profiler.Monitor
	return func() error { m.RecordAllocation(4096); m.RecordRelease(4096); return nil }
}

func getAndPut() func() error {
	pool := profiler.Pool[float32]{Monitor: new(profiler.Monitor)}
	return func() error {
		s, err := pool.Get(4096)
		pool.Put(s)
		return err
	}
}

func trackBatch() func() error {
	c := &profiler.MemoryCallback{TrackBatches: true, LogEvery: math.MaxInt}
	c.OnTrainBegin()
	return func() error { c.OnBatchBegin(0); c.OnBatchEnd(0, nil); return c.ShouldStop() }
}

func BenchmarkMonitorBareAtomics(b *testing.B) { benchmarks.Run(b, accounting(bareAtomics)) }
func BenchmarkMonitor(b *testing.B)            { benchmarks.Run(b, accounting(recordAndRelease)) }
func BenchmarkBufferPool(b *testing.B)         { benchmarks.Run(b, accounting(getAndPut), benchmarks.Memory()) }
func BenchmarkTrackBatch(b *testing.B)         { benchmarks.Run(b, accounting(trackBatch)) }

func TestAccounting(t *testing.T) {
	for _, workload := range []accounting{bareAtomics, recordAndRelease, getAndPut, trackBatch} {
		benchmarks.Test(t, workload)
	}
}
