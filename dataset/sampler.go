package dataset

import (
	"math"
	"sort"
)

// Sampler decides which samples an epoch visits, and in what order.
//
// The order must be a pure function of the arguments. That is what lets
// workers fill batches independently, and a loader resume anywhere.
type Sampler interface {
	// Count returns the number of samples in an epoch over a dataset of n, or
	// why the sampler cannot serve that dataset.
	Count(n int) (int, error)
	// Fill stores the dataset indices at positions from, from+1 and so on of
	// the epoch, all of them below Count. It may be called from several
	// goroutines at once.
	Fill(dst []int, epoch Epoch, from int)
}

// Epoch identifies one pass over a dataset to a [Sampler].
type Epoch struct {
	Seed       uint64
	Number     int // counted from 0
	DatasetLen int
}

func (e Epoch) key(stream uint64) uint64 { return deriveKey(e.Seed, stream, uint64(e.Number)) }

// Sequential visits every sample in order.
func Sequential() Sampler { return sequential{} }

type sequential struct{}

func (sequential) Count(n int) (int, error) { return n, nil }

func (sequential) Fill(dst []int, _ Epoch, from int) {
	for i := range dst {
		dst[i] = from + i
	}
}

// Shuffled visits every sample once, in a new order each epoch. It computes
// the order as it goes, so its memory does not grow with the dataset.
func Shuffled() Sampler { return shuffled{} }

type shuffled struct{}

func (shuffled) Count(n int) (int, error) { return n, nil }

func (shuffled) Fill(dst []int, epoch Epoch, from int) {
	newPermutation(epoch.key(shuffleStream), epoch.DatasetLen).fill(dst, from)
}

// Weighted draws count samples an epoch with replacement, each with a chance
// in proportion to its weight. There must be one weight for each sample. It
// keeps an index of 8 bytes a sample.
func Weighted(weights []float64, count int) Sampler {
	s := &weighted{sums: make([]float64, len(weights)), count: count}
	total := 0.0
	for i, weight := range weights {
		if !(weight >= 0) || math.IsInf(weight, 0) {
			s.err = invalidf("weight %d is %v; weights must be finite and not negative", i, weight)
			return s
		}
		total += weight
		s.sums[i] = total
	}
	switch {
	case total == 0 || math.IsInf(total, 0):
		s.err = invalidf("the weights add up to %v", total)
	case count < 1:
		s.err = invalidf("cannot draw %d weighted samples an epoch", count)
	}
	for i := range s.sums {
		s.sums[i] /= total
	}
	return s
}

type weighted struct {
	sums  []float64 // running, ending in exactly 1
	count int
	err   error
}

func (s *weighted) Count(n int) (int, error) {
	if len(s.sums) != n {
		return 0, invalidf("%d weights for %d samples", len(s.sums), n)
	}
	return s.count, s.err
}

func (s *weighted) Fill(dst []int, epoch Epoch, from int) {
	source := splitMix(epoch.key(weightedStream) + uint64(from)*golden)
	for i := range dst {
		// A draw in (0, 1] never lands on a sample of weight zero.
		dst[i] = sort.SearchFloat64s(s.sums, float64(source.Uint64()>>11+1)*0x1p-53)
	}
}
