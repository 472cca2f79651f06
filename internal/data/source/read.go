package source

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/tensor"
)

// pick is one wanted sample: its block, its row there, and its place in the batch.
type pick struct{ block, row, at int }

// grouping sorts picks by their block, in time that does not depend on the number of blocks.
type grouping struct {
	picks, sorted []pick
	blocks        []int // that have picks
	ends          []int // by block; all zero between uses
}

var groupings = sync.Pool{New: func() any { return new(grouping) }}

func (g *grouping) sort(indices, starts []int) {
	if len(g.ends) < len(starts) {
		g.ends = make([]int, len(starts))
	}
	g.picks, g.blocks = g.picks[:0], g.blocks[:0]
	for at, index := range indices {
		block := Interval(starts, index)
		if g.ends[block]++; g.ends[block] == 1 {
			g.blocks = append(g.blocks, block)
		}
		g.picks = append(g.picks, pick{block, index - starts[block], at})
	}
	start := 0
	for _, block := range g.blocks {
		g.ends[block], start = start, start+g.ends[block]
	}
	g.sorted = slices.Grow(g.sorted[:0], len(indices))[:len(indices)]
	for _, p := range g.picks {
		g.sorted[g.ends[p.block]] = p
		g.ends[p.block]++
	}
}

func (g *grouping) release() {
	for _, block := range g.blocks {
		g.ends[block] = 0
	}
	groupings.Put(g)
}

// Interval returns the last i for which starts[i] <= x. It takes no branch on x, which would be a guess in a shuffle.
func Interval(starts []int, x int) (i int) {
	for n := len(starts); n > 1; n -= n / 2 {
		i += n / 2 & int(int64(starts[i+n/2]-x-1)>>63)
	}
	return i
}

// Read fills dst, a tensor for each field, with the samples at indices. After an error it returns the index to blame.
// It visits each block once, and holds one at a time.
func (t *Table) Read(ctx context.Context, indices []int, dst []tensor.Tensor) (blamed int, _ error) {
	g := groupings.Get().(*grouping)
	defer g.release()
	g.sort(indices, t.starts)
	start := 0
	for _, block := range g.blocks {
		if err := ctx.Err(); err != nil {
			return indices[0], err
		}
		if failed, err := t.gather(ctx, g.sorted[start:g.ends[block]], dst); err != nil {
			return indices[failed.at], err
		}
		start = g.ends[block]
	}
	return 0, nil
}

func (t *Table) gather(ctx context.Context, picks []pick, dst []tensor.Tensor) (failed pick, err error) {
	b, unread := t.blocks[picks[0].block], false
	s := t.acquire(b)
	defer func() { t.release(s, len(picks), unread) }()
	for i, c := range t.columns {
		k, out := &s.columns[i], dst[c.field].Bytes()
		if unread = k.err != nil; unread {
			return picks[0], fmt.Errorf("column %q: %w", c.Name, k.err)
		}
		if c.kind == Numbers || c.kind == Text {
			copyRows(out, k.data, c.size, k.stride, picks)
		}
		for j := 0; j < len(picks) && (len(k.bad) > 0 || c.kind == Lists || c.kind == Bytes); j++ {
			p := picks[j]
			switch row := out[p.at*c.size:][:c.size]; {
			case k.bad[p.row] != nil:
				err = k.bad[p.row]
			case c.kind == Bytes && ctx.Err() != nil:
				return p, ctx.Err()
			case c.kind == Bytes:
				err = c.decode(row, k.raw.Row(p.row))
			case c.kind == Lists:
				err = k.copyList(c, p, row, dst)
			}
			if err != nil && c.parts[b.shard].InFiles && k.bad[p.row] == nil {
				return p, err // it names the image's own file
			} else if err != nil {
				return p, fmt.Errorf("%s: row %d, column %q: %w", t.shards[b.shard].Path, b.firstRow+p.row+1, c.Name, err)
			}
		}
	}
	return failed, nil
}

// copyRows spares scalars the cost of a call to memmove each.
func copyRows(dst, src []byte, size, stride int, picks []pick) {
	switch size {
	case 4:
		copyScalars(Elements[[4]byte](dst), Elements[[4]byte](src), stride/4, picks)
	case 8:
		copyScalars(Elements[[8]byte](dst), Elements[[8]byte](src), stride/8, picks)
	default:
		for _, p := range picks {
			copy(dst[size*p.at:][:size], src[stride*p.row:])
		}
	}
}

//go:noinline
func copyScalars[T any](dst, src []T, step int, picks []pick) {
	for i := range picks {
		dst[picks[i].at] = src[step*picks[i].row]
	}
}

func (k *cooked) copyList(c *column, p pick, row []byte, dst []tensor.Tensor) error {
	from, to := 0, k.raw.Ends[p.row]
	if p.row > 0 {
		from = k.raw.Ends[p.row-1]
	}
	// The ends are those of the stored type.
	if stored := len(k.raw.Data); stored != len(k.data) {
		width := stored / (len(k.data) / c.DType.Size())
		from, to = from/width*c.DType.Size(), to/width*c.DType.Size()
	}
	n := copy(row, k.data[from:to])
	if !c.ragged && to-from != c.size {
		return format.Corruptf("its list has %d values, and the others %d; the option Sequences reads lists of any length", (to-from)/c.DType.Size(), c.size/c.DType.Size())
	}
	if clear(row[n:]); c.ragged {
		binary.LittleEndian.PutUint64(dst[c.field+1].Bytes()[8*p.at:], uint64(n/c.DType.Size()))
	}
	return nil
}
