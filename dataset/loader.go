package dataset

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"sync"
)

// Loader delivers a dataset in batches. It holds no goroutine or file outside
// a loop over [Loader.Batches], so it needs no closing.
//
// Only one loop may run at a time. The other methods may be called from any
// goroutine.
type Loader struct {
	plan      *plan
	names     []string
	batchSize int
	dropLast  bool
	count     int // samples that the sampler gives an epoch
	total     int // that it gives all ranks together
	order     order
	buffers   []*buffer
	caller    *filler // nil unless the caller's goroutine fills batches too
	workers   []*filler

	mu           sync.Mutex
	state        State
	inEpoch      order // that of the state, which only a restored epoch has of its own
	running      bool
	skipped      []*SampleError
	skippedEpoch int
}

var errRunning = errors.New("a loop over the loader's batches is running")

// NewLoader returns a loader at the start of epoch 0. It checks the options
// against the dataset and allocates all the buffers it will use.
func NewLoader(ds Dataset, opts ...Option) (*Loader, error) {
	c := &config{batchSize: 1, workers: min(max(runtime.GOMAXPROCS(0)-1, 1), 8), sampler: Sequential()}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(c)
		}
	}
	switch {
	case ds == nil || c.sampler == nil:
		return nil, invalidf("the dataset or the sampler is nil")
	case c.batchSize < 1:
		return nil, invalidf("a batch size of %d; it must be at least 1", c.batchSize)
	case c.skipLimit < 0:
		return nil, invalidf("a limit of %d bad samples", c.skipLimit)
	case c.workers < 0:
		return nil, invalidf("%d workers; use 0 for none", c.workers)
	case c.prefetch != nil && *c.prefetch < 1:
		return nil, invalidf("a prefetch of %d; use Workers(0) for none", *c.prefetch)
	}
	n := ds.Len()
	count, err := c.sampler.Count(n)
	switch {
	case err != nil:
		return nil, err
	case count < 0:
		return nil, invalidf("an epoch of %d samples", count)
	case c.dropLast && 0 < count && count < c.batchSize:
		return nil, invalidf("DropLast would drop all %d samples, since the batch size is %d", count, c.batchSize)
	}
	l := &Loader{batchSize: min(c.batchSize, max(count, 1)), dropLast: c.dropLast, count: count}
	if l.plan, err = newPlan(ds, c, l.batchSize); err != nil {
		return nil, err
	}
	for _, chain := range l.plan.chains {
		l.names = append(l.names, chain.source.Name)
	}
	if err := l.allocate(c); err != nil {
		return nil, err
	}
	l.total, _ = l.plan.shard.whole.Count(n)
	l.order = l.orderOf(l.plan.shard, n)
	l.inEpoch, l.state = l.order, State{seed: c.seed, samples: n, order: l.order.whole, world: l.plan.shard.world, valid: true}
	return l, nil
}

func (l *Loader) allocate(c *config) error {
	workers := min(c.workers, l.Len())
	prefetch := 2*workers + 1
	if c.prefetch != nil {
		prefetch = *c.prefetch
	}
	if workers = min(workers, prefetch); workers == 0 {
		prefetch = 0
	}
	for range 1 + min(prefetch, max(0, l.Len()-1)) {
		b, err := newBuffer(l.plan, l.batchSize)
		if err != nil {
			return err
		}
		l.buffers = append(l.buffers, b)
	}
	// Waking a goroutine takes longer than filling a quick batch, so there the
	// caller fills one itself rather than wait.
	callerFills := workers == 0 || l.plan.isQuick(l.buffers[0].bytes())
	for len(l.workers) < workers || callerFills && l.caller == nil {
		f, err := newFiller(l.plan)
		if err != nil {
			return err
		}
		if len(l.workers) < workers {
			l.workers = append(l.workers, f)
		} else {
			l.caller = f
		}
	}
	return nil
}

// Len returns the number of batches in a whole epoch.
func (l *Loader) Len() int { return l.batchesIn(l.count) }

func (l *Loader) batchesIn(left int) int {
	if !l.dropLast && left%l.batchSize > 0 {
		return left/l.batchSize + 1
	}
	return left / l.batchSize
}

// Fields describes one sample of a batch, after the transforms.
func (l *Loader) Fields() []Field {
	fields := make([]Field, len(l.plan.chains))
	for i, c := range l.plan.chains {
		fields[i] = c.output()
		fields[i].Shape = slices.Clone(fields[i].Shape)
	}
	return fields
}

// BufferBytes returns the memory that the loader holds for batches and for
// results between transforms. It does not depend on the dataset's length.
func (l *Loader) BufferBytes() int {
	total := len(l.buffers) * l.buffers[0].bytes()
	for _, f := range append(slices.Clone(l.workers), l.caller) {
		if f != nil {
			total += totalBytes(slices.Concat(f.scratch...))
		}
	}
	return total
}

// Batches returns the rest of the current epoch. Once its last batch has been
// delivered the loader is at the start of the next, so each loop is one epoch.
// After a loop that was left early, the next carries on from there.
//
// An error ends the loop without moving the loader past the failed batch. It
// is a [*SampleError] if a sample is to blame, or ctx's error. However the loop
// ends, all workers have stopped by then.
func (l *Loader) Batches(ctx context.Context) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		if err := l.deliver(ctx, yield); err != nil {
			yield(Batch{}, err)
		}
	}
}

func (l *Loader) deliver(ctx context.Context, yield func(Batch, error) bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p, position, err := l.begin()
	if err != nil {
		return err
	}
	defer l.end()
	batches := l.batchesIn(p.count - position)
	if batches == 0 {
		l.advance(p, position)
		return nil
	}
	q := startQueue(ctx, l, p, position, batches)
	defer q.stop()
	for range batches {
		b := q.next()
		if err := ctx.Err(); err != nil {
			return err
		}
		if b.err != nil {
			return b.err
		}
		if l.plan.skipLimit > 0 {
			if err := l.noteSkipped(p.Number, position, b.skipped); err != nil {
				return err
			}
		}
		batch := Batch{Tensors: b.views, Indices: b.indices, Epoch: p.Number, Number: position / l.batchSize, names: l.names}
		position += len(b.indices) + len(b.skipped)
		l.advance(p, position)
		if batch.Len() > 0 && !yield(batch, nil) {
			break
		}
	}
	return nil
}

func (l *Loader) begin() (_ pass, position int, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running {
		return pass{}, 0, errRunning
	}
	l.running = true
	return l.passOf(l.state, l.inEpoch), l.state.position, nil
}

func (l *Loader) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running = false
}

func (l *Loader) advance(p pass, position int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state.position = position
	if l.batchesIn(p.count-position) == 0 {
		l.state.epoch, l.state.position, l.state.offset = p.Number+1, 0, 0
		l.leaveEarlierOrder()
	}
}
