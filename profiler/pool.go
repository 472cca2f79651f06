package profiler

import (
	"fmt"
	"math/bits"
	"sync"
	"unsafe"
)

const (
	smallestClass = 64
	// largestBuffer is far beyond any machine, yet within what make accepts.
	largestBuffer = 1 << 46
)

// A Pool reuses slices. Sizes are rounded up to one of four classes for each
// power of two, so a slice of over 64 elements wastes less than a quarter.
// Unlike a sync.Pool it keeps idle slices until [Pool.Trim], so its Monitor
// knows exactly what it holds. It is safe for concurrent use, and the zero
// value is ready.
type Pool[T any] struct {
	// Monitor, if set before first use, counts the slices in use and idle.
	// Its budget limits them.
	Monitor *Monitor

	mu    sync.Mutex
	idle  map[int][][]T
	lent  map[*T]int // capacity by first element
	stats PoolStats
}

// PoolStats are a [Pool]'s counts.
type PoolStats struct {
	Hits, Misses int64 // calls of Get that reused a slice, and that made one
	InUse, Idle  int64 // bytes
}

// HitRate is the share of calls of Get that reused a slice, or 0 before the first.
func (s PoolStats) HitRate() float64 {
	return float64(s.Hits) / float64(max(1, s.Hits+s.Misses))
}

func sizeClass(n int) int {
	if n <= smallestClass {
		return smallestClass
	}
	step := 1 << (bits.Len(uint(n-1)) - 3)
	return (n + step - 1) &^ (step - 1)
}

func (*Pool[T]) bytes(n int) int64 {
	var element T
	return int64(n) * int64(unsafe.Sizeof(element))
}

// Get returns a slice of length n, whose contents are those of its last use.
// Give it back with [Pool.Put]: the pool holds on to it until then. Get drops
// the idle slices before it fails with [ErrOverBudget].
func (p *Pool[T]) Get(n int) ([]T, error) {
	if n < 0 || int64(n) > largestBuffer/max(1, p.bytes(1)) {
		return nil, fmt.Errorf("cannot make a slice of %d elements", n)
	}
	if p.bytes(n) == 0 {
		return make([]T, n), nil
	}
	class := sizeClass(n)
	if s := p.reuse(class); s != nil {
		return s[:n], nil
	}
	if p.Monitor != nil && p.Monitor.Reserve(p.bytes(class)) != nil {
		p.Trim()
		if err := p.Monitor.Reserve(p.bytes(class)); err != nil {
			return nil, err
		}
	}
	s := make([]T, class)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats.Misses++
	p.lend(s)
	return s[:n], nil
}

func (p *Pool[T]) reuse(class int) []T {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[class]
	last := len(idle) - 1
	if last < 0 {
		return nil
	}
	s := idle[last]
	idle[last], p.idle[class] = nil, idle[:last]
	p.stats.Hits++
	p.stats.Idle -= p.bytes(class)
	p.lend(s)
	return s
}

func (p *Pool[T]) lend(s []T) {
	if p.lent == nil {
		p.lent, p.idle = map[*T]int{}, map[int][][]T{}
	}
	p.lent[&s[0]] = len(s)
	p.stats.InUse += p.bytes(len(s))
}

// Put gives back a slice from Get, of any length but with the same start. It
// reports false, and does nothing, for one that is not on loan from this pool.
func (p *Pool[T]) Put(s []T) bool {
	if p.bytes(cap(s)) == 0 {
		return true
	}
	first := unsafe.SliceData(s)
	p.mu.Lock()
	defer p.mu.Unlock()
	class, ok := p.lent[first]
	if !ok {
		return false
	}
	delete(p.lent, first)
	p.idle[class] = append(p.idle[class], unsafe.Slice(first, class))
	p.stats.InUse -= p.bytes(class)
	p.stats.Idle += p.bytes(class)
	return true
}

// Trim leaves the idle slices to the garbage collector.
func (p *Pool[T]) Trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.idle)
	if p.Monitor != nil {
		p.Monitor.RecordRelease(p.stats.Idle)
	}
	p.stats.Idle = 0
}

// Stats returns the pool's counts.
func (p *Pool[T]) Stats() PoolStats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stats
}
