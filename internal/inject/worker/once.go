package worker

import (
	"sync/atomic"
	"testing"
)

// held is the one call of a benchmark that the memory pass keeps going, under Request.Once.
var held atomic.Pointer[holder]

// A holder gives the memory pass its many runs within one call of the top-level function, which is all that go test makes.
// It holds a loop over b.Loop between two iterations. Any other benchmark's own function is called again and again, as go test does too.
type holder struct {
	name    string
	granted chan int // operations; it is closed in the end
	resting chan struct{}
	ended   chan error

	counter *uint64 // of b.Loop
	left    int
}

// hold starts the call, which rests after its first operation.
func hold(name string, call func() error) *holder {
	h := &holder{name: name, granted: make(chan int), resting: make(chan struct{}), ended: make(chan error, 1)}
	held.Store(h)
	go func() { h.ended <- call() }()
	return h
}

// await reports false if the call has ended.
func (h *holder) await() bool {
	select {
	case <-h.resting:
		return true
	case err := <-h.ended:
		h.ended <- err
		return false
	}
}

// run lets it do so many operations, and reports whether it is still there.
func (h *holder) run(n int) bool {
	h.granted <- n
	return h.await()
}

func (h *holder) end() error {
	held.Store(nil)
	close(h.granted)
	return <-h.ended
}

// rest returns the operations that are granted next, or 0 in the end.
func (h *holder) rest() int {
	h.resting <- struct{}{}
	return <-h.granted
}

// tick is called at the start of each iteration of b.Loop.
func (h *holder) tick(b *testing.B) {
	if h.counter == nil {
		field := fieldOf(b, "loop", "i")
		if !field.IsValid() || !field.CanUint() {
			return
		}
		h.counter, h.left = (*uint64)(field.Addr().UnsafePointer()), 1
	}
	if h.left == 0 {
		h.left = h.rest()
	}
	if h.left--; h.left >= 0 {
		*h.counter = 0 // so that the loop goes on
	} else {
		*h.counter = heldIterations
	}
}

// heldIterations is the b.N that a held benchmark is started with: with one, package testing would not call it again.
const heldIterations = 2

// repeat takes the place of a function that loops over b.N, after its first call.
func (h *holder) repeat(b *testing.B) {
	field := fieldOf(b, "benchFunc")
	if !field.IsValid() || h.counter != nil {
		return
	}
	if f, ok := field.Interface().(func(*testing.B)); ok {
		set(b, func(b *testing.B) {
			for n := h.rest(); n > 0; n = h.rest() {
				b.N = n //nolint:staticcheck // as package testing does before each call
				f(b)
			}
		}, "benchFunc")
	}
}
