package results_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

func FuzzCompare(f *testing.F) {
	samples := strings.Repeat("BenchmarkA-2 1 5 ns/op 0 B/op 3 x/s\nBenchmarkA-2 1 7 ns/op 20 B/op -1 x/s\n", 3)
	f.Add(samples, "Unit x/s assume=exact\n"+samples+"--- FAIL: BenchmarkB\n")
	f.Add("tensorbench-pairs: 1\n"+samples, "tensorbench-pairs: 1\n"+strings.ReplaceAll(samples, "5", "9"))
	f.Fuzz(func(t *testing.T, before, after string) {
		base, errBase := results.Read("old", strings.NewReader(before))
		head, errHead := results.Read("new", strings.NewReader(after))
		if errBase != nil || errHead != nil {
			return
		}
		if same, err := results.Compare(base, base); err != nil || same.Verdict == results.Regressed {
			t.Errorf("against itself: %+v, %v", same, err)
		}
		if c, err := results.Compare(base, head); err == nil {
			if _, err := json.Marshal(c); err != nil || len(c.Benchmarks) == 0 {
				t.Errorf("%+v: %v", c, err)
			}
		}
	})
}
