// Package footprint records the memory of any program and its children, from outside, through /proc.
//
// Memory here is what the kernel cannot drop: anonymous and shared pages, resident or swapped. A page
// that several of the processes share counts once. The page cache of mapped files is kept apart.
package footprint

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Result is one run.
type Result struct {
	Seconds float64 `json:"seconds"`
	Peak    int64   `json:"peak"`
	// PeakResident also counts mapped files, as top does.
	PeakResident int64 `json:"peak_resident"`
	// Processes is the most that ran at once.
	Processes int `json:"processes"`
	// Trend is in bytes a second, or nil for a run too short to tell.
	Trend *float64 `json:"trend"`
	// Growing says that the memory was still rising late in the run.
	Growing bool `json:"growing"`
	// Curve is [seconds, bytes]. Each point is the highest of its stretch.
	Curve [][2]float64 `json:"curve"`
	// Stopped says that it passed the limit. Exit is then of no interest.
	Stopped bool `json:"over_limit"`
	// Exit is why the program failed, or empty.
	Exit string `json:"exit,omitempty"`
}

const mostPoints = 512

// recorder keeps a bounded curve of a run of any length.
type recorder struct {
	stretches []stretch
	length    time.Duration // of a stretch
}

type stretch struct {
	at        time.Duration
	low, high int64
}

func (s stretch) with(other stretch) stretch {
	return stretch{s.at, min(s.low, other.low), max(s.high, other.high)}
}

func (r *recorder) add(at time.Duration, bytes int64) {
	now := stretch{at, bytes, bytes}
	if last := len(r.stretches) - 1; last >= 0 && at < r.stretches[last].at+r.length {
		r.stretches[last] = r.stretches[last].with(now)
		return
	}
	if len(r.stretches) == mostPoints {
		for i := range mostPoints / 2 {
			r.stretches[i] = r.stretches[2*i].with(r.stretches[2*i+1])
		}
		r.stretches, r.length = r.stretches[:mostPoints/2], 2*at/mostPoints
	}
	r.stretches = append(r.stretches, now)
}

// finish leaves the start and the exit out of the trend. It is the Theil-Sen slope of the lowest
// points of six windows, so that garbage that comes and goes is no growth.
func (r *recorder) finish(result *Result) {
	const windows = 6
	result.Curve = [][2]float64{}
	for _, s := range r.stretches {
		result.Curve = append(result.Curve, [2]float64{math.Round(s.at.Seconds()*1e3) / 1e3, float64(s.high)})
	}
	steady := r.stretches[len(r.stretches)/4 : len(r.stretches)*19/20]
	if len(steady) < 2*windows {
		return
	}
	var lows []stretch
	var slopes []float64
	for i := range windows {
		window := steady[i*len(steady)/windows : (i+1)*len(steady)/windows]
		low := stretch{at: window[0].at, low: slices.MinFunc(window, func(a, b stretch) int { return cmp.Compare(a.low, b.low) }).low}
		for _, earlier := range lows {
			slopes = append(slopes, float64(low.low-earlier.low)/(low.at-earlier.at).Seconds())
		}
		lows = append(lows, low)
	}
	result.Trend = new(math.Round(stats.Median(slopes)))
	first, late, last := lows[0].low, lows[windows-3].low, lows[windows-1].low
	result.Growing = *result.Trend > 0 && last-first > max(1<<20, first/50) && last-late > (last-first)/8
}
