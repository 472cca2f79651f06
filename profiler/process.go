package profiler

import (
	"time"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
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

// processWatch reads the process seldom enough that a batch stays cheap.
type processWatch struct {
	current, peak ProcessMemory
	unavailable   string

	readAt, exactAt time.Time // from when the next reading of each kind is allowed
	// These two are from the last exact reading, and correct the quick ones.
	shared, offset int64
	held           int64 // as read, so it may be below 0
}

// read takes a quick reading at most once a millisecond. An exact one takes a fiftieth of the time at most, unless it is asked for.
func (w *processWatch) read(exact bool) {
	now := time.Now()
	if w.unavailable != "" || !exact && now.Before(w.readAt) {
		return
	}
	usage, runtime, err := memprobe.QuickUsage()
	if err == nil && (exact || now.After(w.exactAt)) {
		var native memprobe.Native
		native, err = memprobe.ReadNative()
		w.shared, w.offset = native.Shared, native.Held-(usage.Private+native.Shared-runtime)
		w.held, w.exactAt = native.Held, now.Add(50*time.Since(now))
	}
	if err != nil {
		*w = processWatch{unavailable: err.Error()}
		return
	}
	total := usage.Private + w.shared
	w.current, w.readAt = ProcessMemory{total, min(max(total-runtime+w.offset, 0), total)}, now.Add(time.Millisecond)
	w.peak = ProcessMemory{max(w.peak.Total, total), max(w.peak.Native, w.current.Native)}
}
