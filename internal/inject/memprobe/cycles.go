//go:build go1.23

package memprobe

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/trace"
	"slices"
	"strings"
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

// Event types of the trace format of Go 1.22 and later, which only ever appends to them.
const (
	evBatch           = 1
	evFirstTimed      = 9
	evGCBegin         = 29
	evGCEnd           = 30
	evHeapAlloc       = 37
	evSync            = 50
	evEndOfGeneration = 52
)

// argumentCounts is for the event types from evFirstTimed on. The first argument is a time step.
var argumentCounts = [...]int{
	3, 3, 1, 4, 3, // processors
	4, 2, 3, 1, 1, 3, 3, 4, 3, 1, 1, 4, // goroutines
	3, 1, // stopping the world
	2, 3, 2, 2, 2, 3, 2, 2, 1, 2, 2, // the collector
	2, 5, 3, 4, 4, 5, // annotations
	3, 3, 4, 5, // coroutines, and a status with a stack
}

var errTraceFormat = errors.New("the execution trace has an unknown format")

type heapEvent struct {
	time, value uint64
	kind        byte
}

func readCycles(r *bufio.Reader) ([]cycle, error) {
	var header [16]byte
	if _, err := io.ReadFull(r, header[:]); err != nil || !strings.HasPrefix(string(header[:]), "go 1.") {
		return nil, errTraceFormat
	}
	var (
		replay     cycleReplay
		events     []heapEvent
		generation uint64
		batch      = make([]byte, 64<<10)
	)
	for {
		kind, err := r.ReadByte()
		if errors.Is(err, io.EOF) {
			replay.play(events)
			return replay.cycles, nil
		} else if err != nil {
			return nil, err
		}
		if kind == evEndOfGeneration {
			continue
		}
		var head [4]uint64 // generation, thread, time, size
		for i := range head {
			if head[i], err = binary.ReadUvarint(r); err != nil {
				return nil, errTraceFormat
			}
		}
		if kind != evBatch || head[3] > uint64(len(batch)) {
			return nil, errTraceFormat
		}
		if _, err := io.ReadFull(r, batch[:head[3]]); err != nil {
			return nil, errTraceFormat
		}
		if head[0] != generation {
			replay.play(events)
			generation, events = head[0], events[:0]
		}
		if events, err = appendHeapEvents(events, head[2], batch[:head[3]]); err != nil {
			return nil, err
		}
	}
}

func appendHeapEvents(events []heapEvent, time uint64, batch []byte) ([]heapEvent, error) {
	if len(batch) > 0 && (batch[0] < evFirstTimed || batch[0] == evSync) {
		return events, nil // stacks, strings, profile samples or clocks
	}
	for len(batch) > 0 {
		kind := batch[0]
		batch = batch[1:]
		if kind < evFirstTimed || int(kind-evFirstTimed) >= len(argumentCounts) {
			return nil, errTraceFormat
		}
		var args [5]uint64
		for i := range argumentCounts[kind-evFirstTimed] {
			value, size := binary.Uvarint(batch)
			if size <= 0 {
				return nil, errTraceFormat
			}
			args[i], batch = value, batch[size:]
		}
		time += args[0]
		if kind == evGCBegin || kind == evGCEnd || kind == evHeapAlloc {
			events = append(events, heapEvent{time, args[1], kind})
		}
	}
	return events, nil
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
