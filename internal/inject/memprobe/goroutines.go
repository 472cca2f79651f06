//go:build go1.23

package memprobe

import (
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// grace is how long goroutines get to end. It starts again each time one does.
const grace = 50 * time.Millisecond

// Goroutines counts the goroutines, after giving those above expected time to end.
func Goroutines(expected int) int {
	count := runtime.NumGoroutine()
	start := time.Now()
	for ended := start; count > expected && time.Since(ended) < grace && time.Since(start) < 20*grace; {
		time.Sleep(time.Millisecond)
		now := runtime.NumGoroutine()
		if now < count {
			ended = time.Now()
		}
		count = now
	}
	return count
}

// goroutineCensus counts goroutines by the go statement that started them.
type goroutineCensus map[Frame]int64

func takeGoroutineCensus() goroutineCensus {
	const largestDump = 64 << 20
	dump := make([]byte, min(64<<10+runtime.NumGoroutine()<<10, largestDump))
	n := runtime.Stack(dump, true)
	for n == len(dump) && n < largestDump {
		dump = make([]byte, 2*n)
		n = runtime.Stack(dump, true)
	}
	census := goroutineCensus{}
	for _, rest := range strings.Split(string(dump[:n]), "\ncreated by ")[1:] {
		if creator, ok := parseCreator(rest); ok && !isSampler(creator) {
			census[creator]++
		}
	}
	return census
}

// parseCreator reads "main.start in goroutine 1\n\t/src/main.go:12 +0x1d".
func parseCreator(text string) (Frame, bool) {
	function, rest, _ := strings.Cut(text, "\n\t")
	function, _, _ = strings.Cut(function, " in goroutine ")
	place, _, _ := strings.Cut(rest, "\n")
	if offset := strings.LastIndex(place, " +0x"); offset >= 0 {
		place = place[:offset]
	}
	colon := strings.LastIndexByte(place, ':')
	line, err := strconv.Atoi(place[colon+1:])
	if colon < 0 || err != nil {
		return Frame{}, false
	}
	return Frame{strings.Clone(function), strings.Clone(place[:colon]), line}, true
}

func (c goroutineCensus) sitesSince(base goroutineCensus) []Site {
	var sites []Site
	for _, creator := range slices.SortedFunc(maps.Keys(c), func(a, b Frame) int { return strings.Compare(a.Function, b.Function) }) {
		if more := c[creator] - base[creator]; more > 0 {
			sites = append(sites, Site{more, []Frame{creator}})
		}
	}
	return largest(sites)
}
