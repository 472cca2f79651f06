package profiler

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"weak"
)

const liveHeap = "/gc/heap/live:bytes"

// collections keeps the most live heap that a collection has found. It watches until nothing points to it.
type collections struct{ peak atomic.Int64 }

func watchCollections() *collections {
	c := new(collections)
	afterNextCollection(weak.Make(c))
	return c
}

// afterNextCollection makes garbage whose cleanup takes a reading, and makes the next.
func afterNextCollection(watcher weak.Pointer[collections]) {
	runtime.AddCleanup(new(*byte), func(watcher weak.Pointer[collections]) {
		c := watcher.Value()
		if c == nil {
			return
		}
		live := []metrics.Sample{{Name: liveHeap}}
		metrics.Read(live)
		c.peak.Store(max(c.peak.Load(), int64(live[0].Value.Uint64())))
		afterNextCollection(watcher)
	}, watcher)
}
