package main

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// startNeighbour loads each processor about a third of the time, in bursts of
// 100 ms on average that sweep through memory. It returns the function that stops it.
func startNeighbour(seed uint64) (stop func()) {
	var stopped atomic.Bool
	var wg sync.WaitGroup
	for i := range runtime.NumCPU() {
		wg.Go(func() {
			random, memory := rand.New(rand.NewPCG(seed, uint64(i))), make([]byte, 16<<20)
			around := func(mean time.Duration) time.Duration { return time.Duration(random.ExpFloat64() * float64(mean)) }
			for !stopped.Load() {
				for end := time.Now().Add(around(100 * time.Millisecond)); time.Now().Before(end); {
					for at := 0; at < len(memory); at += 64 {
						memory[at]++
					}
				}
				time.Sleep(around(200 * time.Millisecond))
			}
		})
	}
	return func() {
		stopped.Store(true)
		wg.Wait()
	}
}
