package dataset

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"

	"github.com/tensorbench/tensorbench/internal/data/kernel/convert"
	"github.com/tensorbench/tensorbench/tensor"
)

// filler carries out a plan. Each goroutine that fills batches has its own.
type filler struct {
	*plan
	scratch [][]tensor.Tensor // by field and step: a tile of the step's input
	sample  []tensor.Tensor   // the argument of Dataset.Read
	rng     *rand.Rand
	_       [64]byte // keeps what follows, often written, off other fillers' cache lines
	source  splitMix
	current int  // the dataset index to blame for a panic, or inSampler or manySamples
	careful bool // gather row by row, to find the sample to blame
	_       [64]byte
}

const (
	inSampler   = -1
	manySamples = -2
)

func newFiller(p *plan) (*filler, error) {
	f := &filler{plan: p, scratch: make([][]tensor.Tensor, len(p.chains)), sample: make([]tensor.Tensor, len(p.chains))}
	f.rng = rand.New(&f.source)
	for i, c := range p.chains {
		for _, s := range c.steps {
			t, err := s.in.rows(p.tile)
			if err != nil {
				return nil, err
			}
			f.scratch[i] = append(f.scratch[i], t)
		}
	}
	return f, nil
}

// pass is one loop over the rest of an epoch.
type pass struct {
	Epoch
	stretch
	sampler *sharded
	count   int // this rank's share of the stretch
	// ownDraws seeds by the position within the shard, as a state of version 1 did.
	ownDraws bool
}

// fill makes the batch of b.indices' length at position from, and leaves any
// failure in b.err.
func (f *filler) fill(ctx context.Context, b *buffer, p pass, from int) {
	b.skipped, f.current = b.skipped[:0], inSampler
	f.fillPart(ctx, tile{b, 0, len(b.indices)}, p, from)
	if _, ok := f.isSkippable(ctx, b.err); ok && f.skipLimit > 0 && checkOpen(f.files) == nil {
		f.leaveOutBad(ctx, b, p, from)
	}
	// What was read from a file that has been closed meanwhile may be another file's.
	if err := checkOpen(f.files); err != nil {
		b.err = &SampleError{Index: b.indices[:1][0], Err: err}
	}
	if b.err == nil {
		b.err = b.show(f.trims)
	}
}

// fillPart asks the sampler first if f.current says so.
func (f *filler) fillPart(ctx context.Context, part tile, p pass, from int) {
	// A mapped file that shrinks then gives an error instead of a crash.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	returned := false
	defer func() {
		if !returned {
			part.err = f.blame(recover())
		}
		if !returned && f.current == manySamples {
			f.careful = true
			f.fillPart(ctx, part, p, from)
			f.careful = false
		}
	}()
	part.err = f.fillTiles(ctx, part, p, from)
	returned = true
}

func (f *filler) blame(panicked any) error {
	var err error
	switch cause := panicked.(type) {
	case nil:
		err = errors.New("runtime.Goexit was called")
	case interface{ Addr() uintptr }:
		err = fmt.Errorf("memory fault at %#x: was the dataset's file closed or truncated?", cause.Addr())
	case error:
		err = fmt.Errorf("panic: %w", cause)
	default:
		err = fmt.Errorf("panic: %v", cause)
	}
	if f.current == inSampler {
		return fmt.Errorf("sampler: %w", err)
	}
	return &SampleError{Index: f.current, Err: err, Stack: debug.Stack()}
}

func (f *filler) fillTiles(ctx context.Context, part tile, p pass, from int) error {
	if f.current == inSampler {
		p.sampler.fill(part.indices, p.Epoch, from, p.stretch)
		for _, index := range part.indices {
			if uint(index) >= uint(p.DatasetLen) {
				return fmt.Errorf("sampler: %w", checkIndex(index, p.DatasetLen))
			}
		}
	}
	if f.current = part.indices[part.start]; checkOpen(f.files) != nil {
		return checkOpen(f.files)
	}
	for start := part.start; start < part.end; start += f.tile {
		t := tile{part.buffer, start, min(start+f.tile, part.end)}
		if err := f.load(ctx, t); err != nil {
			return err
		}
		for field := range f.chains {
			if err := f.transform(ctx, t, field, &p, from); err != nil {
				return err
			}
		}
	}
	return nil
}

// tile is the samples [start, end) of a batch.
type tile struct {
	*buffer
	start, end int
}

// stage returns where the input of a step goes. What follows the last step is
// the batch itself.
func (f *filler) stage(t tile, field, step int) tensor.Tensor {
	if step < len(f.scratch[field]) {
		return f.scratch[field][step].Slice(0, t.end-t.start)
	}
	return t.tensors[field].Slice(t.start, t.end)
}

func (f *filler) load(ctx context.Context, t tile) error {
	if f.resident {
		for field := range f.chains {
			f.gather(&f.chains[field], f.stage(t, field, 0), t)
		}
		return ctx.Err()
	}
	if f.table != nil {
		for field := range f.sample {
			f.sample[field] = f.stage(t, field, 0)
		}
		if index, err := f.table.Read(ctx, t.indices[t.start:t.end], f.sample); err != nil {
			return &SampleError{Index: index, Err: err}
		}
		return nil
	}
	for i, index := range t.indices[t.start:t.end] {
		if err := ctx.Err(); err != nil {
			return err
		}
		f.current = index
		for field := range f.sample {
			f.sample[field] = f.stage(t, field, 0).Index(i)
		}
		if err := f.dataset.Read(ctx, index, f.sample); err != nil {
			return &SampleError{Index: index, Err: err}
		}
		for field, got := range f.sample {
			if !sameMemory(got.Bytes(), f.stage(t, field, 0).Index(i).Bytes()) {
				return &SampleError{Index: index, Err: invalidf("Read replaced dst[%d]; fill it with tensor.Copy instead", field)}
			}
		}
	}
	return nil
}

func sameMemory(a, b []byte) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// Rows are prefetched about lookaheadBytes before they are needed. Further
// into a long row than that, the processor's own prefetcher has caught on.
const (
	lookaheadBytes = 4 << 10
	lookaheadRows  = 16
	rowsAtOnce     = 64
)

func (f *filler) gather(c *chain, dst tensor.Tensor, t tile) {
	indices, count := t.indices[t.start:], t.end-t.start
	size := len(c.rows(indices[0]))
	if size <= 8 {
		f.gatherScalars(c.rows, dst.Bytes(), indices[:count], size)
		return
	}
	lookahead := min(lookaheadRows, max(1, lookaheadBytes/size))
	prefetch := func(row []byte) { convert.Prefetch(row[:min(len(row), lookaheadBytes)]) }
	if t.start == 0 {
		for _, index := range indices[:min(lookahead, len(indices))] {
			prefetch(c.rows(index))
		}
	}
	var floats []float32
	if c.fused != nil {
		floats = tensor.MustValues[float32](dst)
	}
	bytes, width := dst.Bytes(), dst.Len()/count
	if n := c.fused; n != nil && len(n.mean) == 1 && size <= lookaheadBytes && !f.careful {
		// The commonest case goes through the kernel many rows at a time.
		var rows [rowsAtOnce + lookaheadRows][]byte
		f.current = manySamples
		for done := 0; done < count; done += rowsAtOnce {
			now := min(rowsAtOnce, count-done)
			known := indices[done:min(done+now+lookahead, len(indices))]
			for i, index := range known {
				rows[i] = c.rows(index)
			}
			convert.Rows(floats[done*width:][:now*width], rows[:len(known)], now, lookahead, n.source, n.mean32, n.scale32)
		}
		return
	}
	for i, index := range indices[:count] {
		f.current = index
		var ahead []byte
		if i+lookahead < len(indices) {
			ahead = c.rows(indices[i+lookahead])
		}
		if c.fused == nil || size > lookaheadBytes {
			prefetch(ahead)
			ahead = nil
		}
		if c.fused != nil {
			c.fused.convert(floats[i*width:][:width], c.rows(index), ahead)
		} else {
			copy(bytes[i*size:], c.rows(index))
		}
	}
}

// gatherScalars spares labels the cost of a call to memmove each.
func (f *filler) gatherScalars(rows rowFunc, dst []byte, indices []int, size int) {
	for i, index := range indices {
		f.current = index
		switch row := rows(index); size {
		case 1:
			dst[i] = row[0]
		case 4:
			*(*[4]byte)(dst[4*i:]) = [4]byte(row)
		case 8:
			*(*[8]byte)(dst[8*i:]) = [8]byte(row)
		default:
			copy(dst[i*size:], row)
		}
	}
}

func (f *filler) transform(ctx context.Context, t tile, field int, p *pass, from int) error {
	c := &f.chains[field]
	for k := range c.steps {
		s, src, dst := &c.steps[k], f.stage(t, field, k), f.stage(t, field, k+1)
		if s.elementwise {
			if err := s.apply(dst, src, nil); err != nil {
				return fmt.Errorf("field %q: %w", s.in.Name, err)
			}
			continue
		}
		key := p.key(transformStream)
		for i, index := range t.indices[t.start:t.end] {
			if err := ctx.Err(); err != nil {
				return err
			}
			// The position in the whole order tells apart two draws of one sample, and is the same in a world of any size.
			position := from + t.start + i
			if !p.ownDraws {
				position = f.shard.place(position, p.stretch)
			}
			f.source = splitMix(deriveKey(key^s.stream, uint64(position), uint64(index)))
			f.current = index
			if err := s.apply(dst.Index(i), src.Index(i), f.rng); err != nil {
				return &SampleError{Index: index, Err: fmt.Errorf("field %q: %w", s.in.Name, err)}
			}
		}
	}
	return nil
}
