package dataset

import (
	"fmt"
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
	order    uint64 // the sampler's fingerprint
	valid    bool
}

const (
	statePrefix  = "tensorbench-loader/"
	stateVersion = 1
	stateFormat  = statePrefix + "%d seed=%d epoch=%d position=%d samples=%d order=%016x"
)

// Epoch returns the epoch of the next batch, counted from 0.
func (s State) Epoch() int { return s.epoch }

// Position returns the number of samples of that epoch already delivered.
func (s State) Position() int { return s.position }

// String returns the saved form.
func (s State) String() string {
	return fmt.Sprintf(stateFormat, stateVersion, s.seed, s.epoch, s.position, s.samples, s.order)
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
	read := State{valid: true}
	_, err = fmt.Sscanf(line, stateFormat, &version, &read.seed, &read.epoch, &read.position, &read.samples, &read.order)
	if err != nil || read.String() != line || min(read.epoch, read.position, read.samples) < 0 {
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
	case s.order != l.state.order:
		return invalidf("the state was saved with another sampler, shard or weights")
	case s.position > l.count:
		return fmt.Errorf("%w: the state is at sample %d of an epoch of %d", ErrCorrupt, s.position, l.count)
	}
	l.state = s
	return nil
}

// Epoch returns the epoch of the next batch, counted from 0.
func (l *Loader) Epoch() int { return l.State().epoch }

// SetEpoch moves the loader to the start of an epoch. It fails during a loop.
func (l *Loader) SetEpoch(epoch int) error {
	if epoch < 0 {
		return invalidf("epoch %d; epochs count from 0", epoch)
	}
	s := l.State()
	s.epoch, s.position = epoch, 0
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
