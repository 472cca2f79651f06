// Package fanout spreads numbered tasks over the processor's cores.
//
// Each is for tasks that block or fail, such as reading shards. A Team is for the accumulator's
// passes over memory, which are too short to wake a thread for. In both, the caller works too,
// no task runs twice, and none is still running when the call returns.
package fanout

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Workers returns how many goroutines [Each] uses for n tasks.
func Workers(n int) int { return max(1, min(n, runtime.GOMAXPROCS(0))) }

// Each runs tasks 0 to n-1, which may block, on the given number of goroutines.
// It returns when all have stopped, with the error of the lowest failed task.
func Each(ctx context.Context, workers, n int, task func(worker, i int) error) error {
	var (
		next     atomic.Int64
		mu       sync.Mutex
		first    error
		firstAt  = n
		finished sync.WaitGroup
	)
	work := func(worker int) {
		for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
			err := ctx.Err()
			if err == nil {
				err = task(worker, i)
			}
			if err != nil {
				next.Store(int64(n))
				mu.Lock()
				if i < firstAt {
					first, firstAt = err, i
				}
				mu.Unlock()
				return
			}
		}
	}
	for worker := 1; worker < min(workers, n); worker++ {
		finished.Go(func() { work(worker) })
	}
	work(0)
	finished.Wait()
	return first
}
