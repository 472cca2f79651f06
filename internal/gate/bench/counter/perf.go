package counter

import (
	"cmp"
	"errors"
	"sync"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// Perf reads the processor's counters. A tracer tells it of each thread, and of each entry of the Switches.
type Perf struct {
	// Switches holds the link-time addresses that need a breakpoint.
	Switches map[string][]uint64

	name string
	mu   sync.Mutex
	stopwatch
	threads int
	events  []event
	last    int64 // the sum of all events at the last switch
	ended   []*plan.Count
	err     error
}

// AddThread must be called before the thread runs.
func (p *Perf) AddThread(id int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The first thread that the runtime starts is its monitor, which works by the clock.
	if p.threads++; p.threads == 2 {
		return
	}
	e, err := openEvent(p.name, id)
	if p.err = cmp.Or(p.err, err); err == nil {
		p.events = append(p.events, e)
	}
}

// Entered must be called while the thread that entered a switch is stopped.
func (p *Perf) Entered(function string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var sum int64
	for _, e := range p.events {
		n, err := e.read()
		sum, p.err = sum+n, cmp.Or(p.err, err)
	}
	p.add(plan.Count{Total: sum - p.last})
	count, err := p.enter(function)
	if p.err = cmp.Or(p.err, err); count != nil {
		p.ended = append(p.ended, count)
	}
	p.last = sum
}

// Next implements Counter.
func (p *Perf) Next() (count *plan.Count, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err != nil || len(p.ended) == 0 {
		return nil, errors.Join(errors.New("the processor's counters gave no count; --counter callgrind needs none"), p.err)
	}
	count, p.ended = p.ended[0], p.ended[1:]
	return count, nil
}

// Close implements Counter.
func (p *Perf) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.events {
		e.close()
	}
	p.events = nil
}
