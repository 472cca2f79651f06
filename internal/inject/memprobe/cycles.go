//go:build go1.23

package memprobe

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime/trace"
	"slices"
)

// A cycle is one collection, in bytes of heap, garbage included.
//
// It comes from the execution trace, which has two things that runtime/metrics
// lacks. It misses no collection, however the sampler is scheduled. And it
// tells how much was allocated while marking: the collector counts all of that
// as live, which on a busy machine is megabytes of garbage.
type cycle struct {
	beforeLast int64 // before the last allocation ahead of the collection
	begin, end int64 // when marking began and ended
	marked     int64
}

// survivors is what was live when the collection began, or somewhat less.
func (c cycle) survivors() int64 { return c.marked - max(0, c.end-c.begin) }

// A cycleLog records collections in a temporary file, which keeps them off the heap under test.
type cycleLog struct {
	file    *os.File
	room    int64
	stopped bool
	err     error
}

const largestLog = 256 << 20

func startCycleLog() (*cycleLog, error) {
	file, err := os.CreateTemp("", "memprobe-*.trace")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // where an open file can be removed, not even a crash leaves it
	log := &cycleLog{file: file, room: largestLog}
	if err := trace.Start(log); err != nil {
		log.stopped = true
		log.close()
		return nil, err
	}
	return log, nil
}

func (l *cycleLog) Write(p []byte) (int, error) {
	if l.room -= int64(len(p)); l.err == nil && l.room < 0 {
		l.err = fmt.Errorf("the execution trace is over %d MiB", largestLog>>20)
	}
	if l.err == nil {
		_, l.err = l.file.Write(p)
	}
	return len(p), nil
}

func (l *cycleLog) stop() {
	if !l.stopped {
		l.stopped = true
		trace.Stop()
	}
}

func (l *cycleLog) close() {
	l.stop()
	_ = l.file.Close()
	_ = os.Remove(l.file.Name())
}

func (l *cycleLog) cycles() ([]cycle, error) {
	l.stop()
	if l.err != nil {
		return nil, l.err
	}
	if _, err := l.file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return readCycles(bufio.NewReader(l.file))
}

type heapEvent struct {
	time, value uint64
	kind        byte
}

func readCycles(r *bufio.Reader) ([]cycle, error) {
	var (
		replay     cycleReplay
		events     []heapEvent
		generation uint64
	)
	err := eachBatch(r, func(b batch) error {
		if b.generation != generation {
			replay.play(events)
			generation, events = b.generation, events[:0]
		}
		return b.eachEvent(func(kind byte, time uint64, args [5]uint64) {
			if kind == evGCBegin || kind == evGCEnd || kind == evHeapAlloc {
				events = append(events, heapEvent{time, args[1], kind})
			}
		})
	})
	if err != nil {
		return nil, err
	}
	replay.play(events)
	return replay.cycles, nil
}

// A cycleReplay turns the events of all threads into cycles, a generation at a time.
type cycleReplay struct {
	heap, previous int64
	open           cycle
	cycles         []cycle
}

func (p *cycleReplay) play(events []heapEvent) {
	slices.SortStableFunc(events, func(a, b heapEvent) int { return cmp.Compare(a.time, b.time) })
	for _, e := range events {
		switch e.kind {
		case evHeapAlloc:
			p.previous, p.heap = p.heap, int64(e.value)
		case evGCBegin:
			p.open = cycle{beforeLast: min(p.previous, p.heap), begin: p.heap}
		case evGCEnd:
			// The runtime has just reset its count of the heap to what it marked.
			p.open.end, p.open.marked = p.previous, p.heap
			p.cycles = append(p.cycles, p.open)
			p.previous = p.heap
		}
	}
}
