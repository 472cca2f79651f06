package worker

import (
	"math"
	"testing"
)

// Loop hands out the iterations of one loop, a turn at a time. The gate rewrites test files to use it:
// a loop over b.N lies in an outer one that calls Next, and one over b.Loop counts down to its next call of Tick.
type Loop struct {
	b        *testing.B
	p        *pacer // nil if the loop runs in one piece
	begun    bool
	from, to int
	total    int
}

// Begin is called before a loop that may be b's timed one.
func Begin(b *testing.B) Loop {
	l := Loop{b: b}
	if p := paced.Load(); p != nil && p.busy.CompareAndSwap(false, true) {
		if l.p = p; !p.adopt(b) {
			l.release()
		}
	}
	return l
}

func (l *Loop) release() {
	l.p.busy.Store(false)
	l.p = nil
}

// whole returns true once.
func (l *Loop) whole() bool {
	first := !l.begun
	l.begun = true
	return first
}

// Next reports whether more is left of a loop from start up to limit. From and To then give the next part.
func (l *Loop) Next(start, limit, step int) bool {
	if l.p == nil || step <= 0 {
		l.from, l.to = start, limit
		return l.whole()
	}
	if l.whole() {
		l.to, l.total = start, steps(start, limit, step)
		l.p.enter(l.total)
	}
	if l.from = l.to; l.from >= limit {
		l.p.leave(l.total)
		l.release()
		return false
	}
	l.to = min(l.from+step*l.p.take(steps(l.from, limit, step)), limit)
	return true
}

func steps(from, limit, step int) int { return (limit - from + step - 1) / step }

// From is never negative, and the mask tells the compiler so: it then leaves out the same checks as in the loop as written.
func (l *Loop) From() int { return l.from & math.MaxInt }

// To is the limit of the part that starts at From.
func (l *Loop) To() int { return l.to }

// Tick is called at the start of an iteration of b.Loop, and returns after how many more it is due again.
func (l *Loop) Tick() int {
	if h := held.Load(); h != nil && stable(l.b.Name()) == h.name {
		h.tick(l.b)
		return 0
	}
	if l.p == nil {
		return math.MaxInt
	}
	if l.whole() {
		l.p.enter(math.MaxInt)
	}
	return l.p.take(math.MaxInt) - 1
}

// End is called after b.Loop, with what is left of Tick's count.
func (l *Loop) End(left int) {
	if l.p != nil && l.begun {
		l.p.iterations -= left
		l.p.leave(math.MaxInt)
		l.release()
	}
}

// HookFlag names the flag whose value offers turns to package benchmarks, which cannot import this package.
const HookFlag = "tensorbench.turns"

type hook struct{}

func (hook) String() string   { return "" }
func (hook) Set(string) error { return nil }

// Turns returns Loop.Tick and Loop.End for b's loop.
func (hook) Turns(b *testing.B) (tick func() int, end func(left int)) {
	l := Begin(b)
	return l.Tick, l.End
}
