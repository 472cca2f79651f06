//go:build go1.23

package memprobe

import (
	"bufio"
	"cmp"
	"io"
	"runtime"
	"slices"
	"sort"
	"strings"
	"sync/atomic"
)

// A growth is a change of the mapped size, and the poll that first saw it.
type growth struct {
	poll  int
	bytes int64
}

// NativeSites finds the Go calls, into C or the kernel, during which f has mapped what it holds at its peak, or at its end.
//
// One goroutine polls the size of the mappings every few microseconds. The execution trace has the
// time and the stack of every call out of Go, and of every poll. The call that made the memory grow
// was under way between the last two polls each time, and its neighbours only some of the time.
func NativeSites(atPeak bool, f func() error) ([]Site, error) {
	defer setProcs(max(2, runtime.GOMAXPROCS(0)))()
	reader, unavailable := openNative()
	if unavailable != nil {
		return nil, nil
	}
	defer reader.Close()
	log, busy := startCycleLog()
	if busy != nil {
		return nil, nil
	}
	defer log.close()
	var stopping atomic.Bool
	begun, done := make(chan struct{}), make(chan []growth, 1)
	go func() { done <- pollGrowth(reader, begun, &stopping) }()
	<-begun
	err := func() error {
		defer stopping.Store(true)
		return f()
	}()
	growths := outstanding(<-done, atPeak)
	if log.stop(); err != nil || log.err != nil {
		return nil, err
	}
	if _, err := log.file.Seek(0, io.SeekStart); err != nil {
		return nil, nil
	}
	calls, unreadable := readCalls(bufio.NewReader(log.file))
	if unreadable != nil {
		return nil, nil
	}
	return blameCalls(calls, growths), nil
}

func pollGrowth(reader *nativeReader, begun chan<- struct{}, stopping *atomic.Bool) (growths []growth) {
	const mostPolls = 1 << 20
	var last Usage
	var goTotal int64
	for poll, final := 0, false; !final && poll < mostPolls; poll++ {
		final = stopping.Load()
		now := reader.Usage() // one system call, so the trace has one for each poll
		if change := cmp.Or(now.Data-last.Data, now.Size-last.Size); change != 0 {
			total, _ := reader.Runtime()
			if poll > 0 && total == goTotal {
				growths = append(growths, growth{poll, change})
			}
			last, goTotal = now, total
		}
		if poll == 0 {
			close(begun)
		}
	}
	return growths
}

// outstanding returns the growths that were not given back, by the end or by the highest point.
func outstanding(changes []growth, atPeak bool) (held []growth) {
	end := len(changes)
	for i, total, highest := 0, int64(0), int64(0); atPeak && i < len(changes); i++ {
		if total += changes[i].bytes; total > highest {
			highest, end = total, i+1
		}
	}
	for _, c := range changes[:end] {
		if c.bytes > 0 {
			held = append(held, c)
			continue
		}
		// A block of the same size is likely the one that has gone, and otherwise the newest.
		recent := max(len(held)-64, 0)
		if i := slices.IndexFunc(held[recent:], func(g growth) bool { return g.bytes == -c.bytes }); i >= 0 {
			held = slices.Delete(held, recent+i, recent+i+1)
			continue
		}
		for left := -c.bytes; left > 0 && len(held) > 0; {
			newest := &held[len(held)-1]
			taken := min(left, newest.bytes)
			if left, newest.bytes = left-taken, newest.bytes-taken; newest.bytes == 0 {
				held = held[:len(held)-1]
			}
		}
	}
	return held
}

// A suspicion is the share of one growth's window that each stack was under way for.
type suspicion struct {
	bytes  int64
	shares map[*tracedStack]float64
}

// blameCalls gives each growth to the stack that was under way for the most of them, and so on with the rest.
func blameCalls(calls []tracedCall, growths []growth) (sites []Site) {
	open := suspicions(calls, growths)
	for len(open) > 0 && len(sites) < mostSites {
		scores := map[*tracedStack]float64{}
		var best *tracedStack
		for _, s := range open {
			for stack, share := range s.shares {
				// Being there counts most. How long only settles a tie.
				if scores[stack] += float64(s.bytes) * (1 + share/8); scores[stack] > scores[best] {
					best = stack
				}
			}
		}
		site := Site{Stack: callerFrames(best.frames)}
		open = slices.DeleteFunc(open, func(s suspicion) bool {
			if s.shares[best] > 0 {
				site.Amount += s.bytes
			}
			return s.shares[best] > 0
		})
		sites = append(sites, site)
	}
	return largest(sites)
}

func suspicions(all []tracedCall, growths []growth) (list []suspicion) {
	var polls, calls []tracedCall
	var longest uint64
	for _, c := range all {
		switch {
		case c.stack.in(ownPrefix + "pollGrowth"):
			polls = append(polls, c)
		case len(callerFrames(c.stack.frames)) > 0:
			calls, longest = append(calls, c), max(longest, c.end-c.begin)
		}
	}
	usual := usualGap(polls)
	for _, g := range growths {
		if g.poll >= len(polls) {
			break
		}
		from, to := polls[g.poll-1].begin, polls[g.poll].end
		s := suspicion{g.bytes, map[*tracedStack]float64{}}
		for i := sort.Search(len(calls), func(i int) bool { return calls[i].begin+longest >= from }); i < len(calls) && calls[i].begin <= to; i++ {
			if c := calls[i]; c.end >= from {
				s.shares[c.stack] += float64(min(c.end, to)-max(c.begin, from)+1) / float64(to-from+1)
			}
		}
		// While the poller had no core, any call may have done it.
		if len(s.shares) == 1 || len(s.shares) > 1 && to-from < 16*usual {
			list = append(list, s)
		}
	}
	return list
}

// usualGap is the median time between polls. The mean would grow with the very pauses that it is to show.
func usualGap(polls []tracedCall) uint64 {
	gaps := []uint64{1}
	for i := 1; i < len(polls); i++ {
		gaps = append(gaps, polls[i].begin-polls[i-1].begin)
	}
	slices.Sort(gaps)
	return gaps[len(gaps)/2]
}

// callerFrames returns the workload's part of a stack, from the C function or the system call on. It is empty for our own calls.
func callerFrames(stack []Frame) []Frame {
	for len(stack) > 1 && (isRuntime(stack[0]) || strings.HasPrefix(stack[0].Function, "syscall.") && strings.HasPrefix(stack[1].Function, "syscall.")) {
		stack = stack[1:]
	}
	driver := slices.IndexFunc(stack, isDriver)
	if driver < 0 {
		return stack
	}
	if !slices.ContainsFunc(stack[:driver], func(f Frame) bool { return !isLibrary(f) }) {
		return nil
	}
	return stack[:driver]
}

func isLibrary(f Frame) bool {
	return slices.ContainsFunc([]string{"syscall.", "internal/", "os.", "runtime"}, func(prefix string) bool { return strings.HasPrefix(f.Function, prefix) })
}

// SiteOps returns the operations, up to most, in which a leak makes an allocator map more memory several times.
func SiteOps(perOp float64, most int) int { return max(min(max(int(4<<20/perOp), 8), most), 1) }
