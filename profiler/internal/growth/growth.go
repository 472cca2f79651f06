// Package growth tells a steady rise from noise, and says when it will reach a limit.
// profiler.MemoryCallback gives it the readings of a training loop. It reads no clock and
// no counter itself, keeps a fixed amount of state, and allocates only to word a finding.
package growth

import (
	"fmt"
	"math"
	"strconv"

	"github.com/tensorbench/tensorbench/profiler/internal/sizes"
)

// A Resource is something that may pile up.
type Resource struct {
	Name   string
	Floor  int64 // a whole rise must be larger
	Step   int64 // the mean step must be at least this
	Format func(int64) string
}

// Count writes a number of goroutines or files.
func Count(n int64) string { return strconv.FormatInt(n, 10) }

var (
	// Monitored is a count that the program keeps itself, and so has no noise.
	Monitored = Resource{"it", 0, 0, sizes.Format}
	// Process lists what a process holds. The floors are what the runtime and an allocator may add by themselves.
	Process = [...]Resource{
		{"the live heap", 64 << 10, 1 << 10, sizes.Format},
		{"native memory", 1 << 20, 16 << 10, sizes.Format},
		{"the number of goroutines", 8, 1, Count},
		{"the number of open files", 8, 1, Count},
	}
)

// A streak follows one resource while each reading is above the last.
type streak struct {
	begun                bool
	first, last, largest int64
	rises                int
}

// add reports whether it has now risen so many times in a row, and by more than noise or one jump could.
func (s *streak) add(value int64, rises int, r Resource) bool {
	if step := value - s.last; s.begun && step > 0 {
		s.rises, s.last, s.largest = s.rises+1, value, max(s.largest, step)
	} else {
		*s = streak{begun: true, first: value, last: value}
	}
	rise := s.last - s.first
	return s.rises >= rises && rise > r.Floor && rise >= r.Step*int64(s.rises) && (rises == 1 || rise-s.largest > r.Floor/2)
}

// Streaks follows several resources.
type Streaks [len(Process)]streak

// Judge takes a reading of each resource, and words the first that has risen so many times
// in a row, or returns "". The readings are each units apart, such as 25 "batches".
func (all *Streaks) Judge(resources []Resource, values []int64, rises, each int, units string) (finding string) {
	for i, r := range resources {
		if s := &all[i]; s.add(values[i], rises, r) && finding == "" {
			finding = fmt.Sprintf("%s rose in %d %s in a row, to %s", r.Name, s.rises*each, units, r.Format(s.last))
		}
	}
	return finding
}

// A Forecast extends the growth over the later half or more of the batches so far, which leaves out a warm-up.
type Forecast struct{ older, newer, now mark }

type mark struct {
	batches int
	value   int64
}

// Add takes the reading after so many batches.
func (f *Forecast) Add(batches int, value int64) {
	if f.now = (mark{batches, value}); batches >= 2*f.newer.batches {
		f.older, f.newer = f.newer, f.now
	}
}

// Last returns the newest reading.
func (f *Forecast) Last() int64 { return f.now.value }

// Left returns the batches until the limit, if there is one and the growth is past the floor.
func (f *Forecast) Left(limit, floor int64) (int, bool) {
	rise := f.now.value - f.older.value
	if limit > 0 && f.now.value > limit {
		return 0, true
	}
	if limit <= 0 || f.older.batches == 0 || rise <= floor {
		return 0, false
	}
	return int(min(float64(limit-f.now.value)*float64(f.now.batches-f.older.batches)/float64(rise), math.MaxInt32)), true
}
