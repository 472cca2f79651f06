package dataset

import (
	"cmp"
	"slices"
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
