package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"shop_test.go": benchFile("time", `
func BenchmarkFine(b *testing.B) { report(b, 1500); b.ReportMetric(2e9, "FLOP/s") }

var runs int

// go test exits with 0 when only a later run fails.
func BenchmarkLate(b *testing.B) { if runs++; runs == 2 { b.Fatal("pool ran dry") } }

func BenchmarkHangs(b *testing.B) { time.Sleep(time.Hour) }
`)})
	saved := filepath.Join(t.TempDir(), "out.txt")
	p.run("run", "--benchtime=1x", "--bench=Fine", "--save", saved).want(0, "BenchmarkFine-2", "1.500µs ± 0%", "2.000G")
	if text, err := os.ReadFile(saved); err != nil || strings.Count(string(text), "1500 ns/op") != 6 {
		t.Errorf("saved %q, %v; want 6 samples", text, err)
	}
	p.run("run", "--benchtime=1x", "--bench=Fine", "--format=json").want(0, `"median": 2000000000`, `"n": 6`)
	p.run("run", "--benchtime=1x", "--bench=Fine|Late").want(2, "BenchmarkFine-2", "pool ran dry")
	p.run("run", "--bench=Nothing").want(2, `matches --bench "Nothing"`)
	p.run("run", "--bench=Hangs", "--timeout=2s").want(2, "timed out after 2s")
	p.run("run", "--save", filepath.Join(saved, "x")).want(2, "there is no folder")
}
