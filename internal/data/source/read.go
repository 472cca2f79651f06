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
	blocks        []int    // that have picks
	ends          []int    // by block; all zero between uses
	staged        [][]byte // by bundle: its rows in the batch's order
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
	g.sorted = resize(g.sorted, len(indices))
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
	g.staged = resize(g.staged, len(t.bundles))
	for i, columns := range t.bundles {
		if len(columns) > 1 {
			g.staged[i] = resize(g.staged[i], len(indices)*t.strideOf(columns))
		}
	}
	start := 0
	for _, block := range g.blocks {
		if err := ctx.Err(); err != nil {
			return indices[0], err
		}
		if failed, err := t.gather(ctx, g.sorted[start:g.ends[block]], g.staged, dst); err != nil {
			return indices[failed.at], err
		}
		start = g.ends[block]
	}
	for i, columns := range t.bundles {
		if len(columns) > 1 {
			t.unbundle(columns, g.staged[i], dst)
		}
	}
	return 0, nil
}

func resize[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }

// gather copies the picks of one block: to dst, or for a bundle of several columns to its staged rows.
func (t *Table) gather(ctx context.Context, picks []pick, staged [][]byte, dst []tensor.Tensor) (failed pick, err error) {
	b, unread := t.blocks[picks[0].block], false
	s := t.acquire(b)
	defer func() { t.release(s, len(picks), unread) }()
	for _, columns := range t.bundles {
		if len(columns) > 1 {
			touch(s.columns[columns[0]].own, t.strideOf(columns), picks)
		}
	}
	for i, columns := range t.bundles {
		first, c := &s.columns[columns[0]], t.columns[columns[0]]
		for j := 0; j < len(columns) && first.flawed; j++ {
			if err := s.columns[columns[j]].err; err != nil {
				unread = true
				return picks[0], fmt.Errorf("column %q: %w", t.columns[columns[j]].Name, err)
			}
		}
		switch {
		case len(columns) > 1:
			copyRows(staged[i], first.own, t.strideOf(columns), picks)
		case c.kind == Numbers || c.kind == Text:
			copyRows(dst[c.field].Bytes(), first.data, c.size, picks)
		}
		for j := 0; j < len(columns) && (first.flawed || c.kind == Lists || c.kind == Bytes); j++ {
			if failed, err := t.finish(ctx, t.columns[columns[j]], &s.columns[columns[j]], picks, dst); err != nil {
				return failed, err
			}
		}
	}
	return failed, nil
}

// finish does what a column needs a row at a time: it refuses a bad one, decodes an image or pads a list.
func (t *Table) finish(ctx context.Context, c *column, k *cooked, picks []pick, dst []tensor.Tensor) (failed pick, err error) {
	b := t.blocks[picks[0].block]
	for _, p := range picks {
		switch row := dst[c.field].Bytes()[p.at*c.size:][:c.size]; {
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
	return failed, nil
}

// touch fetches the rows into the processor's cache. So short a loop waits for many of them at once.
//
//go:noinline
func touch(rows []byte, size int, picks []pick) (sum byte) {
	for i := range picks {
		sum += rows[size*picks[i].row]
	}
	return sum
}

// copyRows spares the usual sizes the cost of a call to memmove each.
func copyRows(dst, src []byte, size int, picks []pick) {
	switch size {
	case 4:
		copyFixed[[4]byte](dst, src, picks)
	case 8:
		copyFixed[[8]byte](dst, src, picks)
	case bundleBytes:
		copyFixed[[bundleBytes]byte](dst, src, picks)
	default:
		for _, p := range picks {
			copy(dst[size*p.at:][:size], src[size*p.row:])
		}
	}
}

//go:noinline
func copyFixed[Row any](dst, src []byte, picks []pick) {
	to, from := Elements[Row](dst), Elements[Row](src)
	for i := range picks {
		row := from[picks[i].row] // by way of a variable, it is copied without a call
		to[picks[i].at] = row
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
