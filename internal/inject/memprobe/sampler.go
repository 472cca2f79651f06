//go:build go1.23

package memprobe

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
)

const (
	pageSize = 8 << 10
	// naturalStep is how much is allocated between two collections under GOGC=0.
	naturalStep = 1 << 20
	// heapMinimum is the heap below which GOGC is a share of this and not of the heap.
	heapMinimum = 4 << 20
	// smallestPad is the least size that the runtime counts at once and exactly.
	smallestPad = 40 << 10
	// idlePolls is how often the sampler finds nothing new before it sleeps between polls.
	idlePolls = 2000
	// timeSlice is how long the scheduler lets a goroutine run.
	timeSlice = 10 * time.Millisecond
)

// A sampler is a goroutine that makes the runtime collect each time the
// workload has allocated one more step. Only a collection can tell live memory
// from garbage, so each collection is one sample.
//
// Steps of naturalStep and more come from GOGC. For smaller ones a concurrent
// collector is prodded by hand. One that stops the world yields to the sampler
// after each collection, and the sampler then uses up the rest of naturalStep
// with garbage of its own, a pad, so that the workload sets off the next
// collection itself, at the same place on every run.
type sampler struct {
	step     func(allocated int64, now counters) int64 // given what the workload has allocated
	visit    func(now counters) (allocated int64)      // called after each collection that the sampler sees
	patience time.Duration                             // if positive, the longest time between collections
	alone    bool                                      // there is one processor, so the sampler runs only when the workload pauses
	delay    int64                                     // about how many bytes the workload allocates before the first collection

	reader               counterReader
	start                counters
	percent              int
	pads                 []pad // by collection since start, as far as there is room
	padBytes, padObjects int64
	visitBytes           int64
	interrupted          bool // the scheduler may have run the workload in the middle of a visit
	stopping             atomic.Bool
	begun, done          chan struct{}
}

// A pad is the sampler's garbage before one collection.
type pad struct {
	size int32
	live bool // it set off the collection, which therefore counted it
}

// prepare does all the allocating, so that it can come before a baseline.
func (s *sampler) prepare() {
	s.reader = newCounterReader()
	s.begun, s.done = make(chan struct{}), make(chan struct{})
	if stopsTheWorld {
		s.pads = make([]pad, 1<<13)
	}
	go s.loop()
}

// during samples while f runs. The caller restores GOGC.
func (s *sampler) during(f func() error) error {
	s.start = s.reader.read()
	if live := s.start.live; s.delay > 0 && live > 0 {
		s.percent = int(min(100*s.delay/live, 100*(live+s.delay)/heapMinimum))
	}
	debug.SetGCPercent(s.percent)
	s.begun <- struct{}{}
	<-s.begun
	defer func() {
		s.stopping.Store(true)
		<-s.done
	}()
	return f()
}

func (s *sampler) loop() {
	defer close(s.done)
	<-s.begun
	s.begun <- struct{}{}
	sampled, sampledAt := s.start, time.Now()
	previous, idle := s.start, 0
	var rise int64 // of the heap at the last collection
	for !s.stopping.Load() {
		now := s.reader.read()
		step := s.step(s.workloadBytes(now), now)
		fresh := now.allocated - sampled.allocated
		switch {
		case now.cycles != sampled.cycles:
			rise = now.live - sampled.live
			sampled, sampledAt = now, time.Now()
			own := s.visit(now)
			s.visitBytes += own
			s.aim(now, step, own)
			s.interrupted = s.interrupted || time.Since(sampledAt) >= timeSlice
		case stopsTheWorld && s.patience > 0 && time.Since(sampledAt) > s.patience:
			// runtime.GC would let the workload run on unwatched while it sweeps.
			s.pad(now, max(naturalStep, now.goal-now.live))
			continue
		case stopsTheWorld || max(fresh, rise) < step:
		// A rise may have come while the collector marked. Only another collection tells whether it is live.
		case rise >= step || s.alone || fresh >= naturalStep || idle >= idlePolls/10:
			runtime.GC()
			continue
		default:
			// Once the last sweep is over, this makes the workload's next allocation
			// collect, and hold it back until marking ends, which runtime.GC does not.
			debug.SetGCPercent(s.percent)
		}
		if now != previous {
			previous, idle = now, 0
		}
		if idle++; idle < idlePolls {
			runtime.Gosched()
		} else {
			time.Sleep(100 * time.Microsecond) // lets the scheduler poll the network
		}
	}
}

func (s *sampler) workloadBytes(now counters) int64 {
	return now.allocated - s.start.allocated - s.padBytes - s.visitBytes
}

// aim sets the next collection one step ahead, past the sampler's own bytes.
func (s *sampler) aim(now counters, step, own int64) {
	percent := 0
	if step > naturalStep {
		percent = int(min(100*step/max(now.live, heapMinimum), 1<<20))
	}
	if percent != s.percent {
		s.percent = percent
		debug.SetGCPercent(percent)
	} else if stopsTheWorld && percent == 0 {
		s.pad(now, min(naturalStep, now.goal-now.live)-step-own)
	}
}

//go:noinline
func (s *sampler) pad(now counters, size int64) {
	size -= size % pageSize
	if size < smallestPad {
		return
	}
	garbage := make([]byte, size)
	collected := s.reader.read().cycles != now.cycles
	runtime.KeepAlive(garbage)
	s.padBytes += size
	s.padObjects++
	if i := now.cycles - s.start.cycles; i < int64(len(s.pads)) {
		s.pads[i] = pad{int32(size), collected}
	}
}

// padBefore returns the pad before the ith collection since the start, counting from 0.
func (s *sampler) padBefore(i int64) pad {
	if i < 0 || i >= int64(len(s.pads)) {
		return pad{}
	}
	return s.pads[i]
}
