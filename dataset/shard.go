package dataset

// Remainder says what [Sharded] does when the samples do not divide evenly.
type Remainder int

const (
	// KeepRemainder visits each sample exactly once, as evaluation needs: 10
	// samples over 4 ranks give 3, 3, 2 and 2.
	KeepRemainder Remainder = iota
	// PadRemainder repeats the epoch's first samples so that all ranks take
	// the same number of steps: 3, 3, 3 and 3.
	PadRemainder
	// DropRemainder leaves out the epoch's last samples instead: 2, 2, 2 and 2.
	DropRemainder
)

// Sharded gives one of worldSize processes its share of the order of s:
// positions rank, rank+worldSize and so on. Ranks count from 0. Every rank's
// loader must have the same seed. The order of [Bucketed] is dealt out in whole batches.
func Sharded(s Sampler, rank, worldSize int, remainder Remainder) Sampler {
	hand := 1
	if b, ok := s.(*bucketed); ok {
		hand = b.size
	}
	return &sharded{s, rank, worldSize, hand, remainder}
}

// sharded deals the positions of the whole order like cards, a hand to each rank
// in turn. The last round, which may be short, goes one by one.
type sharded struct {
	whole             Sampler
	rank, world, hand int
	remainder         Remainder
}

// shardOf takes any other sampler as the only shard of itself.
func shardOf(s Sampler) *sharded {
	if shard, ok := s.(*sharded); ok {
		return shard
	}
	return Sharded(s, 0, 1, KeepRemainder).(*sharded)
}

func (s *sharded) Count(n int) (int, error) {
	if s.whole == nil {
		return 0, invalidf("the sampler to shard is nil")
	}
	if s.rank < 0 || s.rank >= s.world {
		return 0, invalidf("rank %d in a world of size %d; ranks count from 0", s.rank, s.world)
	}
	if s.remainder < KeepRemainder || s.remainder > DropRemainder {
		return 0, invalidf("unknown Remainder %d", s.remainder)
	}
	total, err := s.whole.Count(n)
	return s.share(total), err
}

// share returns how many of so many positions this rank takes.
func (s *sharded) share(positions int) int {
	count, extra := positions/s.world, positions%s.world
	if s.remainder == KeepRemainder && s.rank < extra || s.remainder == PadRemainder && extra > 0 {
		count++
	}
	return count
}

// stretch is the positions of the whole order that are dealt out: all, unless the world's size changed in this epoch.
type stretch struct{ from, total int }

// inHands returns how many positions each rank of a world takes before the last round.
func (s *sharded) inHands(world int, st stretch) int {
	return (st.total - st.from) / (s.hand * world) * s.hand
}

// place returns the position in the whole order of this rank's ith sample. That of a repeated one is past the end.
func (s *sharded) place(i int, st stretch) int {
	if s.hand > 1 && i < s.inHands(s.world, st) {
		return st.from + (i/s.hand*s.world+s.rank)*s.hand + i%s.hand
	}
	return st.from + i*s.world + s.rank
}

func (s *sharded) Fill(dst []int, epoch Epoch, from int) {
	total, _ := s.whole.Count(epoch.DatasetLen) // Count has reported any error
	s.fill(dst, epoch, from, stretch{0, total})
}

func (s *sharded) fill(dst []int, epoch Epoch, from int, st stretch) {
	if s.world == 1 {
		s.whole.Fill(dst, epoch, st.from+from)
		return
	}
	for i := range dst {
		s.whole.Fill(dst[i:i+1], epoch, s.place(from+i, st)%st.total)
	}
}
