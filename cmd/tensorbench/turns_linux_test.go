package main

import (
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

// These times are real, and each effect is at least threefold. Each benchmark also fails if turns change its iterations or its cores.
func TestTurnsShowWhatGoTestDoes(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"switch.go": switchFile(false), "shop_test.go": benchFile("runtime sync/atomic syscall time unsafe", `
var sink atomic.Uint64

//go:noinline
func spin(n int) (x uint64) {
	for i := range n {
		x = x*31 + uint64(i)
	}
	return x
}

func rounds(before, after int) int {
	if edited {
		return after
	}
	return before
}

func cores() (n int) {
	var mask [64]uint64
	syscall.RawSyscall(syscall.SYS_SCHED_GETAFFINITY, 0, unsafe.Sizeof(mask), uintptr(unsafe.Pointer(&mask)))
	for _, word := range mask {
		for ; word != 0; word &= word - 1 {
			n++
		}
	}
	return n
}

// One turn in ten pays for the flush, so a trimmed mean of turns would not see it.
func BenchmarkFlush(b *testing.B) {
	next := 0
	for i := 0; i < b.N; i++ {
		if next++; i != next-1 || i%64 == 0 && cores() != runtime.NumCPU() {
			b.Fatal("iteration ", i, " has come as number ", next-1, ", on ", cores(), " cores")
		}
		if spin(2000); i%5000 == 4999 {
			spin(rounds(1, 40_000_000))
		}
	}
	if next != b.N {
		b.Fatal(next, " iterations of ", b.N)
	}
}

func BenchmarkParallel(b *testing.B) {
	var done atomic.Int64
	b.SetParallelism(3)
	b.RunParallel(func(pb *testing.PB) {
		own := 0
		for ; pb.Next(); own++ {
			spin(rounds(1000, 4000))
		}
		done.Add(int64(own))
	})
	if int(done.Load()) != b.N {
		b.Fatal(done.Load(), " iterations of ", b.N)
	}
}

func repeat(n int) {
	for ; n > 0; n-- {
		spin(rounds(1000, 4000))
	}
}

func BenchmarkHidden(b *testing.B) { repeat(b.N) }

func BenchmarkStopsTimer(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		spin(rounds(400_000, 1))
		b.StartTimer()
		spin(rounds(100_000, 400_000))
	}
}

// In turns, its own clock would show the sum of both sides on each.
func BenchmarkOwnClock(b *testing.B) {
	began := time.Now()
	for range b.N {
		spin(rounds(1000, 4000))
	}
	b.ReportMetric(float64(time.Since(began))/float64(b.N), "ns/op")
}

// In turns, its producer would sleep while the other side runs.
func BenchmarkPrefetch(b *testing.B) {
	items, delay := make(chan int, 1), time.Duration(rounds(2, 8))*time.Millisecond
	go func(n int) {
		for ; n > 0; n-- {
			time.Sleep(delay)
			items <- n
		}
	}(b.N)
	for range b.N {
		<-items
	}
}
`)})
	p.write(map[string]string{"switch.go": switchFile(true)})
	o := p.run("gate", "--format=json", "--threshold=50%", "--budget=90s", "--timeout=2s", "--profiles=/dev/null/none").want(1)
	for _, name := range []string{"Flush", "Parallel", "Hidden", "StopsTimer", "OwnClock", "Prefetch"} {
		if row := o.row("Benchmark"+name+"-2", "sec/op"); row.Verdict != results.Regressed {
			t.Errorf("%s is %s: %s", name, row.Verdict, row.Note)
		}
	}
}
