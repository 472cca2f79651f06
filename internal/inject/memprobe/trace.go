//go:build go1.23

package memprobe

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
)

// This file reads the execution trace. golang.org/x/exp/trace would, but the gate lays this package
// over modules that do not have it. A test compares the two.

// Event types of the trace format of Go 1.22 and later, which only ever appends to them.
const (
	evBatch             = 1
	evStacks            = 2
	evStrings           = 4
	evFirstTimed        = 9
	evSyscallBegin      = 22
	evSyscallEnd        = 23
	evSyscallEndBlocked = 24
	evGCBegin           = 29
	evGCEnd             = 30
	evHeapAlloc         = 37
	evSync              = 50
	evEndOfGeneration   = 52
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

// A batch is events of one thread, or a part of a table. Generations follow one another, but their batches are in no order.
type batch struct {
	generation, thread, time uint64
	data                     []byte
}

func eachBatch(r *bufio.Reader, visit func(batch) error) error {
	var header [16]byte
	if _, err := io.ReadFull(r, header[:]); err != nil || !strings.HasPrefix(string(header[:]), "go 1.") {
		return errTraceFormat
	}
	data := make([]byte, 64<<10)
	for {
		kind, err := r.ReadByte()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if kind == evEndOfGeneration {
			continue
		}
		var head [4]uint64 // generation, thread, time, size
		for i := range head {
			if head[i], err = binary.ReadUvarint(r); err != nil {
				return errTraceFormat
			}
		}
		if kind != evBatch || head[3] > uint64(len(data)) {
			return errTraceFormat
		}
		if _, err := io.ReadFull(r, data[:head[3]]); err != nil {
			return errTraceFormat
		}
		if err := visit(batch{head[0], head[1], head[2], data[:head[3]]}); err != nil {
			return err
		}
	}
}

// next takes a number off the data. Past a damaged one, the data is nil.
func (b *batch) next() uint64 {
	value, size := binary.Uvarint(b.data)
	if size <= 0 {
		b.data = nil
		return 0
	}
	b.data = b.data[size:]
	return value
}

func (b batch) eachEvent(visit func(kind byte, time uint64, args [5]uint64)) error {
	if len(b.data) > 0 && (b.data[0] < evFirstTimed || b.data[0] == evSync) {
		return nil // stacks, strings, profile samples or clocks
	}
	for len(b.data) > 0 {
		kind := b.next()
		if kind < evFirstTimed || kind-evFirstTimed >= uint64(len(argumentCounts)) {
			return errTraceFormat
		}
		var args [5]uint64
		for i := range argumentCounts[kind-evFirstTimed] {
			args[i] = b.next()
		}
		if b.time += args[0]; b.data == nil {
			return errTraceFormat
		}
		visit(byte(kind), b.time, args)
	}
	return nil
}

// A tracedCall is a call of C or of the kernel, in the trace's own unit of time.
type tracedCall struct {
	begin, end uint64
	stack      *tracedStack
}

type tracedStack struct{ frames []Frame }

func (s *tracedStack) in(function string) bool {
	return slices.ContainsFunc(s.frames, func(f Frame) bool { return f.Function == function })
}

// readCalls returns those that began and ended in the trace, in the order of beginning. Equal stacks are one pointer.
func readCalls(r *bufio.Reader) (calls []tracedCall, err error) {
	type id struct{ generation, number uint64 }
	type call struct {
		begin, end uint64
		stack      id
	}
	var found []call
	texts, stacks, open := map[id]string{}, map[id][][3]uint64{}, map[uint64]call{}
	err = eachBatch(r, func(b batch) error {
		if len(b.data) == 0 || b.data[0] != evStrings && b.data[0] != evStacks {
			return b.eachEvent(func(kind byte, time uint64, args [5]uint64) {
				if c, began := open[b.thread]; kind == evSyscallBegin {
					open[b.thread] = call{begin: time, stack: id{b.generation, args[2]}}
				} else if began && (kind == evSyscallEnd || kind == evSyscallEndBlocked) {
					delete(open, b.thread)
					found = append(found, call{c.begin, time, c.stack})
				}
			})
		}
		for table := b.next(); len(b.data) > 0; {
			b.next() // the entry's type
			key, size := id{b.generation, b.next()}, b.next()
			if size > uint64(len(b.data)) {
				return errTraceFormat
			}
			if table == evStrings {
				texts[key], b.data = string(b.data[:size]), b.data[size:]
				continue
			}
			for range size {
				b.next() // the address
				stacks[key] = append(stacks[key], [3]uint64{b.next(), b.next(), b.next()})
			}
		}
		return nil
	})
	byID, distinct := map[id]*tracedStack{}, []*tracedStack(nil)
	for _, c := range found {
		if byID[c.stack] == nil {
			stack := &tracedStack{}
			for _, f := range stacks[c.stack] {
				stack.frames = append(stack.frames, Frame{texts[id{c.stack.generation, f[0]}], texts[id{c.stack.generation, f[1]}], int(f[2])})
			}
			at := slices.IndexFunc(distinct, func(other *tracedStack) bool { return slices.Equal(other.frames, stack.frames) })
			if at < 0 {
				at, distinct = len(distinct), append(distinct, stack)
			}
			byID[c.stack] = distinct[at]
		}
		calls = append(calls, tracedCall{c.begin, c.end, byID[c.stack]})
	}
	slices.SortStableFunc(calls, func(a, b tracedCall) int { return cmp.Compare(a.begin, b.begin) })
	return calls, err
}
