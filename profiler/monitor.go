package profiler

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"sync"
	"sync/atomic"

	"github.com/tensorbench/tensorbench/profiler/internal/sizes"
)

// ErrOverBudget is wrapped by every error about more memory than was allowed.
var ErrOverBudget = errors.New("over the memory budget")

// A Monitor counts memory that the program tracks itself, such as pools,
// mappings and C allocations. It is safe for concurrent use, its peak is exact,
// and recording never allocates. The zero value is ready, with no budget.
type Monitor struct {
	current, peak, allocations atomic.Int64
	budget                     atomic.Int64

	parent *Monitor
	name   string
	mu     sync.Mutex
	labels map[string]*Monitor
}

// Stats are a [Monitor]'s counts.
type Stats struct {
	Current     int64 // bytes held now
	Peak        int64 // most bytes held at once
	Allocations int64
}

func (s Stats) String() string {
	return fmt.Sprintf("current %s, peak %s, %d allocations", sizes.Format(s.Current), sizes.Format(s.Peak), s.Allocations)
}

// RecordAllocation counts n bytes that are already allocated, whatever the
// budget. A negative n is ignored, and the level stops at the largest int64.
func (m *Monitor) RecordAllocation(n int64) {
	if n < 0 {
		return
	}
	for ; m != nil; m = m.parent {
		level, _ := m.add(n, 0)
		m.count(level)
	}
}

// Reserve counts n bytes that are about to be allocated. If they would break
// a budget it counts nothing, and returns an error that wraps [ErrOverBudget].
func (m *Monitor) Reserve(n int64) error {
	if n < 0 {
		return fmt.Errorf("cannot reserve %d bytes", n)
	}
	budget := m.budget.Load()
	level, ok := m.add(n, budget)
	if !ok {
		err := fmt.Errorf("%w: %s more with %s in use, of %s", ErrOverBudget, sizes.Format(n), sizes.Format(level), sizes.Format(budget))
		if m.parent != nil {
			err = fmt.Errorf("label %q: %w", m.name, err)
		}
		return err
	}
	if m.parent != nil {
		if err := m.parent.Reserve(n); err != nil {
			m.subtract(n)
			return err
		}
	}
	m.count(level)
	return nil
}

// RecordRelease takes n bytes off the level, which stops at zero. A negative n is ignored.
func (m *Monitor) RecordRelease(n int64) {
	for ; m != nil && n > 0; m = m.parent {
		n = m.subtract(n) // a label cannot release what others hold
	}
}

// add raises the level and returns it, unless that would pass a positive budget.
func (m *Monitor) add(n, budget int64) (int64, bool) {
	for {
		old := m.current.Load()
		level := old + n
		if level < 0 {
			level = math.MaxInt64
		}
		if budget > 0 && level > budget {
			return old, false
		}
		if m.current.CompareAndSwap(old, level) {
			return level, true
		}
	}
}

// subtract lowers the level by up to n, and returns by how much.
func (m *Monitor) subtract(n int64) int64 {
	for {
		old := m.current.Load()
		if taken := min(n, old); m.current.CompareAndSwap(old, old-taken) {
			return taken
		}
	}
}

func (m *Monitor) count(level int64) {
	m.allocations.Add(1)
	m.raisePeak(level)
}

func (m *Monitor) raisePeak(level int64) {
	for peak := m.peak.Load(); level > peak && !m.peak.CompareAndSwap(peak, level); {
		peak = m.peak.Load()
	}
}

// Stats returns the counts, labels included. Peak is never below Current.
func (m *Monitor) Stats() Stats {
	current := m.current.Load()
	return Stats{current, max(current, m.peak.Load()), m.allocations.Load()}
}

// Reset sets the peak to the current level and the count to zero, in the labels too.
func (m *Monitor) Reset() {
	m.allocations.Store(0)
	m.peak.Store(0) // then raised, so that a concurrent allocation is not overwritten
	m.raisePeak(m.current.Load())
	for _, label := range m.children() {
		label.Reset()
	}
}

// SetBudget sets the most bytes that [Monitor.Reserve] allows. Zero or less is no limit.
func (m *Monitor) SetBudget(bytes int64) { m.budget.Store(bytes) }

// Label returns the monitor for one named part of m, made on first use. What
// it records also counts in m, and it may have its own budget. Keep the result:
// looking it up takes a lock.
func (m *Monitor) Label(name string) *Monitor {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.labels == nil {
		m.labels = map[string]*Monitor{}
	}
	if m.labels[name] == nil {
		m.labels[name] = &Monitor{parent: m, name: name}
	}
	return m.labels[name]
}

// Labels returns the counts of each label.
func (m *Monitor) Labels() map[string]Stats {
	stats := map[string]Stats{}
	for name, label := range m.children() {
		stats[name] = label.Stats()
	}
	return stats
}

func (m *Monitor) children() map[string]*Monitor {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.labels)
}
