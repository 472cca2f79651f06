package history

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/internal/analysis/trend"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

type memoryStore map[string][]byte

func (m memoryStore) Add(_ context.Context, files map[string][]byte) error {
	maps.Copy(m, files)
	return nil
}

func (m memoryStore) Each(_ context.Context, visit func(string, []byte) error) error {
	for _, name := range slices.Sorted(maps.Keys(m)) {
		if err := visit(name, m[name]); err != nil {
			return err
		}
	}
	return nil
}

func load(t testing.TB, store Store, commits int, fill func(n int, run *Run)) *History {
	t.Helper()
	for n := range commits {
		run := runAt(n)
		if fill(n, run); Add(t.Context(), store, []*Run{run}) != nil {
			t.Fatal("the run was not stored")
		}
	}
	h, err := Load(t.Context(), store, everything)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func from(n, first int, factor float64) float64 {
	if n >= first {
		return factor
	}
	return 1
}

func TestAnalyse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := func() float64 { return 0.002 * random.NormFloat64() }
	plain := func(run *Run, unit string, value float64) {
		run.Rows = []Row{{Key: key("BenchmarkA", unit), Value: value}}
	}
	// The machine's own speed varies widely, which a paired run does not feel.
	paired := func(run *Run, base int, ratio float64) {
		run.Base, run.BaseToolchain = fmt.Sprint("c", base), "go1.26"
		run.Rows = []Row{{key("BenchmarkA", rule.Time), 1 + random.Float64(), true, trend.Increment{Size: math.Log(ratio) + noise(), Error: 0.002}}}
	}
	drifted := func(n int) float64 { return math.Pow(1.01, float64(min(max(n-19, 0), 10))) }
	for name, c := range map[string]struct {
		fill func(n int, run *Run)
		want []string
	}{
		"a step and its revert": {func(n int, run *Run) { plain(run, rule.Time, from(n, 20, 1.2)/from(n, 30, 1.2)+noise()) },
			[]string{"improved step -17% c29: c30 to c30", "regressed step 20% c19: c20 to c20"}},
		"two bad days": {func(n int, run *Run) { plain(run, rule.Time, from(n, 20, 1.5)/from(n, 22, 1.5)+noise()) }, nil},
		"a drift":      {func(n int, run *Run) { plain(run, rule.Time, drifted(n)) }, []string{"regressed drift 10% c19: c20 to c29"}},
		"small steps far apart": {func(n int, run *Run) { plain(run, rule.Time, from(n, 15, 1.02)*from(n, 30, 1.02)*from(n, 45, 1.02)) },
			[]string{"regressed drift 6% c14: c15 to c45"}},
		"a rate that falls": {func(n int, run *Run) { plain(run, "items/s", from(n, 20, 0.9)) }, []string{"regressed step -10% c19: c20 to c20"}},
		"a first allocation": {func(n int, run *Run) { plain(run, "allocs/op", from(n, 20, 2)-1) },
			[]string{"regressed step from 0 c19: c20 to c20"}},
		"bytes below the floor": {func(n int, run *Run) { plain(run, "B/op", 8*from(n, 20, 2)) }, nil},
		"counted instructions": {func(n int, run *Run) {
			run.Counter = fmt.Sprint(n >= 40) // and a new counter
			plain(run, rule.Instructions, 500*from(n, 20, 1.02)*from(n, 40, 1.5))
		}, []string{"regressed step 2% c19: c20 to c20"}},
		"instructions that a benchmark reports": {func(n int, run *Run) { plain(run, rule.Instructions, 500*from(n, 20, 1.02)) }, nil},
		"a new machine": {func(n int, run *Run) {
			run.Machine.CPU = fmt.Sprint(n >= 20)
			plain(run, rule.Time, from(n, 20, 2)+noise())
		}, nil},
		"a new toolchain": {func(n int, run *Run) {
			run.Toolchain = fmt.Sprint(n >= 20)
			plain(run, "allocs/op", from(n, 20, 2))
		}, nil},
		"machines that take turns": {func(n int, run *Run) {
			run.MachineName = fmt.Sprint(n % 2)
			plain(run, rule.Time, float64(1+n%2)*from(n, 20, 1.1))
		}, []string{"regressed step 10% c18: c20 to c20"}},
		"paired with each parent": {func(n int, run *Run) { paired(run, n-1, from(n, 40, 1.2)/from(n, 41, 1.2)*drifted(n)/drifted(n-1)) },
			[]string{"regressed step 20% c39: c40 to c40", "regressed drift 10% c19: c20 to c29"}},
		"paired with one base": {func(n int, run *Run) { paired(run, -1, from(n, 20, 1.1)) }, []string{"regressed step 10% c19: c20 to c20"}},
		"paired with an older commit": {func(n int, run *Run) { paired(run, n-3, from(n, 21, 1.2)/from(n, 24, 1.2)) },
			[]string{"regressed step 20% c20: c23 to c23"}},
		"paired across a new toolchain": {func(n int, run *Run) {
			paired(run, n-1, from(n, 20, 1.2)/from(n, 21, 1.2))
			run.Toolchain, run.BaseToolchain = fmt.Sprint(n >= 20), fmt.Sprint(n > 20)
		}, nil},
	} {
		random = rand.New(rand.NewPCG(1, 2))
		var got []string
		for _, f := range load(t, memoryStore{}, 60, c.fill).Analyse(rule.DefaultThresholds()) {
			size := "from 0"
			if f.Change != nil {
				size = fmt.Sprintf("%.0f%%", 100**f.Change)
			}
			got = append(got, fmt.Sprintf("%s %s %s %s: %s to %s", f.Verdict, f.Kind, size, f.Since, f.First, f.Last))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

// BenchmarkLoadAndAnalyse reads 1,000 commits of 500 benchmarks in three units. TENSORBENCH_TEST_HISTORY keeps the folder.
func BenchmarkLoadAndAnalyse(b *testing.B) {
	random, store := rand.New(rand.NewPCG(1, 2)), Folder(b.TempDir())
	if dir := os.Getenv("TENSORBENCH_TEST_HISTORY"); dir != "" {
		store = Folder(dir)
	}
	load(b, store, 1000, func(n int, run *Run) {
		for i := range 500 {
			name, level := fmt.Sprintf("BenchmarkCodec%d/size=1024", i), from(n, 20*i+10, 1.1)
			for _, unit := range []string{rule.Time, "B/op", "allocs/op"} {
				run.Rows = append(run.Rows, Row{Key: key(name, unit), Value: 1000 * level * (1 + 0.01*random.NormFloat64())})
			}
		}
	})
	for b.Loop() {
		h, err := Load(b.Context(), store, everything)
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(len(h.Analyse(rule.DefaultThresholds()))), "changes")
	}
}

func TestAProgramsStepsCountFromTheirFloor(t *testing.T) {
	h := load(t, memoryStore{}, 3, func(n int, run *Run) {
		run.Base, run.BaseToolchain, run.Rows = runAt(n-1).Commit, run.Toolchain, nil
		for unit, before := range map[string]float64{rule.Size: 2 << 20, rule.InitTime: 30e-6, rule.InitBytes: 1000} {
			row := Row{Key: record.Key{Name: "BenchmarkProgram/app", Unit: unit}, Value: before * from(n, 1, 3), Paired: true}
			if n == 1 {
				row.Increment = trend.Increment{Size: math.Log(3), Confirmed: unit == rule.Size}
			}
			run.Rows = append(run.Rows, row)
		}
	})
	if got := h.Analyse(rule.DefaultThresholds()); len(got) != 1 || got[0].Unit != rule.Size || math.Abs(*got[0].Change-2) > 1e-3 {
		t.Errorf("got %+v", got)
	}
}
