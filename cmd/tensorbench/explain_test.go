package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

func TestGateSaysWhy(t *testing.T) {
	t.Parallel()
	source := func(extra string) string {
		return fmt.Sprintf(`package shop

import (
	"crypto/sha256"
	"strings"
)

var sink any

func Encode() {
	sink = sha256.Sum256([]byte(strings.Repeat("x", 100)))
	validate()
}

func validate() {
	%s
}
`, extra)
	}
	p := newProject(t, map[string]string{
		"cost.go": costFile(100_000),
		"shop.go": source(""),
		"shop_test.go": benchFile("", `
func BenchmarkEncode(b *testing.B) {
	for b.Loop() {
		Encode()
	}
	report(b, cost)
}`),
	})
	p.write(map[string]string{"cost.go": costFile(200_000), "shop.go": source(`sink = sha256.Sum224([]byte(strings.Repeat("y", 2<<20)))`)})
	profiles := t.TempDir()
	for _, row := range p.gate("--profiles", profiles, ampleBudget).want(1).comparison().Benchmarks {
		lines := strings.Split(row.Note, "\n")
		if row.Verdict != results.Regressed || len(lines) < 4 || !strings.HasPrefix(lines[0], "shop.go:16: shop.validate costs more after this edit") {
			t.Fatalf("%s is %s, and does not blame validate first:\n%s", row.Unit, row.Verdict, row.Note)
		}
		want := fmt.Sprintf("to reproduce: tensorbench gate --base %.12s --bench '^BenchmarkEncode$' example.com/shop", p.git("rev-parse", "HEAD"))
		if last := lines[len(lines)-1]; last != want {
			t.Errorf("got %q, want %q", last, want)
		}
	}

	files, _ := filepath.Glob(filepath.Join(profiles, "*.heap.*.pprof"))
	if len(files) != 2 {
		t.Fatalf("saved %v", files)
	}
	out, err := exec.Command("go", "tool", "pprof", "-top", "-sample_index=alloc_space", "-diff_base", files[0], files[1]).CombinedOutput()
	if err != nil || !strings.Contains(string(out), "shop.validate") {
		t.Errorf("pprof: %v\n%s", err, out)
	}
}

func TestCalibrate(t *testing.T) {
	long(t)
	t.Parallel()
	p := newProject(t, map[string]string{"shop_test.go": benchFile("math/rand", `
func BenchmarkSteady(b *testing.B)  { report(b, 1000) }
func BenchmarkErratic(b *testing.B) { report(b, 1000+9000*rand.Float64()) }
`)})
	before := p.snapshot()
	o := p.run("calibrate", "--budget=3s", "--threshold=0.1%").want(0, "1 of 2 benchmarks can show a change of 0.1%")
	for line := range strings.Lines(o.stdout) {
		if strings.HasSuffix(line, " unstable\n") != strings.HasPrefix(line, "BenchmarkErratic") {
			t.Errorf("wrong state: %s", line)
		}
	}
	p.wantUntouched(before)
}
