package production

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// save writes stacks that name the innermost call first.
func save(t *testing.T, sampleType string, stacks map[string]int64) string {
	t.Helper()
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: sampleType, Unit: "x"}}}
	for stack, value := range stacks {
		sample := &profile.Sample{Value: []int64{value}}
		for name := range strings.FieldsSeq(stack) {
			id := uint64(len(p.Function) + 1)
			p.Function = append(p.Function, &profile.Function{ID: id, Name: name})
			p.Location = append(p.Location, &profile.Location{ID: id, Line: []profile.Line{{Function: p.Function[id-1]}}})
			sample.Location = append(sample.Location, p.Location[id-1])
		}
		p.Sample = append(p.Sample, sample)
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "cpu.pprof"))
	if err != nil || errors.Join(p.Write(file), file.Close()) != nil {
		t.Fatal("the profile was not saved: ", err)
	}
	return file.Name()
}

func TestWeigh(t *testing.T) {
	p, err := Read(save(t, "cpu", map[string]int64{
		"x.io/shop.Encode x.io/shop.Encode main.main":                        3,
		"runtime.memmove x.io/shop.Encode.func1 main.main":                   1,
		"x.io/shop%2ev2.(*Set[go.shape.int]).Add main.serve.func2 main.main": 10,
		"main.main": 86,
	}), "cpu.pprof", []string{"x.io/shop/cmd"})
	if err != nil {
		t.Fatal(err)
	}
	flame := &record.FlameGraph{Unit: record.CPUSamples, Frames: []record.Flame{
		{Function: "all", Base: 100, Head: 112},
		{Function: "x.io/shop.BenchmarkA", Depth: 1, Base: 100, Head: 112},
		{Function: "x.io/shop.Encode", Depth: 2, Base: 50, Head: 62},
		{Function: "x.io/shop.Encode", Depth: 3, Base: 30, Head: 30},
		{Function: "x.io/shop.check", Depth: 3, Head: 12},
	}}
	for name, c := range map[string]struct {
		record.Explanation
		function string
		effect   float64
	}{
		"half of the benchmark": {record.Explanation{Flame: flame, Causes: []record.Cause{{Function: "x.io/shop.Encode", Own: true}}}, "x.io/shop.Encode", 0.24 * 0.04},
		"a new function":        {record.Explanation{Flame: flame, Causes: []record.Cause{{Function: "x.io/shop.check", Own: true}}}, "x.io/shop.Encode", 0.24 * 0.04},
		"without a profile":     {record.Explanation{Executes: []record.Function{{Function: "x.io/shop.Rare"}, {Function: "x.io/shop/cmd.serve"}}}, "x.io/shop/cmd.serve", 0.12 * 0.1},
	} {
		row := results.Row{Name: "BenchmarkA", Unit: rule.Time, Change: new(0.12)}
		r := &record.Record{Comparison: record.Sum([]results.Row{row}, nil), Details: []record.Detail{{Key: record.KeyOf(row), Explanation: c.Explanation}}}
		Profiles{p}.Weigh(r)
		if e := r.Details[0].Production; e == nil || e.Function != c.function || math.Abs(e.Effect-c.effect) > 1e-6 {
			t.Errorf("%s: got %+v", name, e)
		}
	}
	r := &record.Record{Unmeasured: []record.Unmeasured{{Function: "x.io/shop.Rare"}, {Function: "x.io/shop.Encode"}, {Function: "x.io/shop.v2.(*Set).Add"}}}
	Profiles{p}.Weigh(r)
	if u := r.Unmeasured; *u[0].Share != 0.1 || *u[1].Share != 0.04 || *u[2].Share != 0 {
		t.Errorf("got %+v", u)
	}
}

func TestOnlyACPUProfileIsRead(t *testing.T) {
	for file, want := range map[string]string{
		save(t, "alloc_space", map[string]int64{"main.main": 1}): "p is not a CPU profile",
		save(t, "cpu", nil):  "p has no samples",
		"production_test.go": "p is not a profile of pprof",
		"missing":            "open missing",
	} {
		if _, err := Read(file, "p", nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
