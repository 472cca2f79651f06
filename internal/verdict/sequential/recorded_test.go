package sequential

import (
	"math/rand/v2"
	"os"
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
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if fields[0] == "#" {
			continue
		}
		w := world{ratio: ratio}
		for _, field := range fields[1:] {
			shift, err := strconv.Atoi(field)
			if err != nil {
				t.Fatal(err)
			}
			w.recorded = append(w.recorded, float64(shift)/1e4)
		}
		worlds = append(worlds, w)
	}
	return worlds
}

func TestEarlyStoppingOnRecordedNoise(t *testing.T) {
	for _, recording := range []string{"idle", "neighbour"} {
		t.Run(recording, func(t *testing.T) {
			t.Parallel()
			const runs = 200
			r, worlds := rand.New(rand.NewPCG(3, 4)), recordedWorlds(t, recording, 1)
			falseAlarms := 0
			for range runs {
				for _, w := range worlds {
					if result, _ := w.run(r, rule.DefaultThreshold, rule.Alpha/float64(len(worlds))); result.Verdict == rule.Regressed {
						falseAlarms++
					}
				}
			}
			if falseAlarms > runs/100 {
				t.Errorf("%d false alarms in %d runs of %d rows", falseAlarms, runs, len(worlds))
			}

			verdicts := map[string]int{}
			for _, w := range recordedWorlds(t, recording, 1.1) {
				for range 10 {
					result, _ := w.run(r, rule.DefaultThreshold, rowAlpha)
					verdicts[result.Verdict]++
				}
			}
			if verdicts[rule.Regressed] < 9*len(worlds) || verdicts[rule.Unchanged] > 0 {
				t.Errorf("verdicts on a slowdown of 10%%: %v", verdicts)
			}
		})
	}
}
