//go:build go1.23

package memprobe

import (
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// A heapProfile is the runtime's heap profile, oldest record first. The runtime
// never drops a record, so an index means the same stack in every later profile.
//
// After runtime.GC it shows the heap at that collection. After a collection
// that the runtime began, it shows the one before.
type heapProfile []runtime.MemProfileRecord

// spareRecords is the room for stacks that first allocate during a measurement.
const spareRecords = 2048

func newHeapProfile() heapProfile {
	n, _ := runtime.MemProfile(nil, true)
	return make(heapProfile, 0, n+spareRecords)
}

// refill reads the profile without allocating, if there is room.
func (p *heapProfile) refill() bool {
	n, ok := runtime.MemProfile((*p)[:cap(*p)], true)
	if ok {
		*p = (*p)[:n]
		slices.Reverse(*p)
	}
	return ok
}

// read reads the profile, and makes room if it must.
func (p *heapProfile) read() {
	for !p.refill() {
		*p = newHeapProfile()
	}
}

// A change is what happened to one record between two profiles.
type change struct{ allocated, bytes, objects int64 }

func (p heapProfile) since(base heapProfile, i int) change {
	c := change{p[i].AllocBytes, p[i].InUseBytes(), p[i].InUseObjects()}
	if i < len(base) {
		c.allocated -= base[i].AllocBytes
		c.bytes -= base[i].InUseBytes()
		c.objects -= base[i].InUseObjects()
	}
	return c
}

// A siteIndex gathers the records of a profile into sites. A site may have a
// record for each size of object and each depth of a recursion.
type siteIndex struct {
	stacks [][]Frame
	byKey  map[string]int
	known  map[int]int
}

// of returns the site of the ith record, or false if the measuring itself allocated there.
func (x *siteIndex) of(p heapProfile, i int) (int, bool) {
	if site, ok := x.known[i]; ok {
		return site, site >= 0
	}
	if x.known == nil {
		x.known, x.byKey = map[int]int{}, map[string]int{}
	}
	stack := workloadFrames(p[i].Stack())
	if len(stack) == 0 {
		x.known[i] = -1
		return -1, false
	}
	key := siteKey(stack)
	site, ok := x.byKey[key]
	if !ok {
		site = len(x.stacks)
		x.byKey[key] = site
		x.stacks = append(x.stacks, stack)
	}
	x.known[i] = site
	return site, true
}

// siteKey names a stack up to its first recursive call.
func siteKey(stack []Frame) string {
	var key strings.Builder
	for i, f := range stack {
		if slices.ContainsFunc(stack[:i], func(g Frame) bool { return g.Function == f.Function }) {
			break
		}
		key.WriteString(f.Function + ":" + strconv.Itoa(f.Line) + " ")
	}
	return key.String()
}

// sitesSince adds up, by site, the amount of each record that allocated since base.
func (p heapProfile) sitesSince(base heapProfile, amount func(change) int64) []Site {
	var index siteIndex
	var sites []Site
	for i := range p {
		c := p.since(base, i)
		if c.allocated == 0 {
			continue
		}
		if site, ok := index.of(p, i); ok {
			if site == len(sites) {
				sites = append(sites, Site{Stack: index.stacks[site]})
			}
			sites[site].Amount += amount(c)
		}
	}
	return slices.DeleteFunc(sites, func(s Site) bool { return s.Amount <= 0 })
}

// A peakProfile keeps the profile that holds the most. Nil keeps nothing.
type peakProfile struct {
	base, highest, scratch heapProfile
	held                   int64
}

func newPeakProfile() *peakProfile {
	return &peakProfile{base: newHeapProfile(), highest: newHeapProfile(), scratch: newHeapProfile()}
}

func (p *peakProfile) begin() {
	if p != nil {
		p.base.read()
	}
}

func (p *peakProfile) keepIfHighest() {
	if p == nil || !p.scratch.refill() {
		return
	}
	var held int64
	for i := range p.scratch {
		held += unsampledBytes(p.scratch.since(p.base, i))
	}
	if held > p.held {
		p.held, p.highest, p.scratch = held, p.scratch, p.highest
	}
}

func (p *peakProfile) sites() []Site {
	if p == nil {
		return nil
	}
	return largest(p.highest.sitesSince(p.base, unsampledBytes))
}

// unsampledBytes estimates the bytes behind those that were sampled at siteRate.
func unsampledBytes(c change) int64 {
	if c.objects <= 0 || c.bytes <= 0 {
		return 0
	}
	size := float64(c.bytes) / float64(c.objects)
	return int64(float64(c.bytes) / -math.Expm1(-size/siteRate))
}
