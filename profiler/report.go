package profiler

import (
	"fmt"
	"slices"
	"strings"
)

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
	stats := ProcessStats{Current: w.current, Peak: w.peak, Unavailable: w.unavailable}
	for _, e := range c.run.entries() {
		if w.unavailable == "" {
			stats.History = append(stats.History, ProcessRecord{e.Epoch, e.Batch, e.process})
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
	case w.unavailable != "":
		fmt.Fprintf(&b, "native memory is not in this report: %s\n", w.unavailable)
	case c.missesMost():
		fmt.Fprintf(&b, "that leaves out most of the process: its peak was %s, of which %s is native memory, outside Go's runtime\n", formatBytes(w.peak.Total), formatBytes(w.peak.Native))
	case c.Monitor == nil && w.peak.Total > 0:
		fmt.Fprintf(&b, "whole process: peak %s, of which %s is native memory\n", formatBytes(w.peak.Total), formatBytes(w.peak.Native))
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
