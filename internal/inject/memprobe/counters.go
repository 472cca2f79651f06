//go:build go1.23

package memprobe

import (
	"runtime"
	"runtime/metrics"
)

// counters are the runtime's figures that can be read without stopping the world.
type counters struct {
	cycles    int64 // completed collections
	live      int64 // bytes marked by the last of them
	allocated int64 // bytes ever allocated; between collections it lags by a span for each size class
	goal      int64 // heap size at which the next collection should end
	scanned   int64 // bytes that a collection must scan
}

// A counterReader reads counters without allocating. It is for one goroutine.
type counterReader []metrics.Sample

func newCounterReader() counterReader {
	r := counterReader{
		{Name: "/gc/cycles/total:gc-cycles"},
		{Name: "/gc/heap/live:bytes"},
		{Name: "/gc/heap/allocs:bytes"},
		{Name: "/gc/heap/goal:bytes"},
		{Name: "/gc/scan/total:bytes"},
	}
	r.read() // the first read in a process builds the runtime's table
	return r
}

func (r counterReader) read() counters {
	metrics.Read(r)
	value := func(i int) int64 { return int64(r[i].Value.Uint64()) }
	return counters{value(0), value(1), value(2), value(3), value(4)}
}

// settle collects all garbage. A sync.Pool empties over two collections.
func settle() {
	runtime.GC()
	runtime.GC()
}

// totals are exact figures, read with the world stopped.
type totals struct {
	heap, bytes, objects, cycles, pauseNanos int64
}

func readTotals() totals {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return totals{int64(m.HeapAlloc), int64(m.TotalAlloc), int64(m.Mallocs), int64(m.NumGC), int64(m.PauseTotalNs)}
}
