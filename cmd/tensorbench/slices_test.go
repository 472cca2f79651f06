package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

func TestGatePaysASlowSetupOnceForManySamples(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"cost.go": costFile(1000), "shop_test.go": benchFile("os path/filepath strings time", `
var sink []byte

// Each setup leaves a byte in the benchmark's file.
func loop(b *testing.B) (iterations int) {
	log, _ := os.OpenFile(filepath.Join(os.Getenv("SETUPS"), strings.ReplaceAll(b.Name(), "/", "")), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	log.WriteString("x")
	log.Close()
	time.Sleep(10 * time.Millisecond)
	for b.Loop() {
		sink = make([]byte, int(cost))
		iterations++
	}
	return iterations
}

func BenchmarkSliced(b *testing.B) {
	b.Run("sub", func(b *testing.B) {
		if n := loop(b); n != b.N {
			b.Fatalf("%d iterations, and b.N is %d", n, b.N)
		}
		b.ReportMetric(cost, "hits/op")
	})
}

func BenchmarkOwnTime(b *testing.B) { loop(b); report(b, 5) }

func BenchmarkWithGoroutine(b *testing.B) {
	go func() { <-b.Context().Done() }()
	loop(b)
}
`)})
	p.write(map[string]string{"cost.go": costFile(4096)})
	setups := t.TempDir()
	p.env = []string{"SETUPS=" + setups}
	// At this threshold any time is unchanged at the first look, however busy the machine is.
	o := p.gate("--threshold=1e9%", "--budget=10m").want(0)
	for _, row := range o.comparison().Benchmarks {
		text := row.Name + " " + row.Unit + " " + strconv.FormatFloat(*row.Head, 'g', 3, 64)
		switch {
		case row.Verdict != results.Unchanged:
			t.Errorf("%s is %s", text, row.Verdict)
		case row.Unit == "hits/op" && (*row.Base != 1000 || *row.Head != 4096),
			row.Unit == "B/op" && (*row.Head < 4000 || *row.Head > 4200),
			row.Unit == "sec/op" && strings.Contains(row.Name, "OwnTime") && *row.Head > 6e-9:
			t.Errorf("got %s", text)
		case row.Unit == "sec/op":
			log, _ := os.ReadFile(filepath.Join(setups, strings.ReplaceAll(strings.TrimSuffix(row.Name, "-2"), "/", "")))
			// Without slices, each pair takes two setups.
			if sliced := len(log) < 2*row.N; sliced != strings.Contains(row.Name, "Sliced") {
				t.Errorf("%s has %d pairs from %d setups", row.Name, row.N, len(log))
			}
		}
	}
}
