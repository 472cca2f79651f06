package source

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

const (
	// DefaultCacheBytes bounds the decoded blocks.
	DefaultCacheBytes = 512 << 20
	// fewBlocks is how many the cache takes to be read at a time, until it learns otherwise.
	fewBlocks = 4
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
	flawed bool   // of a bundle's first column: one of them has an error or a bad row
	own    []byte // for a conversion, or for the rows of its bundle
	bad    map[int]error
	err    error
}

// cache keeps few blocks while those that go stay away, as when samples are read in order.
// It takes more, up to its bound, while most of them soon have to be decoded again.
type cache struct {
	mu         sync.Mutex
	changed    sync.Cond
	slots      []*slot
	want, most int
	clock      int // samples served
	returns    int // up for each block that comes back soon, and down for each other
}

func (t *Table) size(bound int) error {
	if bound == 0 {
		bound = DefaultCacheBytes
	}
	all, largest, where := 0, 1, ""
	for _, b := range t.blocks {
		total := 0
		for _, c := range t.columns {
			total += b.sizeOf(c)
			if p := &c.parts[b.shard]; c.kind == Text || c.kind == Numbers && (c.DType != p.DType || p.quoted) {
				total += b.Rows * c.size
			}
		}
		if all += total; total > largest {
			largest, where = total, t.shards[b.shard].Path
		}
	}
	if largest > max(bound, 0) && largest > 1 {
		return fmt.Errorf("%s: %w", where, format.Unsupportedf("one row group takes %d MiB, and the cache may hold %d: raise the option CacheBytes, or write smaller row groups", largest>>20+1, bound>>20))
	}
	if t.most = max(bound/largest, 1); all <= bound {
		t.most = max(t.most, len(t.blocks))
	}
	t.want, t.changed.L = min(t.most, 2*fewBlocks), &t.mu
	return nil
}

// Blocks returns the rows of each block, or nil if any sample is as quick to reach as any other.
func (t *Table) Blocks() (rows []int) {
	stored := false
	for _, b := range t.blocks {
		rows = append(rows, b.Rows)
		stored = stored || slices.ContainsFunc(t.columns, func(c *column) bool { return b.sizeOf(c) > 0 })
	}
	if !stored {
		return nil
	}
	return rows
}

// Widen lets the cache fill its bound, and returns how many blocks a shuffle can then mix.
func (t *Table) Widen() (window int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.want = t.most; t.most >= len(t.blocks) {
		return len(t.blocks)
	}
	return t.most - t.most/4 // workers are in two windows at once where one ends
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
	for i := 0; len(t.slots) == t.want && i < len(t.slots); i++ {
		if s := t.slots[i]; s.users == 0 && (oldest == nil || s.lastUse < oldest.lastUse) {
			oldest = s
		}
	}
	if b.lastUse > 0 && t.clock-b.lastUse < fewBlocks*b.Rows {
		t.returns = min(t.returns+1, 4*fewBlocks)
	} else {
		t.returns = max(t.returns-1, 0)
	}
	if len(t.slots) == t.want && t.want < t.most && (oldest == nil || t.returns > 2*fewBlocks) {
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
