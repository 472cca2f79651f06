//go:build go1.23

package memprobe

import (
	"runtime"
	"sync"
	"time"
)

// PeakOptions tune [Peak]. The zero value samples at a step that grows with the allocation.
type PeakOptions struct {
	Step       int64 // bytes of allocation between samples, if positive
	ProbesOnly bool  // sample only at probes and at the end, and leave the collector's pace alone
	Sites      bool  // find where the memory at the peak was allocated

	alone bool  // run on one processor
	delay int64 // bytes of allocation before the first sample
}

// A PeakResult is in bytes of live heap of the whole process.
type PeakResult struct {
	Initial, Peak, Final int64
	// Resolution is how much higher the heap can have been between two samples.
	Resolution                       int64
	AllocatedBytes, AllocatedObjects int64
	Collections                      int64
	Pause                            time.Duration
	Sites                            []Site
	// Curve is [collection, live bytes above Initial]. It is empty if Degraded.
	Curve [][2]float64
	// Degraded says why the execution trace could not be used, if so. Peak can
	// then be wrong either way by Resolution.
	Degraded string
}

const (
	finestStep = 16 << 10
	// siteRate is the mean bytes between the allocations sampled for the sites of a peak.
	siteRate = 4 << 10
)

// growingStep bounds the number of collections: each doubling of the bytes
// allocated gets the same number, and fewer if each is costly.
func growingStep(allocated int64, now counters) int64 {
	cost := now.scanned + now.live/256 + 1 // marking and sweeping, in bytes scanned
	return max(finestStep, allocated/min(max((256<<20)/cost, 16), 256))
}

// Peak runs f once and measures the most live heap during it. Each call of
// probe, from any goroutine, is an exact sample.
func Peak(opts PeakOptions, f func(probe func()) error) (PeakResult, error) {
	w := &peakWatch{reader: newCounterReader()}
	if opts.Sites {
		defer setProfileRate(siteRate)()
		w.sites = newPeakProfile()
	}
	if opts.ProbesOnly {
		return w.probesOnly(f)
	}

	defer setGCPercent(-1)() // no collection may be under way when the log starts
	log, logErr := startCycleLog()
	if logErr == nil {
		defer log.close()
	}
	logStart := w.reader.read().cycles
	opts.alone = opts.alone || stopsTheWorld || logErr != nil
	if opts.alone {
		// Alone on a processor, the workload gets little done during a collection.
		defer setProcs(1)()
	} else {
		// A second processor scans the workload's stack before its buffers die.
		defer setProcs(max(2, runtime.GOMAXPROCS(0)))()
	}

	s := &sampler{step: growingStep, alone: opts.alone, delay: opts.delay}
	if opts.Step > 0 {
		s.step = func(int64, counters) int64 { return max(opts.Step, pageSize) }
	}
	s.visit = func(now counters) int64 {
		w.saw(now, s.padBefore(now.cycles-s.start.cycles-1))
		return 0
	}
	s.prepare()
	result, err := w.around(func(probe func()) error { return s.during(func() error { return f(probe) }) })
	result.AllocatedBytes -= s.padBytes
	result.AllocatedObjects -= s.padObjects

	var cycles []cycle
	if logErr == nil {
		cycles, logErr = log.cycles()
	}
	if logErr == nil && int64(len(cycles)) < w.last.cycles-logStart {
		logErr = errTraceFormat // or the workload stopped the trace
	}
	if logErr == nil {
		result.readPeak(cycles[s.start.cycles-logStart:w.last.cycles-logStart], s.padBefore)
	} else {
		result.Degraded = logErr.Error()
	}
	// The measuring itself moves the heap by less than a page.
	result.Resolution = max(min(result.Resolution, result.AllocatedBytes), pageSize)
	result.Sites = w.sites.sites()
	return result, err
}

// readPeak sets Peak to the most that some cycle shows to have been live, and
// Resolution to reach the most that the cycles leave possible.
func (r *PeakResult) readPeak(cycles []cycle, padBefore func(int64) pad) {
	r.Peak = max(r.Initial, r.Final)
	r.Curve = make([][2]float64, 1, len(cycles)+1)
	possible, lowest, previous := r.Peak, r.Initial, r.Initial
	for i, c := range cycles {
		pad := padBefore(int64(i))
		if pad.live {
			c.marked -= int64(pad.size)
			c.beforeLast += int64(pad.size)
		}
		live := c.survivors()
		// The last allocation was live when it was made. If too little survived
		// to hold it, it died before the collector reached its stack.
		lowest = min(lowest, live)
		if last := c.begin - c.beforeLast; !stopsTheWorld && last >= smallestPad && live-lowest < last*3/4 {
			live = max(live, min(live, previous)+last)
		}
		r.Peak = max(r.Peak, live)
		r.Curve = append(r.Curve, [2]float64{float64(i + 1), float64(max(live-r.Initial, 0))})
		possible = max(possible, c.beforeLast-int64(pad.size), c.marked, live+c.end-c.begin)
		if !stopsTheWorld {
			// The last allocation need not have set off the collection, so all may have been live with it.
			// And one that was still being made when marking ended is in the heap, but was not marked.
			possible = max(possible, c.begin, c.end)
		}
		previous = c.survivors()
	}
	r.Resolution = possible - r.Peak
}

// A peakWatch follows the collections as runtime/metrics shows them.
type peakWatch struct {
	reader counterReader // for the measuring goroutine
	sites  *peakProfile

	mu      sync.Mutex
	last    counters
	highest int64
	widest  int64 // most bytes allocated between two sightings
	ended   bool
}

func (w *peakWatch) saw(now counters, pad pad) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sawLocked(now, pad)
}

func (w *peakWatch) sawLocked(now counters, pad pad) {
	w.sites.keepIfHighest()
	if now.cycles <= w.last.cycles {
		return
	}
	if !pad.live {
		w.highest = max(w.highest, now.live)
	}
	w.widest = max(w.widest, now.allocated-w.last.allocated-int64(pad.size))
	w.last = now
}

func (w *peakWatch) probe() {
	runtime.GC()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.ended {
		w.sawLocked(w.reader.read(), pad{})
	}
}

// around takes the readings before and after f.
func (w *peakWatch) around(f func(probe func()) error) (PeakResult, error) {
	probe := w.probe
	settle()
	w.sites.begin()
	before := readTotals()
	w.last = w.reader.read()
	initial := w.last.live
	w.highest = initial

	err := f(probe)

	after := readTotals()
	probe() // what is still in a sync.Pool belongs to the peak, but not to the final heap
	probe()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended = true
	runtime.KeepAlive(f) // what it refers to was part of the initial heap
	return PeakResult{
		Initial: initial, Peak: w.highest, Final: w.last.live, Resolution: w.widest,
		AllocatedBytes:   after.bytes - before.bytes,
		AllocatedObjects: after.objects - before.objects,
		Collections:      after.cycles - before.cycles,
		Pause:            time.Duration(after.pauseNanos - before.pauseNanos),
	}, err
}

func (w *peakWatch) probesOnly(f func(probe func()) error) (PeakResult, error) {
	result, err := w.around(f)
	result.Resolution = min(result.Resolution, result.AllocatedBytes)
	result.Sites = w.sites.sites()
	return result, err
}
