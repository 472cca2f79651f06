package worker

import (
	"reflect"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"
)

// private points to the unexported fields of a testing.B that turns need.
type private struct {
	known    bool // all were found
	start    *time.Time
	duration *time.Duration
	metrics  *map[string]float64
}

// A field is where one lies in its struct. It is found at the start, as reflection allocates.
type field[T any] struct {
	offset uintptr
	found  bool
}

func find[In, T any](path ...string) (f field[T]) {
	t := reflect.TypeFor[In]()
	for _, name := range path {
		if t.Kind() != reflect.Struct {
			return f
		}
		inner, ok := t.FieldByName(name)
		if !ok || len(inner.Index) > 1 {
			return f
		}
		t, f.offset = inner.Type, f.offset+inner.Offset
	}
	f.found = t == reflect.TypeFor[T]()
	return f
}

func (f field[T]) in(p unsafe.Pointer) *T {
	if !f.found {
		return nil
	}
	return (*T)(unsafe.Add(p, f.offset))
}

var (
	startField    = find[testing.B, time.Time]("common", "start", "now")
	durationField = find[testing.B, time.Duration]("common", "duration")
	metricsField  = find[testing.B, map[string]float64]("extra")
	counterField  = find[testing.PB, *atomic.Uint64]("globalN")
	limitField    = find[testing.PB, uint64]("bN")
)

func privateOf(b *testing.B) private {
	at := unsafe.Pointer(b)
	p := private{start: startField.in(at), duration: durationField.in(at), metrics: metricsField.in(at)}
	p.known = p.start != nil && p.duration != nil && p.metrics != nil
	return p
}

// privateOfParallel returns the count of iterations that its goroutines share, and this one's limit for it; or nil.
func privateOfParallel(pb *testing.PB) (counter *atomic.Uint64, limit *uint64) {
	if !counterField.found || !limitField.found {
		return nil, nil
	}
	return *counterField.in(unsafe.Pointer(pb)), limitField.in(unsafe.Pointer(pb))
}
