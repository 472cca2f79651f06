package bisect

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
	"github.com/tensorbench/tensorbench/results"
)

// line is commits 0 to 32, which are 10% slower from culprit on.
type line struct {
	culprit int
	broken  []int
	noise   float64
	random  *rand.Rand
	// lie is a commit that the first time seems as slow as the last.
	lie int
}

func number(commit string) int { n, _ := strconv.Atoi(commit); return n }

func (l *line) search() Search {
	return Search{
		Good: "0", Bad: "32", Threshold: rule.DefaultThreshold, Measure: l.measure,
		Parents: func(_ context.Context, commit string) ([]string, error) {
			return []string{strconv.Itoa(number(commit) - 1)}, nil
		},
		Between: func(_ context.Context, good []string, bad string) (commits []string, _ error) {
			from, to := number(slices.MaxFunc(good, func(a, b string) int { return number(a) - number(b) })), number(bad)
			for n := from + 1; n <= to; n++ {
				commits = append(commits, strconv.Itoa(n))
			}
			offCentre := func(commit string) float64 { return math.Abs(float64(2*number(commit) - from - to)) }
			slices.SortStableFunc(commits, func(a, b string) int { return cmp.Compare(offCentre(a), offCentre(b)) })
			return commits, nil
		},
	}
}

func (l *line) measure(_ context.Context, q Question) ([]results.Row, error) {
	if slices.Contains(l.broken, number(q.Head)) {
		return []results.Row{{Verdict: results.Failed, Gated: true}}, nil
	}
	truth := 0.0
	if number(q.Base) < l.culprit && l.culprit <= number(q.Head) {
		truth = 0.1
	} else if number(q.Head) == l.lie {
		truth, l.lie = 0.1, 0
	}
	noise := l.noise / math.Sqrt(float64(q.Effort))
	change := truth + noise*l.random.NormFloat64()
	e := stats.Estimate{Base: 1, Head: 1 + change, Lo: change - 2.5*noise, Hi: change + 2.5*noise}
	row := results.Row{Name: "BenchmarkA", Unit: rule.Time, Gated: true, Verdict: results.Verdict(rule.Rule{Gated: true, Threshold: q.Threshold}.Judge(e))}
	row.Base, row.Head, row.Change, row.CI, row.P = e.Figures()
	return []results.Row{row}, nil
}

func TestNamesTheCulpritThroughNoise(t *testing.T) {
	const runs = 640
	random, right, misled := rand.New(rand.NewPCG(1, 2)), 0, 0
	for i := range runs {
		l := &line{culprit: 1 + i%32, noise: 0.025, random: random}
		r, err := l.search().Run(t.Context())
		switch {
		case err == nil && r.Commit == strconv.Itoa(l.culprit):
			right++
		case err == nil && r.Confirmed:
			misled++
		}
	}
	if right < runs*97/100 || misled > runs/100 {
		t.Errorf("right in %d of %d, and sure of a wrong commit in %d", right, runs, misled)
	}
}

func TestRecoversFromAWrongStep(t *testing.T) {
	r, err := (&line{culprit: 27, lie: 16, random: rand.New(rand.NewPCG(1, 2))}).search().Run(t.Context())
	if err != nil || r.Commit != "27" || !r.Confirmed || r.Steps[0].Status != bad {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestSkipsBrokenCommits(t *testing.T) {
	l := &line{culprit: 22, broken: []int{12, 13, 14, 15, 16, 17, 18, 19}, random: rand.New(rand.NewPCG(1, 2))}
	if r, err := l.search().Run(t.Context()); err != nil || r.Commit != "22" {
		t.Errorf("got %+v, %v", r, err)
	}
	l.broken = []int{21, 22}
	r, err := l.search().Run(t.Context())
	if err != nil || r.Commit != "" || !slices.Equal(slices.Sorted(slices.Values(r.Candidates)), []string{"21", "22", "23"}) {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestASkippedBenchmarkAnswersForItsSubBenchmarks(t *testing.T) {
	for name, want := range map[string]results.Verdict{
		"BenchmarkA": results.Unchanged, "BenchmarkA-2": results.Unchanged, "BenchmarkA/x": results.Unchanged,
		"BenchmarkA/y-2": results.Failed, "Benchmark": results.Failed,
	} {
		s := Search{Measure: func(context.Context, Question) ([]results.Row, error) {
			return []results.Row{{Name: name, Unit: "sec/op", Verdict: results.Unchanged, Evidence: results.Unreached}}, nil
		}}
		if got, err := s.measure(t.Context(), Question{Row: &results.Row{Name: "BenchmarkA/x-2", Unit: "B/op"}}); err != nil || got.Verdict != want {
			t.Errorf("%s: got %s, %v", name, got.Verdict, err)
		}
	}
}
