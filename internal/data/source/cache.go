package source

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/tensor"
)

const (
	// DefaultCacheBytes bounds the decoded blocks.
	DefaultCacheBytes = 512 << 20
	// widestWindow is the most blocks that a shuffle mixes.
	widestWindow = 4
)

type block struct {
	Block
	shard, firstRow int
	slot            *slot // while it is in the cache
	lastUse         int   // by the cache's clock; 0 is never
}

// slot holds one decoded block. Readers that want it share out its bundles.
type slot struct {
	block   *block
	columns []cooked
	// These are under the cache's lock.
	users, claimed, done int
	lastUse              int
}

// cooked is a column as its field has it. A ragged one is not padded yet, and images are not decoded.
type cooked struct {
	raw    Values
	data   []byte
	stride int    // from one row of Numbers or Text to the next
	own    []byte // for a conversion
	bad    map[int]error
	err    error
}

// cache keeps few blocks while those that go stay away, as under a block shuffle.
// It takes more, up to its bound, while most of them soon have to be decoded again.
type cache struct {
	mu         sync.Mutex
	changed    sync.Cond
	slots      []*slot
	want, most int
	clock      int // samples served
	returns    int // up for each block that comes back soon, and down for each other
	window     int
}

func (t *Table) size(bound int) error {
	if bound == 0 {
		bound = DefaultCacheBytes
	}
	largest, where := 1, ""
	for _, b := range t.blocks {
		total := 0
		for _, c := range t.columns {
			if total += b.Size(c.within[b.shard]); c.kind == Text || c.kind == Numbers && c.DType != t.shards[b.shard].Columns[c.within[b.shard]].DType {
				total += b.Rows * c.size
			}
		}
		if total > largest {
			largest, where = total, t.shards[b.shard].Path
		}
	}
	if largest > max(bound, 0) && largest > 1 {
		return fmt.Errorf("%s: %w", where, format.Unsupportedf("one row group takes %d MiB, and the cache may hold %d: raise the option CacheBytes, or write smaller row groups", largest>>20+1, bound>>20))
	}
	// Workers are in two windows at once where one ends.
	t.most = max(bound/largest, 1)
	t.window = min(max(t.most/2, 1), widestWindow)
	t.want, t.changed.L = min(t.most, 2*t.window), &t.mu
	return nil
}

// Blocks returns the rows of each block, and how many of them a shuffle can mix within the bound.
// The list is nil if any sample is as quick to reach as any other.
func (t *Table) Blocks() (rows []int, window int) {
	if len(t.blocks) <= t.window || !slices.ContainsFunc(t.blocks, func(b *block) bool { return b.Size(t.columns[0].within[b.shard]) > 0 }) {
		return nil, 0
	}
	for _, b := range t.blocks {
		rows = append(rows, b.Rows)
	}
	return rows, t.window
}

// acquire returns the block, decoded. The caller must release it before it acquires another.
func (t *Table) acquire(b *block) *slot {
	t.mu.Lock()
	defer t.mu.Unlock()
	for b.slot == nil && !t.admit(b) {
		t.changed.Wait()
	}
	s := b.slot
	for s.users++; s.done < len(t.bundles); {
		if s.claimed == len(t.bundles) {
			t.changed.Wait()
			continue
		}
		i := s.claimed
		s.claimed++
		t.mu.Unlock()
		t.cookBundle(s, b, t.bundles[i])
		t.mu.Lock()
		if s.done++; s.done == len(t.bundles) {
			t.changed.Broadcast()
		}
	}
	return s
}

// admit gives the block a slot, unless all are in use.
func (t *Table) admit(b *block) bool {
	var oldest *slot
	for _, s := range t.slots {
		if s.users == 0 && (oldest == nil || s.lastUse < oldest.lastUse) {
			oldest = s
		}
	}
	if b.lastUse > 0 && t.clock-b.lastUse < t.window*b.Rows {
		t.returns = min(t.returns+1, 4*t.window)
	} else {
		t.returns = max(t.returns-1, 0)
	}
	if len(t.slots) == t.want && t.want < t.most && (oldest == nil || t.returns > 2*t.window) {
		t.want++
	}
	if len(t.slots) < t.want {
		oldest = &slot{columns: make([]cooked, len(t.columns))}
		t.slots = append(t.slots, oldest)
	}
	if oldest == nil {
		return false
	}
	if oldest.block != nil {
		oldest.block.slot = nil
	}
	*oldest = slot{block: b, columns: oldest.columns}
	b.slot = oldest
	return true
}

// release forgets a block that could not be read, so that the next reader tries again.
func (t *Table) release(s *slot, served int, failed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clock += served
	if s.users, s.lastUse, s.block.lastUse = s.users-1, t.clock, t.clock; s.users > 0 {
		return
	}
	if failed {
		s.block.slot, s.block = nil, nil
	}
	t.changed.Broadcast()
}

func (t *Table) cook(b *block, c *column, into *cooked) error {
	if err := t.readBlock(b, c, &into.raw); err != nil {
		return err
	}
	clear(into.bad)
	raw := &into.raw
	switch into.data = raw.Data; c.kind {
	case Text:
		into.own = slices.Grow(into.own[:0], 8*b.Rows)[:8*b.Rows]
		codes := tensor.MustValues[int64](tensor.Must(tensor.FromBytes(tensor.Int64, into.own, b.Rows)))
		for row := range codes {
			var known bool
			if codes[row], known = c.codes[string(raw.Row(row))]; !known && len(raw.Row(row)) == 0 {
				into.spoil(row, "it has no label")
			} else if !known {
				into.spoil(row, "the label %s is none of the classes", excerpt(raw.Row(row)))
			}
		}
		into.data = into.own
	case Bytes:
		for _, row := range raw.NullRows {
			into.spoil(row, "it is null")
		}
	default:
		return into.convert(c, t.shards[b.shard].Columns[c.within[b.shard]].DType)
	}
	return nil
}

func (k *cooked) spoil(row int, message string, args ...any) {
	if k.bad == nil {
		k.bad = map[int]error{}
	}
	k.bad[row] = format.Corruptf(message, args...)
}

// convert gives the numbers the field's type. A row with one that an integer type cannot hold is bad, and is not rounded.
func (k *cooked) convert(c *column, from tensor.DType) error {
	count := len(k.raw.Data) / from.Size()
	if from == c.DType && len(k.raw.Nulls) == 0 {
		return nil
	}
	rowOf := func(element int) int {
		if c.kind == Numbers {
			return element / max(c.size/c.DType.Size(), 1)
		}
		row, _ := slices.BinarySearch(k.raw.Ends, element*from.Size()+1)
		return row
	}
	k.own = slices.Grow(k.own[:0], count*c.DType.Size()+8)[:count*c.DType.Size()]
	clear(k.own)
	src, err := tensor.FromBytes(from, k.raw.Data, count)
	if err != nil {
		return err
	}
	dst := tensor.Must(tensor.FromBytes(c.DType, k.own, count))
	if err := tensor.Copy(dst, src); err != nil {
		return err
	}
	k.data = dst.Bytes()
	for i := 0; from != c.DType && (!c.DType.IsFloat() || !from.IsFloat() && c.DType == tensor.Float64) && i < count; i++ {
		if was := src.At(i); was != dst.At(i) || c.DType.IsFloat() && math.Abs(was) > 1<<53 {
			k.spoil(rowOf(i), "%v cannot hold its value, %v", c.DType, was)
		}
	}
	for _, i := range k.raw.Nulls {
		if !c.DType.IsFloat() {
			k.spoil(rowOf(i), "it is null, which %v cannot hold; Pin the column to a float type to get NaN", c.DType)
		} else if err := tensor.Copy(dst.Index(i), tensor.Scalar(math.NaN())); err != nil {
			return err
		}
	}
	return nil
}
