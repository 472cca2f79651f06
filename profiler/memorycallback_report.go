package profiler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/profiler/internal/sizes"
)

// ProcessMemory is what the whole process holds, in bytes.
type ProcessMemory struct {
	// Total is all that is resident, without the page cache of mapped files. It includes Go's garbage.
	Total int64
	// Native is the part outside Go's runtime, from malloc and anonymous mappings.
	Native int64
}

// A ProcessRecord is the process at the end of an epoch or a batch.
type ProcessRecord struct {
	Epoch int
	Batch int // -1 for the end of an epoch
	ProcessMemory
}

// ProcessStats are a [MemoryCallback]'s figures for the whole process, since training began.
type ProcessStats struct {
	Current, Peak ProcessMemory
	History       []ProcessRecord // one for each Record
	// Unavailable, if not empty, says why this system has no figures.
	Unavailable string
}

func (r *trainingRun) entries() []entry {
	return slices.Concat(r.history[r.oldest:], r.history[:r.oldest])
}

// Stats returns the counts as of the last hook.
func (c *MemoryCallback) Stats() TrainingStats {
	c.mu.Lock()
	defer c.mu.Unlock()
	stats := TrainingStats{Stats: c.run.Stats}
	for _, e := range c.run.entries() {
		stats.History = append(stats.History, e.Record)
	}
	return stats
}

// Process returns the figures of the whole process as of the last hook. After a batch they may be a millisecond old.
func (c *MemoryCallback) Process() ProcessStats {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := &c.run.process
	stats := ProcessStats{Current: ProcessMemory(w.Current), Peak: ProcessMemory(w.Peak), Unavailable: w.Unavailable}
	for _, e := range c.run.entries() {
		if w.Unavailable == "" {
			stats.History = append(stats.History, ProcessRecord{e.Epoch, e.Batch, ProcessMemory(e.process)})
		}
	}
	return stats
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
	steps, growing := c.StepsLeft()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch w := &c.run.process; {
	case w.Unavailable != "":
		fmt.Fprintf(&b, "native memory is not in this report: %s\n", w.Unavailable)
	case c.missesMost():
		fmt.Fprintf(&b, "that leaves out most of the process: its peak was %s, of which %s is native memory, outside Go's runtime\n", sizes.Format(w.Peak.Total), sizes.Format(w.Peak.Native))
	case c.Monitor == nil && w.Peak.Total > 0:
		fmt.Fprintf(&b, "whole process: peak %s, of which %s is native memory\n", sizes.Format(w.Peak.Total), sizes.Format(w.Peak.Native))
	}
	if growing && c.run.stop == nil {
		fmt.Fprintf(&b, "at this rate, the budget lasts about %d more batches\n", steps)
	}
	if c.run.stop != nil {
		fmt.Fprintf(&b, "asked to stop: %v\n", c.run.stop)
	}
	if c.run.profileErr != nil {
		fmt.Fprintf(&b, "cannot write the heap profile: %v\n", c.run.profileErr)
	}
	return b.String()
}
