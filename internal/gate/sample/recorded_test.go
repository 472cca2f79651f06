package sample

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// recorded returns the benchmarks of a recording.
func recorded(t *testing.T, name string) (fakes []fake) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if fields[0] == "#" {
			continue
		}
		var numbers []float64
		for _, field := range fields[1:] {
			n, err := strconv.Atoi(field)
			if err != nil {
				t.Fatal(err)
			}
			numbers = append(numbers, float64(n))
		}
		f := fake{name: "Benchmark" + fields[0], op: time.Duration(numbers[0]) * time.Microsecond, overhead: time.Duration(numbers[1]) * time.Microsecond}
		f.like = map[string]string{"Parallel": "concurrent", "Long": "sliced"}[fields[0]] // as the meter of time tells them apart
		for _, shift := range numbers[2:] {
			f.recorded = append(f.recorded, shift/1e4)
		}
		fakes = append(fakes, f)
	}
	return fakes
}

// This replays the noise and the costs of the trial's benchmarks within a real budget. In every other run one of them is 5% slower.
func TestRecordedNoiseIsDecidedWithinTheBudget(t *testing.T) {
	for _, c := range []struct {
		recording      string
		budget         time.Duration
		decided, named int // percent
	}{{"idle", 40 * time.Second, 95, 95}, {"neighbour", time.Minute, 85, 90}} {
		t.Run(c.recording, func(t *testing.T) {
			t.Parallel()
			const runs = 400
			all := recorded(t, c.recording)
			var decided, named, passed, alarms int
			for run := range runs {
				fakes, slowed := slices.Clone(all), -1
				if run%2 == 1 {
					slowed = run / 2 % len(all)
					fakes[slowed].ratio = 1.05
				}
				m, alarm := measure(t, uint64(run), c.budget, fakes...), false
				for i, f := range fakes {
					verdict := m.verdict(f.name)
					decided += count(verdict != rule.Inconclusive)
					named += count(i == slowed && verdict == rule.Regressed)
					passed += count(i == slowed && verdict == rule.Unchanged)
					alarm = alarm || i != slowed && verdict == rule.Regressed
				}
				alarms += count(alarm)
			}
			t.Logf("%.1f%% of rows decided; %d of %d slowdowns named, and %d called unchanged; %d of %d runs with a false alarm",
				100*float64(decided)/float64(runs*len(all)), named, runs/2, passed, alarms, runs)
			if 100*decided < c.decided*runs*len(all) || 100*named < c.named*runs/2 || passed > runs/100 || alarms > runs/100 {
				t.Errorf("want %d%% decided and %d%% named, with at most 2%% called unchanged, and a false alarm in 1%%", c.decided, c.named)
			}
		})
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
