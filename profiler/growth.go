package profiler

import (
	"fmt"
	"math"
	"strconv"
)

// A resource is something that may pile up. Its floor is for a whole rise, and least for the mean of its steps.
type resource struct {
	name         string
	floor, least int64
	format       func(int64) string
}

func formatCount(n int64) string { return strconv.FormatInt(n, 10) }

var (
	monitored = resource{"it", 0, 0, formatBytes}
	// The floors are what the runtime and an allocator may add by themselves.
	unmonitored = [...]resource{
		{"the live heap", 64 << 10, 1 << 10, formatBytes},
		{"native memory", 1 << 20, 16 << 10, formatBytes},
		{"the number of goroutines", 8, 1, formatCount},
		{"the number of open files", 8, 1, formatCount},
	}
)

// A streak follows one resource while each reading is above the last.
type streak struct {
	begun                bool
	first, last, largest int64
	rises                int
}

// add reports whether it has now risen so many times in a row, and by more than noise or one jump could.
func (s *streak) add(value int64, rises int, r resource) bool {
	if step := value - s.last; s.begun && step > 0 {
		s.rises, s.last, s.largest = s.rises+1, value, max(s.largest, step)
	} else {
		*s = streak{begun: true, first: value, last: value}
	}
	rise := s.last - s.first
	return s.rises >= rises && rise > r.floor && rise >= r.least*int64(s.rises) && (rises == 1 || rise-s.largest > r.floor/2)
}

// streaks has one for each resource.
type streaks [len(unmonitored)]streak

// judge takes a reading of each resource, and words the first that has risen for long enough. Each rise stands for so many units.
func (all *streaks) judge(resources []resource, values []int64, rises, each int, units string) error {
	var found error
	for i, r := range resources {
		if s := &all[i]; s.add(values[i], rises, r) && found == nil {
			found = fmt.Errorf("%w: %s rose in %d %s in a row, to %s", ErrGrowing, r.name, s.rises*each, units, r.format(s.last))
		}
	}
	return found
}

// A forecast extends the growth over the later half or more of the batches so far, which leaves out a warm-up.
type forecast struct{ older, newer, now mark }

type mark struct {
	batches int
	value   int64
}

func (f *forecast) add(batches int, value int64) {
	if f.now = (mark{batches, value}); batches >= 2*f.newer.batches {
		f.older, f.newer = f.newer, f.now
	}
}

// left returns the batches until the limit, if there is one and the growth is past the floor.
func (f *forecast) left(limit, floor int64) (int, bool) {
	rise := f.now.value - f.older.value
	if limit > 0 && f.now.value > limit {
		return 0, true
	}
	if limit <= 0 || f.older.batches == 0 || rise <= floor {
		return 0, false
	}
	return int(min(float64(limit-f.now.value)*float64(f.now.batches-f.older.batches)/float64(rise), math.MaxInt32)), true
}
