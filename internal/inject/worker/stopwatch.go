package worker

import (
	"runtime"
	"sync/atomic"
	"time"
)

// stopwatch times the edited functions within a test. The gate starts each of them with
//
//	defer Leave(Enter())
//
// Only the outermost call counts, so all that they call is in it once.
var stopwatch watch

type watch struct {
	inside       atomic.Bool
	calls, total atomic.Int64
	hooks        atomic.Pointer[hooks]
}

// hooks replace the clock for the first calls of a run.
type hooks struct {
	calls        int64
	enter, leave func()
}

// What Enter returns where it has not read the clock.
const (
	nested time.Duration = iota
	hooked
	unwatched
)

var epoch = time.Now().Add(-time.Second)

func (w *watch) reset() {
	w.inside.Store(false) // a goroutine may never leave
	w.calls.Store(0)
	w.total.Store(0)
}

func (w *watch) around(calls int64, enter, leave, run func()) {
	w.hooks.Store(&hooks{calls, enter, leave})
	defer w.hooks.Store(nil)
	run()
}

// Enter returns when the call starts, plus what reading the clock costs.
func Enter() time.Duration {
	if stopwatch.inside.Load() || !stopwatch.inside.CompareAndSwap(false, true) {
		return nested
	}
	if h := stopwatch.hooks.Load(); h != nil {
		if stopwatch.calls.Load() >= h.calls {
			return unwatched
		}
		h.enter()
		return hooked
	}
	_ = time.Since(epoch) // the first reading is slow after other work
	first := time.Since(epoch)
	return 2*time.Since(epoch) - first
}

// Leave ends a call.
func Leave(entered time.Duration) {
	switch entered {
	case nested:
		return
	case hooked:
		if h := stopwatch.hooks.Load(); h != nil {
			h.leave()
		}
	case unwatched:
	default:
		stopwatch.total.Add(int64(time.Since(epoch) - entered))
	}
	stopwatch.calls.Add(1)
	stopwatch.inside.Store(false)
}

// heapMeter sums allocations and their bytes.
type heapMeter struct {
	stats       runtime.MemStats
	before, sum [2]uint64
}

func (m *heapMeter) start() {
	runtime.ReadMemStats(&m.stats)
	m.before = [2]uint64{m.stats.Mallocs, m.stats.TotalAlloc}
}

func (m *heapMeter) stop() {
	runtime.ReadMemStats(&m.stats)
	m.sum = [2]uint64{m.sum[0] + m.stats.Mallocs - m.before[0], m.sum[1] + m.stats.TotalAlloc - m.before[1]}
}
