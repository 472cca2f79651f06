package scaling

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

func sweepOf(t *testing.T, base, head func(n float64) float64) record.Sweep {
	t.Helper()
	var rows []results.Row
	for _, n := range []float64{4096, 16, 256, 65536} {
		row := results.Row{Name: fmt.Sprintf("BenchmarkA/size=%.0f/workers=2-8", n), Unit: "sec/op", Base: new(base(n)), Head: new(head(n))}
		row.Verdict = map[bool]results.Verdict{true: results.Regressed, false: results.Improved}[*row.Head > *row.Base]
		rows = append(rows, row)
	}
	sweeps := Sweeps(rows)
	if len(sweeps) != 1 || sweeps[0].Name != "BenchmarkA/size=*/workers=2-8" {
		t.Fatalf("got %+v", sweeps)
	}
	return sweeps[0]
}

func linear(n float64) float64    { return 3 * n }
func quadratic(n float64) float64 { return n * n }

func TestFit(t *testing.T) {
	// Points that are in turn a tenth above and below a line, so that they do not tilt it.
	off := map[float64]float64{16: 1.1, 256: 1 / 1.1, 4096: 1 / 1.1, 65536: 1.1}
	s := sweepOf(t, quadratic, func(n float64) float64 { return linear(n) * off[n] })
	if Growth(s.Base) != "n^2.00 (quadratic)" || s.Base.Residual > 1e-9 {
		t.Errorf("base: %+v", s.Base)
	}
	if Growth(s.Head) != "n^1.00 (linear)" || math.Abs(s.Head.Residual-0.1) > 1e-9 || math.Abs(s.Head.Factor-3) > 1e-9 {
		t.Errorf("head: %+v", s.Head)
	}
}

func TestChangeOfComplexity(t *testing.T) {
	for name, c := range map[string]struct {
		head func(float64) float64
		want bool
	}{
		"quadratic":              {quadratic, true},
		"quadratic from 256 on":  {func(n float64) float64 { return linear(n) + n*n/85 }, true},
		"constant":               {func(float64) float64 { return 50 }, true},
		"twice as slow":          {func(n float64) float64 { return 2 * linear(n) }, false},
		"a factor of log n":      {func(n float64) float64 { return n * math.Log(n) }, false},
		"a fixed cost":           {func(n float64) float64 { return linear(n) + 1e6 }, false},
		"a cliff at the largest": {func(n float64) float64 { return linear(n) * (1 + 50*math.Floor(n/65536)) }, false},
	} {
		if s := sweepOf(t, linear, c.head); s.Changed != c.want {
			t.Errorf("%s: changed is %t, with %s", name, s.Changed, Growth(s.Head))
		}
	}
}

func TestSizesInNames(t *testing.T) {
	for name, want := range map[string]string{
		"BenchmarkA/1024-8":        "BenchmarkA/*-8 1024",
		"BenchmarkA/4/N_10":        "BenchmarkA/*/N_10 4, BenchmarkA/4/N_* 10",
		"BenchmarkA/gzip/4KiB-2":   "BenchmarkA/gzip/*-2 4096",
		"BenchmarkA/10k":           "BenchmarkA/* 10000",
		"BenchmarkA/len=1e+06-16":  "BenchmarkA/len=*-16 1e+06",
		"BenchmarkA/seq=4-2":       "BenchmarkA/seq=*-2 4",
		"BenchmarkA/m=8/n=8":       "BenchmarkA/m=*/n=* 8, BenchmarkA/m=*/n=8 8, BenchmarkA/m=8/n=* 8",
		"BenchmarkA/dtype=float32": "",
		"BenchmarkA/size=0":        "",
		"BenchmarkSHA256-2":        "",
	} {
		var found []string
		for pattern, size := range axes(name) {
			found = append(found, fmt.Sprint(pattern, " ", size))
		}
		slices.Sort(found)
		if got := strings.Join(slices.Compact(found), ", "); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
