package fanout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
)

func TestEachReportsTheLowestFailure(t *testing.T) {
	for range 100 {
		err := Each(t.Context(), 4, 50, func(_, i int) error {
			if i >= 20 {
				return fmt.Errorf("task %d", i)
			}
			return nil
		})
		if err == nil || err.Error() != "task 20" {
			t.Fatalf("got %v, want task 20", err)
		}
	}
}

func TestEachStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	ran := 0
	err := Each(ctx, 1, 50, func(_, _ int) error { ran++; cancel(); return nil })
	if !errors.Is(err, context.Canceled) || ran != 1 {
		t.Errorf("ran %d tasks, error %v", ran, err)
	}
}

func TestTeamRunsEveryTaskOnceAndThenEnds(t *testing.T) {
	var team Team
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			for n := range 300 {
				runs := make([]int, n)
				team.Do(n, func(i int) { runs[i]++ })
				if !slices.Equal(runs, slices.Repeat([]int{1}, n)) {
					t.Errorf("runs of each task: %v", runs)
				}
			}
		})
	}
	callers.Wait()
	for deadline := time.Now().Add(time.Minute); team.helpers.Load() > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the helpers are still running")
		}
	}
}

// BenchmarkPasses shows why Team exists. Each pass is over one layer of 1 MiB, as in the accumulator.
func BenchmarkPasses(b *testing.B) {
	const chunks, size = 16, 64 << 10
	from, to := make([]byte, chunks*size), make([]byte, chunks*size)
	task := func(i int) { copy(to[i*size:][:size], from[i*size:]) }
	b.Run("impl=Each", func(b *testing.B) {
		for b.Loop() {
			_ = Each(b.Context(), Workers(chunks), chunks, func(_, i int) error { task(i); return nil })
		}
	})
	b.Run("impl=Team", func(b *testing.B) {
		var team Team
		for b.Loop() {
			team.Do(chunks, task)
		}
	})
}
