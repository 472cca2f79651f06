package dataset

import (
	"sync/atomic"

	"github.com/tensorbench/tensorbench/internal/data/source"
)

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
	spread bool // each window takes its blocks from all over the dataset
	err    error
	last   atomic.Pointer[blockOrder]
}

// blockOrder is the blocks of one epoch.
type blockOrder struct {
	key            uint64
	blocks, starts []int
	windows        []int // the first block of each, then the number of blocks
	windowStarts   []int // the first position of each
}

func (s *blockShuffled) Count(n int) (int, error) {
	if total := s.starts[len(s.starts)-1]; total != n && s.err == nil {
		return 0, invalidf("the blocks hold %d samples, and the dataset %d", total, n)
	}
	return n, s.err
}

func (s *blockShuffled) orderOf(key uint64) *blockOrder {
	if o := s.last.Load(); o != nil && o.key == key {
		return o
	}
	o := &blockOrder{key: key, starts: []int{0}}
	if s.spread {
		o.stratify(len(s.starts)-1, s.window)
	} else {
		o.shuffle(len(s.starts)-1, s.window)
	}
	for i, block := range o.blocks {
		o.starts = append(o.starts, o.starts[i]+s.starts[block+1]-s.starts[block])
	}
	for _, first := range o.windows {
		o.windowStarts = append(o.windowStarts, o.starts[first])
	}
	o.windows = append(o.windows, len(o.blocks))
	s.last.Store(o)
	return o
}

func (o *blockOrder) shuffle(blocks, window int) {
	o.blocks = make([]int, blocks)
	newPermutation(o.key, blocks).fill(o.blocks, 0)
	for first := 0; first < blocks; first += min(window, blocks) {
		o.windows = append(o.windows, first)
	}
}

// stratify cuts the blocks into runs, and gives each window one block of each run. A dataset
// that is sorted by class then has its classes in every window, which chance would not give it.
func (o *blockOrder) stratify(blocks, window int) {
	windows := (blocks + window - 1) / window
	for w := range windows {
		o.windows = append(o.windows, len(o.blocks))
		for run := 0; run < blocks; run += windows {
			if block := run + newPermutation(deriveKey(o.key, strataStream, uint64(run)), windows).at(w); block < blocks {
				o.blocks = append(o.blocks, block)
			}
		}
	}
}

func (s *blockShuffled) Fill(dst []int, epoch Epoch, from int) {
	o := s.orderOf(epoch.key(blockStream))
	for len(dst) > 0 {
		w := source.Interval(o.windowStarts, from)
		first := o.windows[w]
		starts := o.starts[first : o.windows[w+1]+1]
		size := starts[len(starts)-1] - starts[0]
		part := dst[:min(len(dst), starts[0]+size-from)]
		newPermutation(deriveKey(o.key, uint64(first)), size).fill(part, from-starts[0])
		for i, within := range part {
			at := source.Interval(starts, starts[0]+within)
			part[i] = s.starts[o.blocks[first+at]] + starts[0] + within - starts[at]
		}
		dst, from = dst[len(part):], from+len(part)
	}
}

// sourceShuffle is the sampler of [Source.Shuffled]. It keeps the blocks to know the states that earlier releases saved.
type sourceShuffle struct {
	Sampler
	blocks []int
}

func shuffleOfBlocks(blocks []int, window int) Sampler {
	if len(blocks) == 0 {
		return Shuffled()
	}
	if window >= len(blocks) {
		return &sourceShuffle{Shuffled(), blocks}
	}
	s := BlockShuffled(blocks, window).(*blockShuffled)
	s.spread = true
	return &sourceShuffle{s, blocks}
}

// earlier returns the orders that [Source.Shuffled] had. Its window was at most four blocks.
func (s *sourceShuffle) earlier() (samplers []Sampler) {
	for window := 1; window <= 4; window++ {
		samplers = append(samplers, BlockShuffled(s.blocks, window))
	}
	return samplers
}
