package gate

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench/counter"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/snapshot"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

const faultingBenchmark = `package shop

import (
	"syscall"
	"testing"
)

func touch(pages int) {
	memory, _ := syscall.Mmap(-1, 0, pages*syscall.Getpagesize(), syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	for page := range pages {
		memory[page*syscall.Getpagesize()] = 1
	}
	syscall.Munmap(memory)
}

func BenchmarkFaults(b *testing.B) {
	touch(90)
	b.ResetTimer()
	touch(70)
	for range b.N {
		b.StopTimer()
		touch(50)
		b.StartTimer()
		touch(20)
	}
}
`

// Few machines for tests have the processor's counters, so their reader counts page faults here.
func TestPerfCountsTheTimedPart(t *testing.T) {
	if testing.Short() {
		t.Skip("builds test binaries")
	}
	dir := t.TempDir()
	for name, text := range map[string]string{"go.mod": "module example.com/shop\n\ngo 1.24\n", "shop_test.go": faultingBenchmark} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := exec.Command("git", "init", "--quiet", dir).Run(); err != nil {
		t.Fatal(err)
	}
	var findings []*finding
	opts := Options{Request: plan.Request{Dir: dir, Bench: "."}, All: true, Budget: time.Minute}
	err := open(t.Context(), opts, snapshot.OfItself, func(_ context.Context, g *gate) (err error) {
		g.Counter = counter.PageFaults
		findings, err = g.count(t.Context(), 3)
		return err
	})
	if err != nil && (strings.Contains(err.Error(), "perf_event_open") || strings.Contains(err.Error(), "ptrace")) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	if r := findings[0].reading(rule.Instructions); r.Estimate.N != 3 || r.Estimate.Head < 19 || r.Estimate.Head > 22 {
		t.Errorf("20 page faults an operation were counted as %+v", r.Evidence)
	}
}
