package benchmarks

import (
	"runtime"
	"sync"
	"time"

	"github.com/klauspost/cpuid/v2"
)

// Cold is as [Fresh], but no input is in any cache when its Run starts. It adds
// the metric cold, by which the roofline judges the benchmark against memory.
func Cold[In any](clone func(in In) In) Option { return fresh{clone, true} }

// sweepBytes is twice the largest cache, since a cache does not always drop its oldest line.
func sweepBytes() int {
	const least, most = 64 << 20, 1 << 30
	return min(max(2*cpuid.CPU.Cache.L3, least), most)
}

// coldLimits make a batch about as large as the sweep that follows it.
func coldLimits() batchLimits {
	return batchLimits{length: 1 << 18, bytes: sweepBytes(), time: 250 * time.Millisecond}
}

// newEviction returns a function that pushes all else out of the caches. Each core has caches of its own, so all take part.
func newEviction() func() {
	const line = 64
	other := make([]byte, sweepBytes())
	return func() {
		var cores sync.WaitGroup
		procs := runtime.GOMAXPROCS(0)
		for i := range procs {
			cores.Go(func() {
				part := other[i*(len(other)/procs):][:len(other)/procs]
				for at := 0; at < len(part); at += line {
					part[at]++
				}
			})
		}
		cores.Wait()
	}
}
