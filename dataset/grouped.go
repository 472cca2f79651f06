package dataset

import (
	"cmp"
	"slices"
	"sort"
	"sync/atomic"
)

// Bucketed visits every sample once, in batches of samples of like length, so that
// little of a batch is padding. Batches come in a new order each epoch. batchSize must
// be the loader's, and there must be one length for each sample; see [Lengths].
// It keeps an index of 8 bytes a sample.
func Bucketed(lengths []int, batchSize int) Sampler {
	s := &bucketed{sorted: make([]int, len(lengths)), size: max(batchSize, 1)}
	if batchSize < 1 {
		s.err = invalidf("buckets for a batch size of %d", batchSize)
	}
	newPermutation(deriveKey(bucketStream), len(lengths)).fill(s.sorted, 0) // so equal lengths are in no order of the file's
	slices.SortStableFunc(s.sorted, func(a, b int) int { return cmp.Compare(lengths[a], lengths[b]) })
	return s
}

type bucketed struct {
	sorted []int
	size   int
	err    error
}

func (s *bucketed) Count(n int) (int, error) {
	if len(s.sorted) != n {
		return 0, invalidf("%d lengths for %d samples", len(s.sorted), n)
	}
	return n, s.err
}

// Fill shuffles within narrow bands of the sorted order, so a batch has other members each epoch, and then shuffles the batches.
func (s *bucketed) Fill(dst []int, epoch Epoch, from int) {
	const bands = 128
	n, key := len(s.sorted), epoch.key(bucketStream)
	whole, band := n/s.size, max(n/bands/s.size, 1)*s.size
	// The samples of the short last batch come from another place each epoch.
	short, gap := n%s.size, int(key%uint64(whole+1))*s.size
	batches := newPermutation(key, whole)
	for i := range dst {
		at := gap + (from+i)%s.size
		if batch := (from + i) / s.size; batch < whole {
			if at = batches.at(batch)*s.size + (from+i)%s.size; at >= gap {
				at += short
			}
		}
		start := at / band * band
		dst[i] = s.sorted[start+newPermutation(deriveKey(key, uint64(start)), min(band, n-start)).at(at-start)]
	}
}

// BlockShuffled visits every sample once, for a dataset that is read in blocks, such as the row
// groups of Parquet. Each epoch it shuffles the blocks, takes window of them at a time, and shuffles
// their samples together. blocks holds the number of samples in each. See also [Source.Shuffled].
func BlockShuffled(blocks []int, window int) Sampler {
	s := &blockShuffled{starts: []int{0}, window: window}
	for i, n := range blocks {
		if s.starts = append(s.starts, s.starts[i]+n); n < 0 {
			s.err = invalidf("block %d has %d samples", i, n)
		}
	}
	if window < 1 {
		s.err = invalidf("a window of %d blocks", window)
	}
	return s
}

type blockShuffled struct {
	starts []int // of each block, then the total
	window int
	err    error
	last   atomic.Pointer[blockOrder]
}

// blockOrder is the blocks of one epoch.
type blockOrder struct {
	key            uint64
	blocks, starts []int
}

func (s *blockShuffled) Count(n int) (int, error) {
	if total := s.starts[len(s.starts)-1]; total != n && s.err == nil {
		return 0, invalidf("the blocks hold %d samples, and the dataset %d", total, n)
	}
	return n, s.err
}

func (s *blockShuffled) orderOf(key uint64) *blockOrder {
	o := s.last.Load()
	if o == nil || o.key != key {
		o = &blockOrder{key, make([]int, len(s.starts)-1), make([]int, 1, len(s.starts))}
		newPermutation(key, len(o.blocks)).fill(o.blocks, 0)
		for i, block := range o.blocks {
			o.starts = append(o.starts, o.starts[i]+s.starts[block+1]-s.starts[block])
		}
		s.last.Store(o)
	}
	return o
}

func (s *blockShuffled) Fill(dst []int, epoch Epoch, from int) {
	o := s.orderOf(epoch.key(blockStream))
	for len(dst) > 0 {
		first := (sort.SearchInts(o.starts, from+1) - 1) / s.window * s.window
		starts := o.starts[first:min(first+s.window+1, len(o.starts))]
		size := starts[len(starts)-1] - starts[0]
		part := dst[:min(len(dst), starts[0]+size-from)]
		newPermutation(deriveKey(o.key, uint64(first)), size).fill(part, from-starts[0])
		for i, within := range part {
			at := 0
			for _, start := range starts[1:] {
				at -= int(int64(start-starts[0]-within-1) >> 63) // without a branch, which would be a guess
			}
			part[i] = s.starts[o.blocks[first+at]] + starts[0] + within - starts[at]
		}
		dst, from = dst[len(part):], from+len(part)
	}
}
