package worker

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"testing"
	"unsafe"
)

// This file and private.go hold all that the worker knows of the inside of package testing.

var errUnknownTesting = errors.New("package testing of " + runtime.Version() + " is not as this tensorbench expects: upgrade tensorbench")

var traceback [4 << 10]byte

// receiverOf returns the receiver of the innermost call of that method of
// testing.B, or nil. Package testing passes
// no *B to its matcher or its writer, but a traceback shows each call's arguments.
func receiverOf(method, name string) (b *testing.B) {
	_, arguments, found := bytes.Cut(traceback[:runtime.Stack(traceback[:], false)], []byte("\ntesting.(*B)."+method+"(0x"))
	end := bytes.IndexAny(arguments, ",)?")
	if !found || end < 0 {
		return nil
	}
	parsed, err := strconv.ParseUint(string(arguments[:end]), 16, 64)
	if err != nil {
		return nil
	}
	address := uintptr(parsed) // the call keeps it alive, and the heap does not move
	candidate := *(**testing.B)(unsafe.Pointer(&address))
	if arguments[end] != '?' {
		return candidate
	}
	// The call has no more use for it, so the runtime does not vouch for it. Its name does.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	if stable(candidate.Name()) != name {
		return nil
	}
	return candidate
}

// steer sets what the parent's next sub-benchmark inherits: its length, and where it prints.
func steer(parent *testing.B, r Run, output io.Writer) error {
	if r.Iterations == 0 && r.Length == 0 {
		r.Iterations = 1
	}
	if !set(parent, r.Iterations, "benchTime", "n") || !set(parent, r.Length, "benchTime", "d") || !set(parent, output, "w") {
		return errUnknownTesting
	}
	return nil
}

// pretendRampUp stands in for the shorter runs by which go test finds b.N.
// RunParallel takes its batch size from the last of them.
func pretendRampUp(b *testing.B, r Run) {
	_ = set(b, r.Iterations, "previousN") && set(b, r.Length, "previousDuration")
}

// timerSwitches counts the starts, stops and resets of timers so far. Each stops the world to read its statistics.
func timerSwitches() (n int) {
	sample := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
	if metrics.Read(sample); sample[0].Value.Kind() == metrics.KindFloat64Histogram {
		for _, count := range sample[0].Value.Float64Histogram().Counts {
			n += int(count)
		}
	}
	return n
}

// timerStart returns 0 where package testing keeps it in another form, as on Windows.
func timerStart(b *testing.B) int64 {
	if start := privateOf(b).start; start != nil {
		return start.UnixNano()
	}
	return 0
}

// fieldOf returns an unexported field that can be read and set, or the zero Value.
func fieldOf(b *testing.B, path ...string) reflect.Value {
	field := reflect.ValueOf(b).Elem()
	for _, name := range path {
		if field.Kind() != reflect.Struct {
			return reflect.Value{}
		}
		if field = field.FieldByName(name); !field.IsValid() {
			return field
		}
	}
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

// set reports whether b has a field of that name and type.
func set(b *testing.B, value any, path ...string) bool {
	field := fieldOf(b, path...)
	if !field.IsValid() || !reflect.TypeOf(value).AssignableTo(field.Type()) {
		return false
	}
	field.Set(reflect.ValueOf(value))
	return true
}
