// Package process reads what the whole process holds, in Go and outside it, for package profiler.
// Package memprobe gives a quick reading and an exact one, which takes milliseconds. A Watch
// spaces both, so that it can be asked after each batch.
package process

import (
	"time"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
)

// Memory has the fields of profiler.ProcessMemory.
type Memory struct{ Total, Native int64 }

// A Watch keeps the newest reading and the largest. The zero value is ready.
type Watch struct {
	Current, Peak Memory
	Held          int64  // native memory at the last exact reading; it may be below 0
	Unavailable   string // why this system has no figures

	readAt, exactAt time.Time // from when the next reading of each kind is allowed
	// These two are from the last exact reading, and correct the quick ones.
	shared, offset int64
}

// Read takes a quick reading at most once a millisecond. An exact one takes a fiftieth of the time at most, unless it is asked for.
func (w *Watch) Read(exact bool) {
	now := time.Now()
	if w.Unavailable != "" || !exact && now.Before(w.readAt) {
		return
	}
	usage, runtime, err := memprobe.QuickUsage()
	if err == nil && (exact || now.After(w.exactAt)) {
		var native memprobe.Native
		native, err = memprobe.ReadNative()
		w.shared, w.offset = native.Shared, native.Held-(usage.Private+native.Shared-runtime)
		w.Held, w.exactAt = native.Held, now.Add(50*time.Since(now))
	}
	if err != nil {
		*w = Watch{Unavailable: err.Error()}
		return
	}
	total := usage.Private + w.shared
	w.Current, w.readAt = Memory{total, min(max(total-runtime+w.offset, 0), total)}, now.Add(time.Millisecond)
	w.Peak = Memory{max(w.Peak.Total, total), max(w.Peak.Native, w.Current.Native)}
}
