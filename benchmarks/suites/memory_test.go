package suites_test

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/profiler"
	"github.com/tensorbench/tensorbench/profiler/recompute"
)

// allocator takes buffers from its pool, or from make if it has none.
type allocator struct{ pool *profiler.Pool[float32] }

func (a allocator) get(n int) (s []float32) {
	if a.pool == nil {
		return make([]float32, n)
	}
	s, _ = a.pool.Get(n) // it has no budget
	clear(s)             // as make does
	return s
}

func (a allocator) put(s []float32) {
	if a.pool != nil {
		a.pool.Put(s)
	}
}

// allocating is a pattern of allocation. It returns the most elements that it needed at once.
type allocating struct {
	pattern func(allocator) int
	pooled  bool
}

// A pool starts empty in each Run, so that its idle buffers count in the peak.
func (w allocating) Run(struct{}) (int, error) {
	if w.pooled {
		return w.pattern(allocator{new(profiler.Pool[float32])}), nil
	}
	return w.pattern(allocator{}), nil
}

func (allocating) Setup(testing.TB, int) struct{} { return struct{}{} }
func (allocating) BytesAccessed(int) int64        { return 0 }
func (allocating) FLOPs(int) int64                { return 0 }
func (w allocating) TheoreticalBytes(int) int64   { return 4 * int64(w.pattern(allocator{})) }

// mixedSizes replaces buffers of 1 to 256 KiB in a random order.
func mixedSizes(a allocator) (most int) {
	random, held, now := rand.New(rand.NewPCG(1, 2)), make([][]float32, 64), 0
	for range 1000 {
		slot, n := &held[random.IntN(len(held))], (256+random.IntN(256))<<random.IntN(8)
		a.put(*slot)
		now += n - len(*slot)
		*slot, most = a.get(n), max(most, now)
	}
	return most
}

func concurrently(a allocator) int {
	const workers, n = 8, 16 << 10
	var all sync.WaitGroup
	for range workers {
		all.Go(func() {
			for range 100 {
				a.put(a.get(n))
			}
		})
	}
	all.Wait()
	return workers * n
}

// regrowing grows a buffer by a quarter at a time, again and again.
func regrowing(a allocator) (most int) {
	for range 8 {
		s := a.get(1024)
		for len(s) < 256<<10 {
			grown := a.get(len(s) * 5 / 4)
			most = max(most, copy(grown, s)+len(grown))
			a.put(s)
			s = grown
		}
		a.put(s)
	}
	return most
}

func allocation(b *testing.B, pattern func(allocator) int) {
	benchmarks.Run(b, allocating{pattern: pattern}, benchmarks.Memory(), benchmarks.Variants("from", func(w allocating, from string) allocating {
		return allocating{w.pattern, from == "pool"}
	}, "make", "pool"))
}

func BenchmarkFragmentation(b *testing.B)        { allocation(b, mixedSizes) }
func BenchmarkConcurrentAllocation(b *testing.B) { allocation(b, concurrently) }
func BenchmarkReallocation(b *testing.B)         { allocation(b, regrowing) }

// BenchmarkRecompute trades time for memory: the budget is a percentage of what keeping all 32 layers takes.
func BenchmarkRecompute(b *testing.B) {
	const layers, width = 32, 64 << 10
	scale := func(x []float32) []float32 {
		out := make([]float32, len(x))
		for i, v := range x {
			out[i] = 1.01 * v
		}
		return out
	}
	chain := slices.Repeat([]recompute.Layer[[]float32]{{
		Forward:  func(in []float32, _ recompute.Pass) ([]float32, any, error) { return scale(in), nil, nil },
		Backward: func(_, _ []float32, _ any, grad []float32) ([]float32, error) { return scale(grad), nil },
	}}, layers)
	in := benchmarks.Random[float32](1, width)
	benchmarks.Run(b, benchmarks.Func(func(tb testing.TB, at benchmarks.Point) profiler.CheckpointPlan {
		model := profiler.Model{ElementSize: 4, Activations: slices.Repeat([]int64{width}, layers)}
		all, _ := model.Estimate(1) // Plan gives the same error
		model.Checkpointing = profiler.KeepWithin(all.Total * int64(at.Int("budget")) / 100)
		plan, err := model.Plan(1)
		if err != nil {
			tb.Fatal(err)
		}
		return plan
	}, func(plan profiler.CheckpointPlan) []float32 {
		grad, _ := recompute.Step(chain, plan, 1, in, func(out []float32) ([]float32, error) { return scale(out), nil }) // no layer fails
		return grad
	}), benchmarks.Axis("budget", 100, 70, 40), benchmarks.Memory())
}
