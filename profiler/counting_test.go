package profiler_test

import (
	"errors"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tensorbench/tensorbench/profiler"
)

func wantStats(t *testing.T, got profiler.Stats, current, peak, allocations int64) {
	t.Helper()
	if want := (profiler.Stats{Current: current, Peak: peak, Allocations: allocations}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMonitor(t *testing.T) {
	var m profiler.Monitor
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 1000 {
				m.RecordAllocation(2)
			}
		})
	}
	wg.Wait()
	m.RecordRelease(15990)
	m.RecordAllocation(-5)
	wantStats(t, m.Stats(), 10, 16000, 8000)
	m.Reset()
	wantStats(t, m.Stats(), 10, 10, 0)

	label := m.Label("images")
	m.SetBudget(20)
	if err := label.Reserve(11); !errors.Is(err, profiler.ErrOverBudget) {
		t.Errorf("over the parent's budget: %v", err)
	}
	label.RecordRelease(10)
	wantStats(t, m.Labels()["images"], 0, 0, 0)
	wantStats(t, m.Stats(), 10, 10, 0)
	m.RecordRelease(99)
	wantStats(t, m.Stats(), 0, 10, 0)
	if n := testing.AllocsPerRun(100, func() { label.RecordAllocation(1); label.RecordRelease(1) }); n != 0 {
		t.Errorf("recording allocates %v times", n)
	}
}

func TestPool(t *testing.T) {
	pool := profiler.Pool[float32]{Monitor: new(profiler.Monitor)}
	pool.Monitor.SetBudget(9000)
	s := must(pool.Get(1000))
	if !pool.Put(s[:1:1]) || pool.Put(s) || pool.Put(make([]float32, 1024)) {
		t.Error("Put must take a loan once, and nothing else")
	}
	pool.Put(must(pool.Get(1024)))
	must(pool.Get(2048)) // fits only once the idle slice is dropped
	wantStats(t, pool.Monitor.Stats(), 8192, 8192, 2)
	if _, err := pool.Get(1000); !errors.Is(err, profiler.ErrOverBudget) {
		t.Errorf("over budget: %v", err)
	}
	for _, n := range []int{-1, math.MaxInt} {
		if _, err := pool.Get(n); err == nil {
			t.Errorf("Get(%d) gave no error", n)
		}
	}
	if rate := pool.Stats().HitRate(); rate != 1.0/3 {
		t.Errorf("hit rate %v", rate)
	}
}

func TestMemoryCallback(t *testing.T) {
	var log strings.Builder
	c := &profiler.MemoryCallback{
		Monitor: new(profiler.Monitor), Logger: slog.New(slog.NewTextHandler(&log, nil)),
		LogEvery: 2, HistoryLimit: 3, GrowthEpochs: 4, HeapProfile: filepath.Join(t.TempDir(), "heap.pprof"),
	}
	all := profiler.Callbacks{profiler.NopCallback{}, nil, c}
	all.OnTrainBegin()
	for epoch := 0; all.ShouldStop() == nil && epoch < 99; epoch++ {
		all.OnEpochBegin(epoch)
		c.Monitor.RecordAllocation(100)
		all.OnBatchEnd(0, nil)
		all.OnEpochEnd(epoch, nil)
	}
	stats := c.Stats()
	wantStats(t, stats.Stats, 500, 500, 5)
	if h := stats.History; len(h) != 3 || h[0].Epoch != 2 || h[2].Epoch != 4 || strings.Count(log.String(), "\n") != 2 {
		t.Errorf("history %+v, log %s", h, &log)
	}
	if !errors.Is(all.ShouldStop(), profiler.ErrGrowing) || !strings.Contains(c.Report(), "4 epochs in a row") || must(os.Stat(c.HeapProfile)).Size() == 0 {
		t.Errorf("want a stop for growth and a profile, got\n%s", c.Report())
	}
	c.Budget = 499
	if all.OnTrainBegin(); !errors.Is(all.ShouldStop(), profiler.ErrOverBudget) {
		t.Errorf("over budget: %v", all.ShouldStop())
	}
}

func TestTrackingABatchNeverStopsTheWorld(t *testing.T) {
	c := &profiler.MemoryCallback{TrackBatches: true, LogEvery: math.MaxInt}
	c.OnTrainBegin()
	stops := func() []uint64 {
		sample := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
		metrics.Read(sample)
		return sample[0].Value.Float64Histogram().Counts
	}
	before := stops()
	for batch := range 5000 {
		c.OnBatchEnd(batch, nil)
	}
	if !slices.Equal(before, stops()) || len(c.Stats().History) != 1024 {
		t.Errorf("the world was stopped, or the history has %d records", len(c.Stats().History))
	}
}

func TestPlanningRefusesBadSizes(t *testing.T) {
	if _, err := profiler.TensorBytes(8, 1<<30, 1<<30); !errors.Is(err, profiler.ErrOverflow) {
		t.Errorf("overflow: %v", err)
	}
	if n, err := profiler.TensorBytes(8, 1<<30, 1<<30, 0); n != 0 || err != nil {
		t.Errorf("an empty tensor: %d, %v", n, err)
	}
	for i, model := range []profiler.Model{
		{ElementSize: 0, Activations: []int64{1}},
		{ElementSize: 4, Activations: []int64{1}, Parameters: [][]int{{-1}}},
		{ElementSize: 4, Activations: []int64{math.MaxInt64, 1}},
		{ElementSize: 4, Activations: []int64{1}, Checkpointing: profiler.KeepEvery(0)},
		{ElementSize: 4, Activations: []int64{1}, Checkpointing: profiler.KeepLayers(1)},
		{ElementSize: 4, Activations: []int64{mib}},
		{ElementSize: 4},
	} {
		if batch, err := model.MaxBatch(mib); err == nil {
			t.Errorf("model %d: got a batch of %d, want an error", i, batch)
		}
	}
}

func TestTheBudgetHoldsInsideABatch(t *testing.T) {
	c := &profiler.MemoryCallback{Budget: 48 * mib}
	c.OnTrainBegin()
	defer c.OnTrainEnd()
	// A collection's cleanup runs some time after it, so the batches go on until one has.
	for batch := 0; c.ShouldStop() == nil && batch < 100; batch++ {
		c.OnBatchBegin(batch)
		held := make([]byte, 64*mib)
		runtime.GC()
		runtime.GC()
		runtime.KeepAlive(held)
		runtime.GC()
		c.OnBatchEnd(batch, nil)
	}
	if stats := c.Stats(); !errors.Is(c.ShouldStop(), profiler.ErrOverBudget) || stats.Current > 48*mib {
		t.Errorf("%v: %v", stats, c.ShouldStop())
	}
}
