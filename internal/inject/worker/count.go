package worker

import (
	"reflect"
	"runtime"
	"sync"
	"testing"
)

// The values of Request.Count. Callgrind is several times faster until it is told to count.
const (
	// CountTogether tells it once, since it then has to translate all code again.
	CountTogether = "together"
	// CountApart spares what runs between the selected benchmarks.
	CountApart = "apart"
)

// CountMark does nothing. Whoever counts instructions watches for its call, which ends a benchmark's count.
//
//go:noinline
func CountMark() {}

func count(req Request, benchmark testing.InternalBenchmark) error {
	selected := false
	if useHeap(); req.Count == CountApart {
		setCallgrind(false)
	}
	return run(req, benchmark, func(e Event) {
		switch {
		case e.Kind == Began:
			if _, selected = req.Runs[e.Name]; selected {
				setCallgrind(true)
			}
		case e.Kind == Printed && selected && isResult([]byte(e.Text)):
			CountMark()
			if e.Counted, selected = true, false; req.Count == CountApart {
				setCallgrind(false)
			}
		}
		send(e)
	})
}

// useHeap makes the runtime clear each span that it hands out, as in a long run. It skips
// that for pages that were never used, and which those are differs from process to process.
var useHeap = sync.OnceFunc(func() { runtime.KeepAlive(make([]byte, 128<<20)) })

// locate returns the calls at each offset, which are several where one was inlined, and none outside Go's code.
func locate(offsets []int64) [][]Frame {
	mark := reflect.ValueOf(CountMark).Pointer()
	frames := make([][]Frame, len(offsets))
	for i, offset := range offsets {
		// The runtime takes it for a return address, and adds inlined calls only if another follows.
		frames[i] = framesAt([]uintptr{mark + uintptr(offset) + 1, 0})
	}
	return frames
}

func framesAt(stack []uintptr) (list []Frame) {
	for frames, more := runtime.CallersFrames(stack), len(stack) > 0; more; {
		var f runtime.Frame
		if f, more = frames.Next(); f.File != "" {
			list = append(list, Frame{f.Function, f.File, f.Line, f.Func == nil})
		}
	}
	return list
}
