package dataset

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// spinTime is how long a goroutine polls for a quick batch, or its buffer,
// before it sleeps. Being woken costs about as much.
const spinTime = 30 * time.Microsecond

// queue shares out the batches of one loop and puts them back in order. A
// batch is claimed together with its buffer, and in order, so the one that the
// caller waits for never waits for a buffer itself.
type queue struct {
	ctx     context.Context // cancelled when the loop ends
	cancel  context.CancelFunc
	unwatch func() bool
	loader  *Loader
	pass    pass
	start   int // the position of batch 0
	spin    bool
	workers sync.WaitGroup

	mu            sync.Mutex
	freed, filled sync.Cond
	changes       atomic.Uint32 // counts signals, for those who poll
	end           int           // batches from here on are not wanted
	claimed       int
	taken         int
	free          []*buffer
	ready         []*buffer // batch i is at i % len(ready)
	held          *buffer   // by the caller
}

func startQueue(ctx context.Context, l *Loader, p pass, start, batches int) *queue {
	q := &queue{
		loader: l, pass: p, start: start, end: batches,
		spin:  l.caller != nil && len(l.workers) < runtime.GOMAXPROCS(0),
		free:  slices.Clone(l.buffers),
		ready: make([]*buffer, len(l.buffers)),
	}
	q.freed.L, q.filled.L = &q.mu, &q.mu
	q.ctx, q.cancel = context.WithCancel(ctx)
	q.unwatch = context.AfterFunc(q.ctx, q.wakeAll)
	for _, f := range l.workers {
		q.workers.Go(func() { q.work(f) })
	}
	return q
}

// stop returns once no worker is left.
func (q *queue) stop() {
	q.unwatch()
	q.cancel()
	q.wakeAll()
	q.workers.Wait()
}

func (q *queue) wakeAll() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.changes.Add(1)
	q.freed.Broadcast()
	q.filled.Broadcast()
}

func (q *queue) work(f *filler) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.claimed < q.end && q.ctx.Err() == nil {
		if len(q.free) > 0 {
			q.fillNext(f)
		} else {
			q.wait(&q.freed)
		}
	}
}

// next takes back the batch that the caller held and returns the one after
// it, or nil if the context is cancelled.
func (q *queue) next() *buffer {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.held != nil {
		q.free = append(q.free, q.held)
		q.changes.Add(1)
		q.freed.Signal()
	}
	slot := &q.ready[q.taken%len(q.ready)]
	for *slot == nil {
		switch {
		case q.ctx.Err() != nil:
			return nil
		case q.loader.caller != nil && q.claimed < q.end && len(q.free) > 0:
			q.fillNext(q.loader.caller)
		default:
			q.wait(&q.filled)
		}
	}
	q.held, *slot = *slot, nil
	q.taken++
	return q.held
}

// fillNext claims a batch and fills it. q.mu is held, but not meanwhile.
func (q *queue) fillNext(f *filler) {
	number, b := q.claimed, q.takeBuffer(f)
	q.claimed++
	q.mu.Unlock()
	// Deferred, so that the caller hears even of a runtime.Goexit.
	defer func() {
		q.mu.Lock()
		if b.err != nil {
			q.end = min(q.end, number+1)
		}
		q.ready[number%len(q.ready)] = b
		q.changes.Add(1)
		if number == q.taken {
			q.filled.Signal()
		}
	}()
	from := q.start + number*q.loader.batchSize
	b.indices = b.indices[:min(q.loader.batchSize, q.pass.count-from)]
	f.fill(q.ctx, b, q.pass, from)
}

// takeBuffer prefers the buffer that f wrote last: writing to lines in another
// core's cache is several times slower.
func (q *queue) takeBuffer(f *filler) *buffer {
	choice := 0
	for i, b := range q.free {
		if b.filler == f {
			choice = i
		}
	}
	b := q.free[choice]
	q.free = slices.Delete(q.free, choice, choice+1)
	b.filler = f
	return b
}

// wait returns, with q.mu held again, when something may have changed.
func (q *queue) wait(c *sync.Cond) {
	seen := q.changes.Load()
	if q.spin {
		q.mu.Unlock()
		for start := time.Now(); q.changes.Load() == seen && time.Since(start) < spinTime; {
		}
		q.mu.Lock()
	}
	if q.changes.Load() == seen {
		c.Wait()
	}
}
