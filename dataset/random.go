package dataset

import "math/bits"

// Saved states and published results rest on the numbers made here. A change
// to any of them needs a new state version.

// Each use of a seed draws from its own stream.
const (
	shuffleStream = iota + 1
	weightedStream
	splitStream
	transformStream
	syntheticStream
	bucketStream
	blockStream
	strataStream
)

const golden = 0x9e3779b97f4a7c15

// scramble is the SplitMix64 finaliser.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// deriveKey hashes parts in order. Adding them instead would give seed 1,
// epoch 0 the order of seed 0, epoch 1.
func deriveKey(parts ...uint64) uint64 {
	var key uint64
	for _, part := range parts {
		key = scramble(key + golden ^ part)
	}
	return key
}

// splitMix is a random source that costs nothing to seed.
type splitMix uint64

func (s *splitMix) Uint64() uint64 {
	*s += golden
	return scramble(uint64(*s))
}

// permutation is a keyed bijection on [0, n) that takes no memory and can
// start anywhere: a Feistel network over the next power of two, applied again
// to results that land beyond n.
type permutation struct {
	keys              [6]uint64
	n                 uint64
	lowBits           uint
	lowMask, highMask uint64
}

func newPermutation(key uint64, n int) permutation {
	// Networks on a few bits are visibly biased, so small sets use a wider one.
	width := uint(max(10, bits.Len64(uint64(max(n, 1)-1))))
	p := permutation{n: uint64(n), lowBits: width / 2}
	p.lowMask, p.highMask = 1<<p.lowBits-1, 1<<(width-p.lowBits)-1
	source := splitMix(key)
	for i := range p.keys {
		p.keys[i] = source.Uint64()
	}
	return p
}

// fill stores the images of from, from+1 and so on.
func (p permutation) fill(dst []int, from int) {
	// Without a branch in them, the processor overlaps these loops' iterations.
	var beyond [64]int // the places whose image is not below n yet
	for ; len(dst) > 0; dst, from = dst[min(len(dst), len(beyond)):], from+len(beyond) {
		left := min(len(dst), len(beyond))
		for i := range left {
			dst[i], beyond[i] = from+i, i
		}
		for left > 0 {
			for _, i := range beyond[:left] {
				dst[i] = int(p.encrypt(uint64(dst[i])))
			}
			kept := 0
			for _, i := range beyond[:left] {
				beyond[kept] = i
				kept += int((p.n - 1 - uint64(dst[i])) >> 63)
			}
			left = kept
		}
	}
}

func (p permutation) at(i int) int {
	var image [1]int
	p.fill(image[:], i)
	return image[0]
}

func (p *permutation) encrypt(x uint64) uint64 {
	round := func(half, key uint64) uint64 {
		h := (half ^ key) * 0xbf58476d1ce4e5b9
		return (h ^ h>>32) * 0x94d049bb133111eb >> 32
	}
	high, low := x>>(p.lowBits&63), x&p.lowMask
	high ^= round(low, p.keys[0]) & p.highMask
	low ^= round(high, p.keys[1]) & p.lowMask
	high ^= round(low, p.keys[2]) & p.highMask
	low ^= round(high, p.keys[3]) & p.lowMask
	high ^= round(low, p.keys[4]) & p.highMask
	low ^= round(high, p.keys[5]) & p.lowMask
	return high<<(p.lowBits&63) | low
}
