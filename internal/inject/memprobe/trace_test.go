package memprobe

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"
	"runtime/trace"
	"testing"

	"github.com/google/go-cmp/cmp"
	reference "golang.org/x/exp/trace"
)

var garbage []byte

func statRoot() { _, _ = os.Stat("/") }

func TestTheTraceReadsAsWithTheReferenceParser(t *testing.T) {
	defer setGCPercent(-1)()
	var recorded bytes.Buffer
	if err := trace.Start(&recorded); err != nil {
		t.Skip(err)
	}
	for i := range 20 {
		garbage = make([]byte, (i+1)<<16)
		runtime.GC()
		statRoot()
	}
	trace.Stop()

	var replay cycleReplay
	var events []heapEvent
	var stacks [][]Frame
	r, err := reference.NewReader(bytes.NewReader(recorded.Bytes()))
	for err == nil {
		var e reference.Event
		if e, err = r.ReadEvent(); err != nil {
			break
		}
		switch kind := e.Kind(); {
		case kind == reference.EventMetric && e.Metric().Name == "/memory/classes/heap/objects:bytes":
			events = append(events, heapEvent{uint64(e.Time()), e.Metric().Value.Uint64(), evHeapAlloc})
		case kind == reference.EventRangeBegin && e.Range().Name == "GC concurrent mark phase":
			events = append(events, heapEvent{time: uint64(e.Time()), kind: evGCBegin})
		case kind == reference.EventRangeEnd && e.Range().Name == "GC concurrent mark phase":
			events = append(events, heapEvent{time: uint64(e.Time()), kind: evGCEnd})
		case kind == reference.EventStateTransition && e.StateTransition().Resource.Kind == reference.ResourceGoroutine:
			var stack tracedStack
			for f := range e.Stack().Frames() {
				stack.frames = append(stack.frames, Frame{f.Func, f.File, int(f.Line)})
			}
			if _, to := e.StateTransition().Goroutine(); to == reference.GoSyscall && stack.in(ownPrefix+"statRoot") {
				stacks = append(stacks, stack.frames)
			}
		}
	}
	if replay.play(events); !errors.Is(err, io.EOF) || len(replay.cycles) != 20 || len(stacks) < 20 {
		t.Fatalf("the reference found %d cycles and %d calls: %v", len(replay.cycles), len(stacks), err)
	}

	cycles, err := readCycles(bufio.NewReader(bytes.NewReader(recorded.Bytes())))
	if diff := cmp.Diff(replay.cycles, cycles, cmp.AllowUnexported(cycle{})); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	calls, err := readCalls(bufio.NewReader(&recorded))
	var got [][]Frame
	for _, c := range calls {
		if c.stack.in(ownPrefix+"statRoot") && c.end >= c.begin {
			got = append(got, c.stack.frames)
		}
	}
	if diff := cmp.Diff(stacks, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestTheCallThatIsAlwaysUnderWayIsBlamed(t *testing.T) {
	stack := func(function string) *tracedStack { return &tracedStack{[]Frame{{Function: function}}} }
	poll, alloc, compute, scratch := stack(ownPrefix+"pollGrowth"), stack("alloc"), stack("compute"), stack("scratch")
	var calls []tracedCall
	var changes []growth
	for i := range 100 {
		at := uint64(10 * i)
		calls = append(calls, tracedCall{at, at + 5, poll})
		switch i % 20 {
		case 1: // a long call follows the short one that allocates
			calls, changes = append(calls, tracedCall{at + 1, at + 2, alloc}, tracedCall{at + 3, at + 30, compute}), append(changes, growth{i + 1, 4096})
		case 7:
			calls, changes = append(calls, tracedCall{at + 1, at + 2, alloc}), append(changes, growth{i + 1, 4096})
		case 12:
			calls, changes = append(calls, tracedCall{at + 1, at + 2, scratch}), append(changes, growth{i + 1, 1 << 20}, growth{i + 3, -1 << 20})
		}
	}
	if diff := cmp.Diff([]Site{{10 * 4096, alloc.frames}}, blameCalls(calls, outstanding(changes, false))); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]Site{{1 << 20, scratch.frames}, {10 * 4096, alloc.frames}}, blameCalls(calls, outstanding(changes, true))); diff != "" {
		t.Error(diff)
	}
}
