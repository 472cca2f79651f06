package roofline

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// A rate is right only if each loop does all the work that it is credited with.
func TestLoopsDoWhatIsCounted(t *testing.T) {
	for _, code := range []loops{plainLoops(), bestLoops()} {
		for n := block; n <= 4*block; n += block {
			for offset := range 4 {
				x, dst := make([]float64, offset+n+1), make([]float64, offset+n+1)
				for i := range x {
					x[i], dst[i] = float64(i-offset+1), 1000
				}
				want := slices.Clone(dst)
				for i := offset; i < offset+n; i++ {
					want[i] += x[i]
				}
				if got := code.sum(x[offset:][:n]); got != float64(n*(n+1)/2) {
					t.Errorf("%s: the sum of 1 to %d is %v", code.name, n, got)
				}
				if code.add(dst[offset:][:n], x[offset:][:n]); !slices.Equal(dst, want) {
					t.Errorf("%s: add of %d gave %v", code.name, n, dst)
				}
			}
		}
		if got := code.multiplyAdd(7, 3); got != 7*9*multiplyAddsPerTurn {
			t.Errorf("%s: 7 turns of 3 squared are %v", code.name, got)
		}
	}
}

func TestMeasuredLimitsCanBeSavedAndRead(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	limits, err := Measure(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	data, _ := json.Marshal(limits.Place(nil))
	read, err := ReadLimits("saved", bytes.NewReader(data))
	if diff := cmp.Diff(limits, read); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	for _, bad := range []string{"", "{}", `{"schema":1,"limits":{"levels":[{"bytes":0}]}}`} {
		if _, err := ReadLimits("saved", strings.NewReader(bad)); err == nil || !strings.HasPrefix(err.Error(), "saved: ") {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

func TestPlace(t *testing.T) {
	limits := &Limits{FLOPs: Rate{40e9, 80e9}, FLOPs32: Rate{80e9, 160e9}, Levels: []Level{{"L1", 32 << 10, Rate{100e9, 200e9}}, {"memory", 0, Rate{10e9, 12.5e9}}}}
	out, err := benchtext.Read("text", strings.NewReader(`
BenchmarkSmallDot 1 320 ns/op 50000 MB/s 6.25e9 FLOP/s
BenchmarkLargeCopy 1 1000000 ns/op 5000 MB/s
BenchmarkMatMul 1 1000000 ns/op 100 MB/s 10e9 FLOP/s
BenchmarkPlain 1 5 ns/op
BenchmarkCold 1 320 ns/op 5000 MB/s 1 cold
BenchmarkSgemm 1 1000000 ns/op 60e9 FLOP/s
BenchmarkOwn 1 1000000 ns/op 60e9 FLOP/s 32 float-bits
`))
	if err != nil {
		t.Fatal(err)
	}
	want := []Workload{
		{"", "BenchmarkSmallDot", 50e9, 6.25e9, "L1", Rate{0.5, 0.25}},
		{"", "BenchmarkLargeCopy", 5e9, 0, "memory", Rate{0.5, 0.4}},
		{"", "BenchmarkMatMul", 1e8, 10e9, "compute", Rate{0.25, 0.125}},
		{"", "BenchmarkCold", 5e9, 0, "memory", Rate{0.5, 0.4}},
		{"", "BenchmarkSgemm", 0, 60e9, "compute, float32", Rate{0.75, 0.375}},
		{"", "BenchmarkOwn", 0, 60e9, "compute, float32", Rate{0.75, 0.375}},
	}
	if diff := cmp.Diff(want, limits.Place(record.OfRun(out)).Workloads, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Error(diff)
	}
}
