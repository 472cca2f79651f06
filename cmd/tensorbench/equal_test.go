package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

// Each benchmark reports the code's cost times a size, which it takes from another place.
func sizedFiles(cost, size int) map[string]string {
	return map[string]string{
		"cost.go":                   costFile(cost),
		"helper_test.go":            fmt.Sprintf("package shop\n\nfunc size() float64 { return %d }\n", size),
		"testdata/input":            strings.Repeat("x", size),
		"internal/testutil/size.go": fmt.Sprintf("package testutil\n\nvar Size = %d.0\n", size),
		"shop_test.go": benchFile("os example.com/shop/internal/testutil", fmt.Sprintf(`
func BenchmarkOwn(b *testing.B)     { report(b, cost*%d) }
func BenchmarkHelper(b *testing.B)  { report(b, cost*size()) }
func BenchmarkPackage(b *testing.B) { report(b, cost*testutil.Size) }
func BenchmarkData(b *testing.B)    { data, _ := os.ReadFile("testdata/input"); report(b, cost*float64(len(data))) }
`, size)),
	}
}

func (o outcome) wantChange(change float64, names ...string) outcome {
	o.t.Helper()
	for _, name := range names {
		if row := o.row(name+"-2", "sec/op"); row.Change == nil || fmt.Sprintf("%.3f", *row.Change) != fmt.Sprintf("%.3f", change) {
			o.t.Errorf("%s did not change by %v:\n%s", name, change, o.stdout)
		}
	}
	return o
}

func TestBothSidesRunTheHeadsBenchmark(t *testing.T) {
	t.Parallel()
	base := sizedFiles(1000, 100)
	base["old_test.go"] = "package shop\n\nimport \"testing\"\n\nfunc BenchmarkOld(b *testing.B) { report(b, cost) }\n"
	p := newProject(t, base)
	p.write(sizedFiles(2000, 10))
	p.write(map[string]string{"old_test.go": strings.Replace(base["old_test.go"], "Old", "New", 1)})
	o := p.gate().want(2, "so both sides use the version in the working tree")
	o.wantChange(1, "BenchmarkOwn", "BenchmarkHelper", "BenchmarkPackage", "BenchmarkData", "BenchmarkNew")
	if row := o.row("BenchmarkOld-2", "sec/op"); row.Verdict != results.Removed {
		t.Errorf("got %+v", row)
	}
}

func TestBothSidesRunTheBasesBenchmarkOrNone(t *testing.T) {
	long(t)
	t.Parallel()
	benchmarks := func(body string) string {
		return benchFile("", "func BenchmarkKept(b *testing.B) { report(b, cost) }\nfunc BenchmarkEdited(b *testing.B) { report(b, "+body+") }\n")
	}
	p := newProject(t, map[string]string{"cost.go": costFile(1000) + "var old = 100.0\n", "shop_test.go": benchmarks("cost*old")})
	p.write(map[string]string{"cost.go": costFile(500) + "var old, young = 100.0, 900.0\n", "shop_test.go": benchmarks("cost*young")})
	p.gate().want(0, "so both sides use the version in the base").wantChange(-0.5, "BenchmarkEdited", "BenchmarkKept")

	p.write(map[string]string{"cost.go": costFile(500) + "var young = 900.0\n"})
	o := p.gate("--strict").want(3, "neither version of the benchmark runs on both sides", "undefined: young", "undefined: old")
	o.wantVerdicts("sec/op", verdicts{"BenchmarkEdited-2": results.Inconclusive, "BenchmarkKept-2": results.Improved})
	if allTests {
		p.gate("--as-written").want(1, "the two sides may not do the same work").wantChange(3.5, "BenchmarkEdited")
	}
}
