package benchmarks

import (
	"runtime"
	"testing"
	"time"
)

// Stopping the timer costs about 27 µs of wall time and adds about 100 ns to
// the next operation, so fresh inputs come in batches. A batch doubles until
// it meets one of its limits.
type batchLimits struct {
	length, bytes int
	time          time.Duration
}

// freshLimits keep the inputs in cache, as a single one would be.
var freshLimits = batchLimits{length: 4096, bytes: 1 << 20, time: 2 * time.Millisecond}

// batch holds inputs that are ready for Run.
type batch[In any] struct {
	batchLimits
	makeInput func() In
	evict     func()
	inputs    []In
	filledAt  time.Time
}

func newBatch[In any](makeInput func() In, cold bool) *batch[In] {
	b := &batch[In]{batchLimits: freshLimits, makeInput: makeInput, evict: func() {}}
	if cold {
		b.batchLimits, b.evict = coldLimits(), newEviction()
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	first := makeInput()
	runtime.ReadMemStats(&after)
	b.length = min(max(b.bytes/int(max(after.TotalAlloc-before.TotalAlloc, 1)), 1), b.length)
	b.inputs = append(make([]In, 0, min(b.length, 64)), first)
	b.evict()
	b.filledAt = time.Now()
	return b
}

func (b *batch[In]) refill() []In {
	n := len(b.inputs)
	if time.Since(b.filledAt) < b.time {
		n = min(2*n, b.length)
	}
	b.filledAt = time.Now()
	clear(b.inputs) // used inputs may be collected while the new ones are made
	b.inputs = b.inputs[:0]
	for range n {
		b.inputs = append(b.inputs, b.makeInput())
	}
	b.evict()
	return b.inputs
}

func loopFresh[In, Out any](b *testing.B, w Benchmarkable[In, Out], batch *batch[In]) error {
	ready, next := batch.inputs, 0
	tick, end := turns(b)
	left := 0
	for b.Loop() {
		if left--; left < 0 {
			left = tick()
		}
		if next == len(ready) {
			b.StopTimer()
			ready, next = batch.refill(), 0
			b.StartTimer()
		}
		out, err := w.Run(ready[next])
		if err != nil {
			return err
		}
		_ = out
		next++
	}
	end(left)
	return nil
}
