package worker

import (
	"bytes"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// pacer cuts the loops of one benchmark into turns, and hands over to the other side after each.
// It allocates nothing while the benchmark runs, since that would count in B/op.
type pacer struct {
	name   string
	stride int           // the iterations of a turn; 0 leaves each loop whole
	settle time.Duration // before the first turn of a loop
	baton  *baton        // nil unless the run is in lockstep

	b       *testing.B
	private private
	busy    atomic.Bool // a loop is being paced
	crew    crew

	left       int           // iterations until the turn ends
	iterations int           // paced since the timer was reset
	elapsed    time.Duration // on the benchmark's timer, when the turn began
	first      usage         // before the benchmark began
	began      usage         // of this turn
	paused     time.Duration // for all of the other side's turns
	turns      []Turn
}

// paced is set while a benchmark runs that the gate pairs with the other side's.
var paced atomic.Pointer[pacer]

// turnStore is not on the heap, where it would move the next collection.
var turnStore [MostTurns]Turn

// resetMark is a metric of our own. ResetTimer erases all metrics, which shows that the turns so far were setup.
const resetMark = "tensorbench-turns"

// settleLength outlasts the quick polls of the runtime's monitor, which follow each start of a timer and
// would cost one side or the other a fifth of its first turns. Under go test they are lost in a whole second.
const settleLength = 5 * time.Millisecond

// startPacing returns once it is this side's turn.
func startPacing(name string, r Run, release Release) (_ *pacer, err error) {
	p := &pacer{name: name, turns: turnStore[:0]}
	beginUsage() // before any thread is confined
	p.crew.turned = sync.NewCond(&p.crew.mu)
	if release.Partner != "" {
		startSpareThreads()
		if p.stride = r.Stride; r.OneCore {
			p.settle = min(settleLength, r.Length/4)
		}
		began := time.Now()
		if p.baton, err = takeBaton(release, r.OneCore); err != nil {
			return nil, err
		}
		p.paused = time.Since(began)
	}
	p.first = beginUsage()
	p.began = p.first
	if r.Method != Sliced { // the gate must find the timer as it was started
		paced.Store(p)
	}
	return p, nil
}

// startSpareThreads starts those that hand-overs would make the runtime start while the timer runs, at 5 KiB each in B/op.
var startSpareThreads = sync.OnceFunc(func() {
	const spare = 2
	var locked, done sync.WaitGroup
	locked.Add(spare)
	done.Add(spare)
	for range spare {
		go func() {
			defer done.Done()
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	done.Wait()
})

// ownTime is a clock that stands still during the other side's turns.
func ownTime() time.Duration {
	if p := paced.Load(); p != nil {
		return time.Since(epoch) - p.paused
	}
	return time.Since(epoch)
}

// adopt reports whether b is the benchmark, and whether package testing is as we know it.
func (p *pacer) adopt(b *testing.B) bool {
	if p.b == nil && stable(b.Name()) == p.name {
		p.b, p.private = b, privateOf(b)
	}
	return p.b == b && p.private.known
}

// handOver ends a turn, and spins for so long before it passes the baton. The benchmark's timer stands still until the next turn.
func (p *pacer) handOver(spin time.Duration) {
	elapsed := p.b.Elapsed()
	ended := endUsage()
	metrics := *p.private.metrics
	if _, marked := metrics[resetMark]; !marked {
		p.turns, p.elapsed, metrics[resetMark] = p.turns[:0], 0, 0
	}
	if len(p.turns) < MostTurns {
		p.turns = append(p.turns, ended.since(p.began, elapsed-p.elapsed))
	}
	if p.baton != nil {
		for time.Since(epoch) < ended.wall+spin {
			continue
		}
		p.baton.pass()
	}
	p.began = beginUsage()
	p.paused += p.began.wall - ended.wall
	p.left, p.elapsed = p.stride, elapsed
	*p.private.duration, *p.private.start = elapsed, time.Now()
}

// enter begins a loop of so many iterations. Loops that are shorter than a turn share one.
func (p *pacer) enter(iterations int) {
	_, marked := (*p.private.metrics)[resetMark]
	switch {
	case !marked && iterations > 1:
		p.iterations = 0
		p.handOver(p.settle)
	case !marked:
		p.iterations = 0
		p.handOver(0)
	case p.fillsTurn(iterations):
		p.handOver(0)
	}
}

// take returns how many of a loop's remaining iterations run next.
func (p *pacer) take(remaining int) int {
	if p.stride > 0 && p.left == 0 {
		p.handOver(0)
	}
	n := remaining
	if p.stride > 0 {
		n = min(remaining, p.left)
		p.left -= n
	}
	p.iterations += n
	return n
}

// leave ends a loop that had so many iterations.
func (p *pacer) leave(iterations int) {
	if p.fillsTurn(iterations) {
		p.handOver(0)
	}
}

// fillsTurn reports whether a loop begins and ends a turn. Without a stride, the first few do, and then one
// in each millisecond: an inner loop may be entered thousands of times, and the end of a turn takes system calls.
func (p *pacer) fillsTurn(iterations int) bool {
	const few = 4
	if p.stride > 0 {
		return iterations >= p.stride
	}
	return len(p.turns) < few || time.Since(epoch)-p.began.wall > time.Millisecond
}

// finish returns once the other side has finished too.
func (p *pacer) finish() {
	paced.Store(nil)
	if p.baton != nil {
		began := time.Now()
		p.baton.finish()
		p.paused += time.Since(began)
	}
}

// report adds the turns to a result, and takes our mark out of its text.
func (p *pacer) report(result *Event) {
	fields := bytes.Split([]byte(result.Text), []byte("\t"))
	for i, field := range fields {
		if bytes.HasSuffix(field, []byte(resetMark)) {
			result.Text = string(bytes.Join(append(fields[:i], fields[i+1:]...), []byte("\t")))
			result.Turns, result.Paced = append([]Turn(nil), p.turns...), p.iterations
			break
		}
	}
	result.Paused, result.Crew = p.paused, p.crew.most
}
