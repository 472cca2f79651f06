package dataset

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// State is a loader's place: the seed, the epoch, and the samples of it that
// have been delivered. Batches that were only prefetched do not count.
//
// It marshals to one line of versioned text, and so to a JSON string.
type State struct {
	seed     uint64
	epoch    int
	position int
	samples  int    // in the dataset
	order    uint64 // the fingerprint of the sampler before sharding; in version 1, after it
	world    int    // the number of ranks, or 1 in version 1
	offset   int    // the positions of this epoch that were delivered before the world's size changed
	valid    bool
}

const (
	statePrefix  = "tensorbench-loader/"
	stateVersion = 2
	stateFormat  = statePrefix + "%d seed=%d epoch=%d position=%d samples=%d order=%016x"
	// Version 2 adds this. A state that does not need it is still written as version 1.
	worldFormat = " world=%d offset=%d"
)

// Epoch returns the epoch of the next batch, counted from 0.
func (s State) Epoch() int { return s.epoch }

// Position returns the number of samples of that epoch already delivered.
func (s State) Position() int { return s.position }

// String returns the saved form.
func (s State) String() string {
	if s.world <= 1 && s.offset == 0 {
		return fmt.Sprintf(stateFormat, 1, s.seed, s.epoch, s.position, s.samples, s.order)
	}
	return fmt.Sprintf(stateFormat+worldFormat, stateVersion, s.seed, s.epoch, s.position, s.samples, s.order, s.world, s.offset)
}

// MarshalText returns the saved form.
func (s State) MarshalText() ([]byte, error) {
	if !s.valid {
		return nil, invalidf("the zero State cannot be saved")
	}
	return []byte(s.String()), nil
}

// UnmarshalText reads what [State.MarshalText] wrote.
func (s *State) UnmarshalText(text []byte) error {
	line := strings.TrimSpace(string(text))
	head, _, _ := strings.Cut(line, " ")
	version, err := strconv.Atoi(strings.TrimPrefix(head, statePrefix))
	if err == nil && version > stateVersion && strings.HasPrefix(head, statePrefix) {
		return fmt.Errorf("%w: loader state of version %d; this release reads up to %d", ErrUnsupported, version, stateVersion)
	}
	read := State{world: 1, valid: true}
	layout, fields := stateFormat, []any{new(int), &read.seed, &read.epoch, &read.position, &read.samples, &read.order}
	if version == stateVersion {
		layout, fields = layout+worldFormat, append(fields, &read.world, &read.offset)
	}
	if _, err = fmt.Sscanf(line, layout, fields...); err != nil || read.String() != line || min(read.epoch, read.position, read.samples, read.world-1, read.offset) < 0 {
		return fmt.Errorf("%w: %.120q is not a loader's state", ErrCorrupt, line)
	}
	*s = read
	return nil
}

// State returns the loader's place. Inside a loop, that is just after the
// batch in hand.
func (l *Loader) State() State {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

// Restore moves the loader to a saved place, and takes over its seed. The
// dataset's length and the sampler must be the same as when it was saved; the
// batch size, workers and prefetch may differ. It fails during a loop.
//
// Under [Sharded], the rank and the world's size may differ too. Give every rank
// the state of rank 0, taken when all had delivered as many samples. The rest of
// that epoch is then dealt out afresh.
func (l *Loader) Restore(s State) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.running:
		return errRunning
	case !s.valid:
		return invalidf("the zero State cannot be restored")
	case s.samples != l.state.samples:
		return invalidf("the state is of a dataset of %d samples, but this one has %d", s.samples, l.state.samples)
	}
	o, known := l.orderIn(s)
	if !known {
		return invalidf("the state was saved with another sampler, weights or cache, or by an earlier release in another shard")
	}
	if s.order == o.whole {
		var err error
		if s, err = l.reshard(s); err != nil {
			return err
		}
	}
	if count := l.passOf(s, o).count; s.position > count {
		return fmt.Errorf("%w: the state is at sample %d of an epoch of %d", ErrCorrupt, s.position, count)
	}
	if l.state, l.inEpoch = s, o; s.position == 0 && s.offset == 0 {
		l.leaveEarlierOrder()
	}
	return nil
}

// order is a sampler, with its fingerprints before sharding and after.
type order struct {
	sampler      *sharded
	whole, shard uint64
}

func (l *Loader) orderOf(s *sharded, samples int) order {
	return order{s, fingerprint(s.whole, samples, l.total), fingerprint(s, samples, l.count)}
}

// orderIn returns the order that a state was saved with: the loader's own, or one that its sampler had in an earlier release.
func (l *Loader) orderIn(s State) (order, bool) {
	fits := func(o order) bool { return s.order == o.whole || s.order == o.shard && s.world == 1 && s.offset == 0 }
	if fits(l.order) {
		return l.order, true
	}
	if shuffle, ok := l.plan.shard.whole.(*sourceShuffle); ok {
		for _, sampler := range shuffle.earlier() {
			shard := *l.plan.shard
			shard.whole = sampler
			if o := l.orderOf(&shard, s.samples); fits(o) {
				return o, true
			}
		}
	}
	return order{}, false
}

// leaveEarlierOrder is for the start of an epoch.
func (l *Loader) leaveEarlierOrder() {
	if l.inEpoch != l.order {
		l.inEpoch, l.state.order, l.state.world = l.order, l.order.whole, l.plan.shard.world
	}
}

// reshard returns the same place in this loader's world.
func (l *Loader) reshard(s State) (State, error) {
	shard := l.plan.shard
	switch left := l.total - s.offset; {
	case left < 0 || s.position > (left+s.world-1)/s.world || s.world > math.MaxInt32:
		return s, fmt.Errorf("%w: the state is at sample %d, past the end of its epoch", ErrCorrupt, s.position)
	case s.world == shard.world:
		return s, nil
	case s.world > 1 && s.position%shard.hand != 0 && s.position < shard.inHands(s.world, stretch{s.offset, l.total}):
		return s, invalidf("the state is inside a bucket of %d samples, so the world's size cannot change; give the loader that batch size", shard.hand)
	}
	s.offset, s.position, s.world = min(s.offset+s.position*s.world, l.total), 0, shard.world
	return s, nil
}

func (l *Loader) passOf(s State, o order) pass {
	return pass{
		Epoch: Epoch{Seed: s.seed, Number: s.epoch, DatasetLen: s.samples}, stretch: stretch{s.offset, l.total},
		count: l.plan.shard.share(l.total - s.offset), sampler: o.sampler, ownDraws: s.order != o.whole,
	}
}

// Epoch returns the epoch of the next batch, counted from 0.
func (l *Loader) Epoch() int { return l.State().epoch }

// SetEpoch moves the loader to the start of an epoch. It fails during a loop.
func (l *Loader) SetEpoch(epoch int) error {
	if epoch < 0 {
		return invalidf("epoch %d; epochs count from 0", epoch)
	}
	s := l.State()
	s.epoch, s.position, s.offset = epoch, 0, 0
	return l.Restore(s)
}

// fingerprint tells samplers apart, the user's own too, by the order that
// they give at points spread over a fixed epoch.
func fingerprint(s Sampler, n, count int) (hash uint64) {
	// A sampler that panics here does so again in the loop, which reports it.
	defer func() { _ = recover() }()
	const probes = 64
	hash = deriveKey(uint64(count))
	index := make([]int, 1)
	for i := range min(probes, count) {
		s.Fill(index, Epoch{DatasetLen: n}, i*max(1, count/probes))
		hash = deriveKey(hash, uint64(index[0]))
	}
	return hash
}
