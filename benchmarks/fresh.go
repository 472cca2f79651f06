package benchmarks

import (
	"runtime"
	"testing"
	"time"
)

// Stopping the timer costs about 27 µs of wall time and adds about 100 ns to
// the next operation, so fresh inputs come in batches. A batch doubles until
// it meets one of these limits.
const (
	maxBatchLen   = 4096
	maxBatchBytes = 1 << 20 // keeps the inputs in cache, as a single one would be
	maxBatchTime  = 2 * time.Millisecond
)

// batch holds inputs that are ready for Run.
type batch[In any] struct {
	makeInput func() In
	inputs    []In
	maxLen    int
	filledAt  time.Time
}

func newBatch[In any](makeInput func() In) *batch[In] {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	first := makeInput()
	runtime.ReadMemStats(&after)
	inputBytes := max(after.TotalAlloc-before.TotalAlloc, 1)
	maxLen := int(min(max(maxBatchBytes/inputBytes, 1), maxBatchLen))
	return &batch[In]{makeInput, append(make([]In, 0, min(maxLen, 64)), first), maxLen, time.Now()}
}

func (b *batch[In]) refill() []In {
	n := len(b.inputs)
	if time.Since(b.filledAt) < maxBatchTime {
		n = min(2*n, b.maxLen)
	}
	b.filledAt = time.Now()
	clear(b.inputs) // used inputs may be collected while the new ones are made
	b.inputs = b.inputs[:0]
	for range n {
		b.inputs = append(b.inputs, b.makeInput())
	}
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
