package profiler

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
)

// ErrGrowing is wrapped by the reason to stop a run whose memory rises epoch after epoch.
var ErrGrowing = errors.New("memory is growing steadily")

const (
	defaultHistory = 1024
	// heapNoise is a rise of the live heap that the runtime and the history may cause by themselves.
	heapNoise = 64 << 10
)

// A MemoryCallback is a [Callback] that tracks memory: the live heap, or a
// Monitor's count. Set its fields before training; the zero value tracks epochs.
// Its methods are safe for concurrent use.
//
// The live heap is as of the last collection. The end of an epoch forces one.
// The end of a batch never does, and never stops the world.
type MemoryCallback struct {
	Monitor      *Monitor     // if set, its count is tracked instead of the live heap
	SkipEpochs   bool         // keep no record of epochs
	TrackBatches bool         // keep a record of each batch
	Logger       *slog.Logger // nil is slog.Default()
	LogEvery     int          // log every Nth epoch and Nth batch that is tracked; below 1 is 1
	HistoryLimit int          // records kept, the newest; below 1 is 1024

	Budget       int64  // if positive, stop with [ErrOverBudget] above so many bytes
	GrowthEpochs int    // if positive, stop with [ErrGrowing] after so many epochs in a row that each end higher
	HeapProfile  string // if set, the file for a pprof heap profile, written again at each peak 10% above the last

	mu      sync.Mutex
	samples [2]metrics.Sample
	run     trainingRun
}

// trainingRun is what OnTrainBegin clears.
type trainingRun struct {
	Stats
	allocationsBefore int64
	epoch             int
	epochs, batches   int // ended so far
	history           []Record
	oldest            int
	lastEpoch         int64
	rises             int
	profiledAt        int64
	stop, profileErr  error
}

// A Record is the memory at the end of an epoch or a batch.
type Record struct {
	Epoch int
	Batch int // -1 for the end of an epoch
	Stats
}

// TrainingStats are a [MemoryCallback]'s counts since training began.
type TrainingStats struct {
	Stats
	History []Record // oldest first
}

// OnTrainBegin forgets any earlier run.
func (c *MemoryCallback) OnTrainBegin() {
	c.collect()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.run = trainingRun{allocationsBefore: c.read().Allocations}
	c.sample()
}

func (c *MemoryCallback) OnTrainEnd()                  { c.collectAndSample() }
func (c *MemoryCallback) OnValidationEnd(int, Metrics) { c.collectAndSample() }
func (c *MemoryCallback) OnBatchBegin(int)             {}

func (c *MemoryCallback) OnEpochBegin(epoch int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.run.epoch = epoch
}

func (c *MemoryCallback) OnEpochEnd(epoch int, _ Metrics) {
	c.collect()
	c.mu.Lock()
	c.sample()
	c.run.epochs++
	c.judgeGrowth(epoch)
	record := Record{epoch, -1, c.run.Stats}
	log := !c.SkipEpochs && c.keep(record, c.run.epochs)
	c.mu.Unlock()
	if log {
		c.log(record)
	}
}

func (c *MemoryCallback) OnBatchEnd(batch int, _ Metrics) {
	if !c.TrackBatches && c.Budget <= 0 {
		return
	}
	c.mu.Lock()
	c.sample()
	c.run.batches++
	record := Record{c.run.epoch, batch, c.run.Stats}
	log := c.TrackBatches && c.keep(record, c.run.batches)
	c.mu.Unlock()
	if log {
		c.log(record)
	}
}

// ShouldStop returns the first reason to stop, which stays until training begins again.
func (c *MemoryCallback) ShouldStop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.run.stop
}

func (c *MemoryCallback) collect() {
	if c.Monitor == nil {
		runtime.GC()
	}
}

func (c *MemoryCallback) collectAndSample() {
	c.collect()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sample()
}

func (c *MemoryCallback) read() Stats {
	if c.Monitor != nil {
		return c.Monitor.Stats()
	}
	c.samples[0].Name, c.samples[1].Name = "/gc/heap/live:bytes", "/gc/heap/allocs:objects"
	metrics.Read(c.samples[:])
	live := int64(c.samples[0].Value.Uint64())
	return Stats{live, live, int64(c.samples[1].Value.Uint64())}
}

func (c *MemoryCallback) sample() {
	now, run := c.read(), &c.run
	if now.Allocations < run.allocationsBefore {
		run.allocationsBefore = 0 // the monitor was reset
	}
	run.Stats = Stats{now.Current, max(run.Peak, now.Peak), now.Allocations - run.allocationsBefore}
	if c.Budget > 0 && run.Peak > c.Budget && run.stop == nil {
		run.stop = fmt.Errorf("%w: %s in epoch %d, of %s", ErrOverBudget, formatBytes(run.Peak), run.epoch, formatBytes(c.Budget))
	}
	if c.HeapProfile != "" && run.profileErr == nil && run.Current > run.profiledAt+run.profiledAt/10 {
		run.profiledAt = run.Current
		if run.profileErr = writeHeapProfile(c.HeapProfile); run.profileErr != nil {
			c.logger().Error("cannot write the heap profile", "file", c.HeapProfile, "error", run.profileErr)
		}
	}
}

func (c *MemoryCallback) judgeGrowth(epoch int) {
	run := &c.run
	var noise int64
	if c.Monitor == nil {
		noise = heapNoise
	}
	if run.epochs > 1 && run.Current > run.lastEpoch+noise {
		run.rises++
	} else {
		run.rises = 0
	}
	run.lastEpoch = run.Current
	if c.GrowthEpochs > 0 && run.rises >= c.GrowthEpochs && run.stop == nil {
		run.stop = fmt.Errorf("%w: it rose in %d epochs in a row, to %s in epoch %d", ErrGrowing, run.rises, formatBytes(run.Current), epoch)
	}
}

// keep adds the nth record of its kind to the history, and reports whether to log it.
func (c *MemoryCallback) keep(record Record, nth int) bool {
	run, limit := &c.run, c.HistoryLimit
	if limit < 1 {
		limit = defaultHistory
	}
	if len(run.history) < limit {
		run.history = append(run.history, record)
	} else {
		run.history[run.oldest] = record
		run.oldest = (run.oldest + 1) % len(run.history)
	}
	return nth%max(c.LogEvery, 1) == 0
}

func (c *MemoryCallback) logger() *slog.Logger {
	if c.Logger != nil {
		return c.Logger
	}
	return slog.Default()
}

func (c *MemoryCallback) log(r Record) {
	args := []any{"epoch", r.Epoch}
	if r.Batch >= 0 {
		args = append(args, "batch", r.Batch)
	}
	c.logger().Info("memory", append(args, "current", r.Current, "peak", r.Peak, "allocations", r.Allocations)...)
}

// writeHeapProfile replaces the file only with a whole profile.
func writeHeapProfile(path string) error {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(pprof.WriteHeapProfile(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// Stats returns the counts as of the last hook.
func (c *MemoryCallback) Stats() TrainingStats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return TrainingStats{c.run.Stats, slices.Concat(c.run.history[c.run.oldest:], c.run.history[:c.run.oldest])}
}

// Report describes the run for a person, with its newest records.
func (c *MemoryCallback) Report() string {
	const shown = 10
	stats, source := c.Stats(), "live heap"
	if c.Monitor != nil {
		source = "monitored memory"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %v\n", source, stats.Stats)
	for _, r := range stats.History[max(0, len(stats.History)-shown):] {
		fmt.Fprintf(&b, "  epoch %d", r.Epoch)
		if r.Batch >= 0 {
			fmt.Fprintf(&b, " batch %d", r.Batch)
		}
		fmt.Fprintf(&b, ": %v\n", r.Stats)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.run.stop != nil {
		fmt.Fprintf(&b, "asked to stop: %v\n", c.run.stop)
	}
	if c.run.profileErr != nil {
		fmt.Fprintf(&b, "cannot write the heap profile: %v\n", c.run.profileErr)
	}
	return b.String()
}
