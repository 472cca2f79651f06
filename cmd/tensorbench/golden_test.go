package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// TestGateRows pins what a script reads from each kind of row. Times are reported, not measured, so they repeat.
func TestGateRows(t *testing.T) {
	t.Parallel()
	const common = `
var sink []byte

func BenchmarkSlower(b *testing.B) { report(b, cost) }
func BenchmarkFaster(b *testing.B) { report(b, 1e6/cost) }
func BenchmarkFamily(b *testing.B) {
	b.Run("same", func(b *testing.B) { report(b, min(cost, 10)); b.ReportMetric(cost, "hits") })
	b.Run("allocates", func(b *testing.B) {
		for b.Loop() {
			sink = make([]byte, int(cost)/1000*64)
		}
		report(b, 100)
	})
}
`
	p := newProject(t, map[string]string{"cost.go": costFile(1000), "shop_test.go": benchFile("", common+"func BenchmarkGone(b *testing.B) { report(b, 1) }\n")})
	p.write(map[string]string{"cost.go": costFile(2000), "shop_test.go": benchFile("", common+"func BenchmarkNew(b *testing.B) { report(b, 1) }\n")})
	var got strings.Builder
	for _, row := range p.gate(ampleBudget).want(2).comparison().Benchmarks {
		change := "-"
		if row.Change != nil {
			change = fmt.Sprintf("%+.0f%%", 100**row.Change+0.01)
		}
		fmt.Fprintln(&got, row.Package, row.Name, row.Unit, row.Verdict, change, row.Gated)
	}
	if diff := cmp.Diff(readFile(t, "testdata/rows.golden"), got.String()); diff != "" {
		t.Errorf("(-want +got):\n%s\nall of it:\n%s", diff, &got)
	}
}
