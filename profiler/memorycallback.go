package profiler

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
	"sync"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/profiler/internal/growth"
	"github.com/tensorbench/tensorbench/profiler/internal/process"
	"github.com/tensorbench/tensorbench/profiler/internal/sizes"
)

// ErrGrowing is wrapped by the reason to stop a run whose memory keeps rising.
var ErrGrowing = errors.New("memory is growing steadily")

const (
	defaultHistory = 1024
	// batchChecks is how many readings span GrowthBatches.
	batchChecks = 4
)

// A MemoryCallback is a [Callback] that tracks memory: the live heap, or a
// Monitor's count. Set its fields before training; the zero value tracks epochs.
// Its methods are safe for concurrent use.
//
// The live heap is as of the last collection, and its peak is that of all collections, also inside a batch.
// The end of an epoch forces one.
// The end of a batch does not, and never stops the world, except under GrowthBatches.
//
// Memory from malloc and from anonymous mappings is in neither count. [MemoryCallback.Process]
// has it, ProcessBudget limits it, and without a Monitor its growth stops a run too.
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

	// ProcessBudget, if positive, stops with [ErrOverBudget] once the whole process holds more, in Go or outside it.
	// On a system without that figure it stops at once, and says so.
	ProcessBudget int64
	// GrowthBatches, if positive, stops with [ErrGrowing] once memory has risen through so many batches.
	// It looks four times in that stretch, and each look forces a collection.
	GrowthBatches int

	mu      sync.Mutex
	samples [2]metrics.Sample
	run     trainingRun
	between *collections // from OnTrainBegin to OnTrainEnd
}

// trainingRun is what OnTrainBegin clears.
type trainingRun struct {
	Stats
	allocationsBefore int64
	epoch             int
	epochs, batches   int // ended so far
	history           []entry
	oldest            int
	process           process.Watch
	byEpoch, byBatch  growth.Streaks
	tracked, whole    growth.Forecast
	warned            bool // that Budget leaves out most of the process
	profiledAt        int64
	stop, profileErr  error
}

// An entry is one line of both histories.
type entry struct {
	Record
	process process.Memory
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
	if c.Monitor == nil {
		c.between = watchCollections()
	}
	c.run = trainingRun{allocationsBefore: c.read().Allocations}
	c.sample(true)
}

func (c *MemoryCallback) OnTrainEnd() {
	c.collectAndSample()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.between = nil
}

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
	c.sample(true)
	if c.run.epochs++; c.GrowthEpochs > 0 {
		c.judgeGrowth(&c.run.byEpoch, c.GrowthEpochs, 1, "epochs", epoch)
	}
	record := entry{Record{epoch, -1, c.run.Stats}, c.run.process.Current}
	log := !c.SkipEpochs && c.keep(record, c.run.epochs)
	c.mu.Unlock()
	if log {
		c.log(record)
	}
}

func (c *MemoryCallback) OnBatchEnd(batch int, _ Metrics) {
	if !c.TrackBatches && c.Budget <= 0 && c.ProcessBudget <= 0 && c.GrowthBatches <= 0 {
		return
	}
	c.mu.Lock()
	run, stretch := &c.run, max(c.GrowthBatches/batchChecks, 1)
	run.batches++
	if c.GrowthBatches > 0 && run.batches%stretch == 0 {
		c.collect()
		c.sample(true)
		c.judgeGrowth(&run.byBatch, (c.GrowthBatches+stretch-1)/stretch, stretch, "batches", run.epoch)
	} else {
		c.sample(false)
	}
	run.tracked.Add(run.batches, run.Current)
	run.whole.Add(run.batches, run.process.Current.Total)
	record := entry{Record{run.epoch, batch, run.Stats}, run.process.Current}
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

// StepsLeft returns how many more batches fit before Budget or ProcessBudget is passed, if
// memory goes on growing as in the later half of the run. It returns false if it is not growing, or has no budget.
func (c *MemoryCallback) StepsLeft() (steps int, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	floor := growth.Process[0].Floor
	if c.Monitor != nil {
		floor = 0
	}
	steps, ok = c.run.tracked.Left(c.Budget, floor)
	// Go's garbage comes and goes in the total, and may be as large as its live heap.
	if whole, grows := c.run.whole.Left(c.ProcessBudget, max(4<<20, c.run.whole.Last()/8)); grows && (!ok || whole < steps) {
		return whole, true
	}
	return steps, ok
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
	c.sample(true)
}

func (c *MemoryCallback) read() Stats {
	if c.Monitor != nil {
		return c.Monitor.Stats()
	}
	c.samples[0].Name, c.samples[1].Name = liveHeap, "/gc/heap/allocs:objects"
	metrics.Read(c.samples[:])
	live := int64(c.samples[0].Value.Uint64())
	now := Stats{live, live, int64(c.samples[1].Value.Uint64())}
	if c.between != nil {
		now.Peak = max(live, c.between.peak.Load())
	}
	return now
}

// sample reads the process exactly only if it is asked to, since that takes milliseconds.
func (c *MemoryCallback) sample(exact bool) {
	now, run := c.read(), &c.run
	if now.Allocations < run.allocationsBefore {
		run.allocationsBefore = 0 // the monitor was reset
	}
	run.Stats = Stats{now.Current, max(run.Peak, now.Peak), now.Allocations - run.allocationsBefore}
	if c.Budget > 0 && run.Peak > c.Budget && run.stop == nil {
		run.stop = fmt.Errorf("%w: %s in epoch %d, of %s", ErrOverBudget, sizes.Format(run.Peak), run.epoch, sizes.Format(c.Budget))
	}
	run.process.Read(exact)
	c.judgeProcess()
	if c.HeapProfile != "" && run.profileErr == nil && run.Current > run.profiledAt+run.profiledAt/10 {
		run.profiledAt = run.Current
		if run.profileErr = writeHeapProfile(c.HeapProfile); run.profileErr != nil {
			c.logger().Error("cannot write the heap profile", "file", c.HeapProfile, "error", run.profileErr)
		}
	}
}

func (c *MemoryCallback) judgeProcess() {
	run := &c.run
	switch now := run.process.Current; {
	case run.stop != nil:
	case c.ProcessBudget > 0 && run.process.Unavailable != "":
		run.stop = errors.New("ProcessBudget cannot be held: " + run.process.Unavailable)
	case c.ProcessBudget > 0 && now.Total > c.ProcessBudget:
		run.stop = fmt.Errorf("%w: the process holds %s in epoch %d, of %s; %s is outside Go's runtime",
			ErrOverBudget, sizes.Format(now.Total), run.epoch, sizes.Format(c.ProcessBudget), sizes.Format(now.Native))
	case c.ProcessBudget <= 0 && c.Budget > 0 && now.Total > c.Budget && !run.warned && c.missesMost():
		run.warned = true
		c.logger().Warn("the process is past Budget, which does not count native memory; ProcessBudget does", "process", now.Total, "native", now.Native, "budget", c.Budget)
	}
}

// missesMost reports whether the tracked figure leaves out most of the process, and a fair amount.
func (c *MemoryCallback) missesMost() bool {
	peak := c.run.process.Peak
	return peak.Native > max(peak.Total/2, 16<<20) && c.run.Peak < peak.Native/2
}

func (c *MemoryCallback) judgeGrowth(all *growth.Streaks, rises, each int, units string, epoch int) {
	run := &c.run
	resources, values := []growth.Resource{growth.Monitored}, []int64{run.Current}
	if c.Monitor == nil {
		own := int64(cap(run.history)) * int64(reflect.TypeFor[entry]().Size())
		resources, values = growth.Process[:], []int64{run.Current - own, run.process.Held, int64(runtime.NumGoroutine()), int64(memprobe.OpenFiles())}
	}
	if finding := all.Judge(resources, values, rises, each, units); finding != "" && run.stop == nil {
		run.stop = fmt.Errorf("%w: %s in epoch %d", ErrGrowing, finding, epoch)
	}
}

// keep adds the nth record of its kind to the history, and reports whether to log it.
func (c *MemoryCallback) keep(record entry, nth int) bool {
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

func (c *MemoryCallback) log(r entry) {
	args := []any{"epoch", r.Epoch}
	if r.Batch >= 0 {
		args = append(args, "batch", r.Batch)
	}
	if args = append(args, "current", r.Current, "peak", r.Peak, "allocations", r.Allocations); c.Monitor == nil && r.process.Total > 0 {
		args = append(args, "process", r.process.Total, "native", r.process.Native)
	}
	c.logger().Info("memory", args...)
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
