package trend

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	commits  = 100
	seriesOf = 100 // for each recorded benchmark
)

var threshold = math.Log(1.03)

func recordedLines(t *testing.T, name string) []string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(line string) bool { return line[0] == '#' })
}

// recording is what the gate made of one benchmark, without a change and with one of 5%.
type recording struct {
	name         string
	flat, slowed []Increment
}

func pairedRecordings(t *testing.T, file string) (list []*recording) {
	for _, line := range recordedLines(t, file) {
		var name, truth string
		var inc Increment
		if _, err := fmt.Sscan(line, &name, &truth, &inc.Size, &inc.Error, &inc.Confirmed); err != nil {
			t.Fatal(err)
		}
		if len(list) == 0 || list[len(list)-1].name != name {
			list = append(list, &recording{name: name})
		}
		if r := list[len(list)-1]; truth == "slowed" {
			r.slowed = append(r.slowed, inc)
		} else {
			r.flat = append(r.flat, inc)
		}
	}
	return slices.DeleteFunc(list, func(r *recording) bool { return len(r.slowed) == 0 })
}

// noise draws flat runs. Swapping their sides at random makes the truth exactly no change.
func (r *recording) noise(random *rand.Rand) []Increment {
	series := make([]Increment, commits)
	for i := range series {
		series[i] = r.flat[random.IntN(len(r.flat))]
		series[i].Size *= float64(2*random.IntN(2) - 1)
	}
	return series
}

// shape is the true level of a series at a point, counted from its change.
type shape func(since int) float64

func flat(int) float64 { return 0 }

func step(since int) float64 { return math.Log(1.05) * float64(min(max(since+1, 0), 1)) }

// drift is ten commits of 1% each.
func drift(since int) float64 { return math.Log(1.01) * float64(min(max(since+1, 0), 10)) }

// shares holds how many flat series had a false point, how many steps were found
// within two commits, and how many drifts were found as such.
type shares struct{ falsePoints, steps, drifts float64 }

func score(t *testing.T, series int, analyse func(n int, truth shape, at int, random *rand.Rand) []Change) (s shares) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := range series {
		at := 10 + random.IntN(commits-30)
		count := func(truth shape, right func(Change) bool) float64 {
			if slices.ContainsFunc(analyse(n, truth, at, random), right) {
				return 1 / float64(series)
			}
			return 0
		}
		s.falsePoints += count(flat, func(Change) bool { return true })
		s.steps += count(step, func(c Change) bool { return c.To > c.From && c.First >= at-2 && c.Last <= at+2 })
		s.drifts += count(drift, func(c Change) bool { return c.To > c.From && c.Last > c.First && c.First < at+10 && c.Last >= at })
	}
	t.Logf("of %d series: %+.4f", series, s)
	return s
}

func againstEachParent(t *testing.T, file string) shares {
	recordings := pairedRecordings(t, file)
	return score(t, seriesOf*len(recordings), func(n int, truth shape, at int, random *rand.Rand) []Change {
		r := recordings[n%len(recordings)]
		series := r.noise(random)
		for i := range series {
			series[i].Size += truth(i-at) - truth(i-at-1)
		}
		if truth(0) > threshold { // the gate samples a suspect for longer
			series[at] = r.slowed[random.IntN(len(r.slowed))]
		}
		return Increments(series, threshold)
	})
}

func TestRunsAgainstEachParent(t *testing.T) {
	if got := againstEachParent(t, "paired.txt"); got.falsePoints >= 0.01 || got.steps < 0.949 || got.drifts < 0.5 {
		t.Error("too many false points, or too few changes found")
	}
}

func againstOneBase(t *testing.T, file string) shares {
	recordings := pairedRecordings(t, file)
	return score(t, seriesOf*len(recordings), func(n int, truth shape, at int, random *rand.Rand) []Change {
		values := make([]float64, commits)
		for i, inc := range recordings[n%len(recordings)].noise(random) {
			values[i] = truth(i-at) + inc.Size
		}
		return Levels(values, threshold)
	})
}

func TestRunsAgainstOneBase(t *testing.T) {
	if got := againstOneBase(t, "paired.txt"); got.falsePoints >= 0.01 || got.steps < 0.95 || got.drifts < 0.85 {
		t.Error("too many false points, or too few changes found")
	}
}

// A gate that stops once a row is not slower leaves rougher estimates. They must not pass for changes.
func TestRunsThatStoppedEarly(t *testing.T) {
	for _, got := range []shares{againstEachParent(t, "lockstep.txt"), againstOneBase(t, "lockstep.txt")} {
		if got.falsePoints >= 0.01 || got.steps < 0.85 {
			t.Error("too many false points, or too few steps found")
		}
	}
}

// This machine has two speeds, 60% apart, and keeps one for up to a dozen runs.
// Unpaired times cannot show 5% there, but its speed regimes must not pass for changes.
func TestPlainTimesOnASharedMachine(t *testing.T) {
	var recordings [][]float64
	for _, line := range recordedLines(t, "plain.txt") {
		var values []float64
		for field := range strings.FieldsSeq(line) {
			n, err := strconv.Atoi(field)
			if err != nil {
				t.Fatal(err)
			}
			values = append(values, float64(n)/1000)
		}
		recordings = append(recordings, values)
	}
	stretch := func(n int, random *rand.Rand) []float64 {
		recording := recordings[n%len(recordings)]
		return slices.Clone(recording[random.IntN(len(recording)-commits+1):][:commits])
	}
	for _, scale := range []float64{1, 20} { // a step of 5%, and one of 165%
		got := score(t, 500*len(recordings), func(n int, truth shape, at int, random *rand.Rand) []Change {
			values := stretch(n, random)
			for i := range values {
				values[i] += scale * truth(i-at)
			}
			return Levels(values, threshold)
		})
		if got.falsePoints >= 0.01 || scale > 1 && got.steps < 0.8 {
			t.Error("too many false points, or too few changes found")
		}
	}
}

func TestShortAndLongFlatSeries(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, length := range []int{0, 1, MinLevels, 12, 30, 1000} {
		const series = 500
		falsePoints := 0
		for range series {
			values := make([]float64, length)
			for i := range values {
				values[i] = 0.1 * random.NormFloat64() // so much noise that no threshold hides a false point
			}
			falsePoints += min(len(Levels(values, threshold)), 1)
		}
		if falsePoints >= series/100 {
			t.Errorf("%d of %d series of %d points", falsePoints, series, length)
		}
	}
}
