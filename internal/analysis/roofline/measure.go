// Package roofline measures how fast this machine can move bytes and multiply,
// and places workloads under those limits.
//
// Measure finds the Limits, and Place gives each benchmark that reports B/s or FLOP/s its share of them.
// A limit is the best rate that was seen, since other work on the machine can only lower it.
package roofline

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/klauspost/cpuid/v2"
	"gonum.org/v1/gonum/floats"
)

// Limits are the best rates that were seen.
type Limits struct {
	CPU          string  `json:"cpu"`
	Instructions string  `json:"instructions"`
	Cores        int     `json:"cores"`
	FLOPs        Rate    `json:"flops"` // in float64
	FLOPs32      Rate    `json:"flops32"`
	Levels       []Level `json:"levels"`
}

// Rate is so many a second.
type Rate struct {
	OneCore  float64 `json:"one_core"`
	AllCores float64 `json:"all_cores"`
}

func (r Rate) times(factor float64) Rate { return Rate{factor * r.OneCore, factor * r.AllCores} }

// Level is a cache, or main memory.
type Level struct {
	Name string `json:"name"`
	// Bytes is its size, or 0 for main memory.
	Bytes     int  `json:"bytes"`
	Bandwidth Rate `json:"bandwidth"`
}

const (
	// A limit is the best of many short tries, since other work on the machine only ever lowers it.
	tries     = 12
	tryLength = 5 * time.Millisecond

	leastMemory, mostMemory = 128 << 20, 1 << 30
)

// Measure takes a few seconds.
func Measure(ctx context.Context) (*Limits, error) {
	code, cores := bestLoops(), runtime.GOMAXPROCS(0)
	l := &Limits{CPU: cpuid.CPU.BrandName, Instructions: code.name, Cores: cores, Levels: levels()}
	const turns = 10_000
	l.FLOPs = bothRates(ctx, cores, func(int) []task {
		return []task{{2 * multiplyAddsPerTurn * turns, func() { code.multiplyAdd(turns, 0.5) }}}
	})
	l.FLOPs32 = l.FLOPs.times(code.narrower)
	for i := range l.Levels {
		l.Levels[i].Bandwidth = bothRates(ctx, cores, func(workers int) []task {
			return code.memoryTasks(workingSet(l.Levels, i, workers))
		})
	}
	return l, ctx.Err()
}

// levels asks the processor for its caches. Where it does not tell, the levels are working sets.
func levels() []Level {
	cache := cpuid.CPU.Cache
	list := []Level{{Name: "L1", Bytes: cache.L1D}, {Name: "L2", Bytes: cache.L2}, {Name: "L3", Bytes: cache.L3}}
	if list = slices.DeleteFunc(list, func(l Level) bool { return l.Bytes <= 0 }); len(list) < 2 {
		list = []Level{{Name: "32 KiB", Bytes: 32 << 10}, {Name: "512 KiB", Bytes: 512 << 10}, {Name: "8 MiB", Bytes: 8 << 20}}
	}
	return append(list, Level{Name: "memory"})
}

// workingSet returns the bytes for each worker that fit in level i, and not in the one before.
func workingSet(levels []Level, i, workers int) int {
	switch {
	case i == 0:
		return levels[0].Bytes / 2
	case levels[i].Bytes == 0:
		return min(max(8*levels[i-1].Bytes, leastMemory), mostMemory) / workers
	}
	// Other cores, and other tenants, share the outer caches.
	return min(levels[i].Bytes/2, 4*levels[i-1].Bytes)
}

// task is a loop, and the bytes or FLOPs of one call.
type task struct {
	amount float64
	call   func()
}

// memoryTasks count bytes as the suites do: each input read once, and each output written once.
func (code loops) memoryTasks(bytes int) []task {
	const lineValues = 8
	half := max(bytes/16/block, 1) * block
	x := make([]float64, 2*half+lineValues)
	x = x[-uintptr(unsafe.Pointer(&x[0]))/8%lineValues:][:2*half] // loads that straddle cache lines are slower
	for i := range x {
		x[i] = 1 // untouched pages would all be one page of zeros
	}
	return []task{
		{16 * float64(half), func() { code.sum(x) }},
		{24 * float64(half), func() { code.add(x[:half], x[half:]) }},
	}
}

func bothRates(ctx context.Context, cores int, newTasks func(workers int) []task) Rate {
	one, all := bestRate(ctx, 1, newTasks), bestRate(ctx, cores, newTasks)
	return Rate{max(one, all/float64(cores)), max(one, all)}
}

// bestRate returns the highest sum over workers that any one kind of task reaches.
func bestRate(ctx context.Context, workers int, newTasks func(workers int) []task) (best float64) {
	tasks := make([][]task, workers)
	for i := range tasks {
		tasks[i] = newTasks(workers)
	}
	for try := 0; try < tries*len(tasks[0]) && ctx.Err() == nil; try++ {
		done := make([]float64, workers)
		var wg sync.WaitGroup
		began := time.Now()
		for i := range workers {
			wg.Go(func() {
				t, amount := tasks[i][try%len(tasks[i])], 0.0
				// Reading the clock costs as much as a pass through the first cache.
				for calls := 1 + int(1e6/t.amount); time.Since(began) < tryLength; amount += float64(calls) * t.amount {
					for range calls {
						t.call()
					}
				}
				done[i] = amount
			})
		}
		wg.Wait()
		best = max(best, floats.Sum(done)/time.Since(began).Seconds())
	}
	return best
}
