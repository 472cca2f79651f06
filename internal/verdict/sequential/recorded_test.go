package sequential

import (
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// recordedWorlds returns a world for each benchmark of a recording.
func recordedWorlds(t *testing.T, name string, ratio float64) (worlds []world) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	visits := map[string][][]float64{}
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if fields[0] == "#" {
			continue
		}
		var shifts []float64
		for _, field := range fields[1:] {
			shift, err := strconv.Atoi(field)
			if err != nil {
				t.Fatal(err)
			}
			shifts = append(shifts, float64(shift)/1e4)
		}
		visits[fields[0]] = append(visits[fields[0]], shifts)
	}
	for _, benchmark := range slices.Sorted(maps.Keys(visits)) {
		worlds = append(worlds, world{ratio: ratio, recorded: visits[benchmark]})
	}
	return worlds
}

func TestEarlyStoppingOnRecordedNoise(t *testing.T) {
	for _, recording := range []string{"idle", "neighbour"} {
		t.Run(recording, func(t *testing.T) {
			t.Parallel()
			const runs = 100
			r, worlds := rand.New(rand.NewPCG(3, 4)), recordedWorlds(t, recording, 1)
			falseAlarms, held := 0, 0
			for range runs {
				for _, w := range worlds {
					row, _ := w.run(r, rule.DefaultThreshold, rule.Alpha/float64(len(worlds)))
					if row.Verdict == rule.Regressed {
						falseAlarms++
					}
					if row.Estimate.Lo <= 0 && 0 <= row.Estimate.Hi {
						held++
					}
				}
			}
			if falseAlarms > runs/100 || held < runs*len(worlds)*99/100 {
				t.Errorf("%d false alarms in %d runs of %d rows; %d intervals held", falseAlarms, runs, len(worlds), held)
			}

			verdicts := map[string]int{}
			for _, w := range recordedWorlds(t, recording, 1.1) {
				for range 10 {
					row, _ := w.run(r, rule.DefaultThreshold, rowAlpha)
					verdicts[row.Verdict]++
				}
			}
			if verdicts[rule.Regressed] < 9*len(worlds) || verdicts[rule.Unchanged] > 0 {
				t.Errorf("verdicts on a slowdown of 10%%: %v", verdicts)
			}
		})
	}
}
