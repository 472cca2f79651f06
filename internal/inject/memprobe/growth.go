//go:build go1.23

package memprobe

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"
)

// samplesPerRun is the aim; a run that allocates little gets fewer.
const samplesPerRun = 96

// windows are the parts of a run's loop that are compared, as shares of its
// allocation. Each lies more than twice as far in as the one before, so a slice
// or map that only grows must grow between them.
var windows = [3][2]float64{{1. / 16, 3. / 16}, {5. / 16, 7. / 16}, {13. / 16, 15. / 16}}

// A snapshot is the state of the process at one collection inside a run.
type snapshot struct {
	records           []recordChange // of those that have allocated during the run
	goroutines, files int64
}

type recordChange struct {
	record int
	change
}

// A growthWatch takes snapshots during one run of a benchmark.
type growthWatch struct {
	base, profile heapProfile
	snapshots     []snapshot
	// The profile shows the collection before the last, so the counts wait for it.
	goroutines, files int64
	// What was open when most was, in case the teardown ends it all.
	census              goroutineCensus
	censusAt, profileAt int64
	lastCensusAt        int64
	fileProfile         heapProfile
}

func (w *growthWatch) snapshot() {
	w.profile.read()
	s := snapshot{goroutines: w.goroutines, files: w.files}
	for i := range w.profile {
		if c := w.profile.since(w.base, i); c.allocated > 0 {
			s.records = append(s.records, recordChange{i, c})
		}
	}
	w.snapshots = append(w.snapshots, s)
	if w.files > w.profileAt {
		w.fileProfile, w.profileAt = slices.Clone(w.profile), w.files+w.files/2
	}
	w.goroutines, w.files = int64(runtime.NumGoroutine()), int64(OpenFiles())
	// A census of many goroutines allocates so much that the workload gets away meanwhile.
	if w.goroutines > w.censusAt && w.censusAt < w.lastCensusAt {
		w.census, w.censusAt = takeGoroutineCensus(), w.goroutines+8
	}
}

// watchGrowth runs n operations with every allocation recorded, and looks for
// sites that hold more and more. Judging each site alone keeps a large buffer
// that comes and goes from hiding a small leak. seen is false if some part of
// the run had no snapshot.
func (b Benchmark) watchGrowth(n int, samples int64, half, whole cost) (result LeakResult, seen bool, err error) {
	setupBytes := setupOf(half, whole)
	defer setProcs(1)()
	defer setGCPercent(-1)()
	defer setProfileRate(1)()

	w := &growthWatch{base: newHeapProfile(), profile: newHeapProfile()}
	step := max((whole.bytes-setupBytes)/samples, pageSize)
	jitter := rand.New(rand.NewPCG(1, 2)) // a fixed step could keep time with the operations
	s := &sampler{patience: max(whole.time/time.Duration(samples), 5*time.Millisecond)}
	// After a collection, the first object of each size counts as a whole span. Without
	// slack for that, a workload of small objects would be collected at every allocation.
	var slack, last int64
	s.step = func(allocated int64, _ counters) int64 {
		return max(slack+step/2+jitter.Int64N(step), (setupBytes-allocated)/2)
	}
	s.visit = func(now counters) int64 {
		switch advance := s.workloadBytes(now) - last; {
		case advance > 0 && advance < step/4:
			slack += pageSize
		case advance > 2*step:
			slack = max(slack-pageSize, 0)
		}
		last = s.workloadBytes(now)
		before := readTotals().bytes
		w.snapshot()
		return readTotals().bytes - before
	}
	baseCensus := takeGoroutineCensus()
	s.prepare()
	w.profileAt, w.lastCensusAt = int64(settleFiles()), int64(runtime.NumGoroutine())+64
	// Goroutines that outlive the run are counted after it, which disturbs nothing.
	outlive := outliving(n, half.goroutines, whole.goroutines) > 0
	if outlive {
		w.lastCensusAt = 0
	}
	settle()
	w.base.read()
	if err := s.during(func() error { return b(n) }); err != nil {
		return LeakResult{}, false, err
	}
	Goroutines(0)
	settle()
	w.profileAt = math.MaxInt64 // the teardown may have closed the files
	w.snapshot()

	result, seen = w.analyse(n, setupBytes)
	result.Interrupted = !seen && s.interrupted
	if outlive {
		w.census = takeGoroutineCensus()
	}
	result.Goroutines.Sites = w.census.sitesSince(baseCensus)
	result.Files.Sites = fileSites(w.fileProfile, w.base)
	return result, seen, nil
}

// A point is one snapshot, with bytes by site.
type point struct {
	snapshot
	ops  float64 // done by then, judging from the bytes allocated
	held map[int]int64
}

func (p point) total() (bytes int64) {
	for _, held := range p.held {
		bytes += held
	}
	return bytes
}

func (w *growthWatch) analyse(n int, setupBytes int64) (result LeakResult, seen bool) {
	var index siteIndex
	points := make([]point, len(w.snapshots))
	for i, s := range w.snapshots {
		points[i] = point{s, float64(-setupBytes), map[int]int64{}}
		for _, r := range s.records {
			if site, ok := index.of(w.profile, r.record); ok {
				points[i].ops += float64(r.allocated)
				points[i].held[site] += r.bytes
			}
		}
	}
	loopBytes := points[len(points)-1].ops
	var inWindow [3][]point
	for _, p := range points {
		share := p.ops / loopBytes
		p.ops = share * float64(n)
		if loopBytes > 0 && share >= 0 && share < 1 {
			result.Curve = append(result.Curve, [2]float64{math.Round(p.ops), float64(p.total())})
		}
		for i, window := range windows {
			if loopBytes > 0 && window[0] <= share && share <= window[1] {
				inWindow[i] = append(inWindow[i], p)
			}
		}
	}
	if slices.ContainsFunc(inWindow[:], func(ps []point) bool { return len(ps) == 0 }) {
		return LeakResult{Bytes: w.leftBehind(n)}, false
	}

	for site, stack := range index.stacks {
		if rate := growthRate(inWindow, 0, func(p point) int64 { return p.held[site] }); rate > 0 {
			result.Bytes.PerOp += rate
			result.Bytes.Sites = append(result.Bytes.Sites, Site{int64(rate * float64(n)), stack})
		}
	}
	result.Bytes.Sites = largest(result.Bytes.Sites)
	result.Goroutines.PerOp = growthRate(inWindow, 4*countNoise, func(p point) int64 { return p.goroutines })
	result.Files.PerOp = growthRate(inWindow, 4*countNoise, func(p point) int64 { return p.files })
	return result, true
}

// growthRate is the slope of the least that is held, an operation. It is 0
// unless each window's least is above what was usual in the window before, and
// the growth keeps up.
func growthRate(inWindow [3][]point, noise int64, of func(point) int64) float64 {
	var least [3]point
	var usual [3]int64
	for i, points := range inWindow {
		values := make([]int64, len(points))
		for j, p := range points {
			values[j] = of(p)
		}
		least[i] = points[slices.Index(values, slices.Min(values))]
		slices.Sort(values)
		usual[i] = values[len(values)/2]
		if i > 0 && of(least[i]) <= usual[i-1] {
			return 0
		}
	}
	early, late := of(least[1])-of(least[0]), of(least[2])-of(least[1])
	if late < early*3/4 || late <= noise {
		return 0
	}
	return float64(early+late) / (least[2].ops - least[0].ops)
}

// leftBehind is for a run that gave too few snapshots. It finds the sites that
// still hold an object for every other operation, or more, after the run.
func (w *growthWatch) leftBehind(n int) Leak {
	var leak Leak
	for _, site := range w.profile.sitesSince(w.base, func(c change) int64 {
		if c.objects < int64(n/2) {
			return 0
		}
		return c.bytes
	}) {
		leak.PerOp += float64(site.Amount) / float64(n)
		leak.Sites = append(leak.Sites, site)
	}
	leak.Sites = largest(leak.Sites)
	return leak
}
