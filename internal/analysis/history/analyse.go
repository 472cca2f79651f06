package history

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/analysis/trend"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Finding is a change of one row in the code's history.
type Finding struct {
	record.Key
	Kind    string `json:"kind"`    // step or drift
	Verdict string `json:"verdict"` // regressed or improved
	// Change is a share, or nil from zero.
	Change *float64 `json:"change"`
	// Since is the last commit before the change, and First to Last are those that show it.
	Since string `json:"since"`
	First string `json:"first"`
	Last  string `json:"last"`
	// Commits counts the recorded ones from First to Last.
	Commits int    `json:"commits"`
	Subject string `json:"subject"` // of First

	sinceRun, firstRun, lastRun int32
}

// Runs returns the indexes of the last run before it, which may be -1, and of the run at Last.
func (f Finding) Runs() (since, last int) { return int(f.sinceRun), int(f.lastRun) }

// analysis holds what all series share.
type analysis struct {
	*History
	better map[string]string
	// By run: runs with one number have values, or changes from their base, that can be compared.
	environment, reference []int
	// counter is environment for rows of instructions.
	counter []int
	// pinned runs share their base with enough others to be read as levels.
	pinned []bool
	// basePosition is the last run of a run's base commit, or -1.
	basePosition []int32
}

// Analyse finds the steps and drifts past the thresholds, the newest first.
func (h *History) Analyse(thresholds rule.Thresholds) []Finding {
	a := h.newAnalysis()
	timed := map[[2]string]bool{}
	for _, s := range h.Series {
		timed[[2]string{s.Package, s.Name}] = timed[[2]string{s.Package, s.Name}] || s.Unit == rule.Time
	}
	findings := []Finding{}
	for _, s := range h.Series {
		threshold := thresholds.Of(s.Unit, slices.ContainsFunc(s.Points, func(p Point) bool { return h.Runs[p.Run].Counter != "" }))
		if r := rule.For(s.Unit, benchtext.Unit{Better: a.better[s.Unit]}, timed[[2]string{s.Package, s.Name}], threshold); r.Gated {
			findings = append(findings, a.findingsOf(s, r)...)
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.lastRun, a.lastRun) })
	return findings
}

func (h *History) newAnalysis() *analysis {
	a := &analysis{History: h, better: map[string]string{}}
	numbers, lastRun, heads := map[string]int{}, map[string]int32{}, map[int]map[string]bool{}
	number := func(key string) int {
		if _, ok := numbers[key]; !ok {
			numbers[key] = len(numbers)
		}
		return numbers[key]
	}
	for i := range h.Runs {
		run := &h.Runs[i]
		maps.Copy(a.better, run.Better)
		lastRun[run.Commit] = int32(i)
		name := run.Environment()
		environment, reference := number(name), number(name+"\n"+run.Base+"\n"+run.BaseToolchain)
		a.environment, a.reference = append(a.environment, environment), append(a.reference, reference)
		a.counter = append(a.counter, number(name+"\ncounted by "+run.Counter))
		if heads[reference] == nil {
			heads[reference] = map[string]bool{}
		}
		heads[reference][run.Commit] = true
	}
	for i := range h.Runs {
		position, known := lastRun[h.Runs[i].Base]
		if !known {
			position = -1
		}
		a.pinned, a.basePosition = append(a.pinned, len(heads[a.reference[i]]) >= trend.MinLevels), append(a.basePosition, position)
	}
	return a
}

// goesByValue is false for a paired run, which is read by its change, as the machine cancels in that.
// A benchmark's memory is the same on any day, so it always goes by values.
func goesByValue(s *Series, r rule.Rule, p Point) bool {
	return !p.Paired || r.Memory && !rule.IsOfProgram(s.Unit)
}

func (a *analysis) findingsOf(s *Series, r rule.Rule) (findings []Finding) {
	var chain []Point
	groups, environment := map[int][]Point{}, a.environment
	if s.Unit == rule.Instructions {
		environment = a.counter
	}
	for _, p := range s.Points {
		switch {
		case goesByValue(s, r, p):
			if !math.IsNaN(p.Value) {
				groups[environment[p.Run]] = append(groups[environment[p.Run]], p)
			}
		case !a.pinned[p.Run]:
			chain = append(chain, p)
		case !math.IsInf(float64(p.Error), 1):
			p.Value = math.Exp(float64(p.Size))
			groups[a.reference[p.Run]] = append(groups[a.reference[p.Run]], p)
		}
	}
	findings = a.inChain(s, r, chain)
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		others := len(findings)
		for _, f := range a.inLevels(s, r, groups[key]) {
			// Machines that take turns each see the same change.
			if !slices.ContainsFunc(findings[:others], func(o Finding) bool { return sameChange(o, f) }) {
				findings = append(findings, f)
			}
		}
	}
	return findings
}

func sameChange(x, y Finding) bool {
	return x.Verdict == y.Verdict && x.sinceRun < y.lastRun && y.sinceRun < x.lastRun
}

// byCommit cuts points into the runs of each commit.
func (a *analysis) byCommit(points []Point) (commits [][]Point) {
	start := 0
	for i := 1; i <= len(points); i++ {
		if i == len(points) || a.Runs[points[i].Run].Commit != a.Runs[points[start].Run].Commit {
			commits, start = append(commits, points[start:i]), i
		}
	}
	return commits
}

func (a *analysis) inLevels(s *Series, r rule.Rule, points []Point) (findings []Finding) {
	commits := a.byCommit(points)
	values := make([]float64, len(commits))
	for i, runs := range commits {
		if values[i] = runs[0].Value; len(runs) > 1 {
			var repeated []float64
			for _, p := range runs {
				repeated = append(repeated, p.Value)
			}
			values[i] = stats.Median(repeated)
		}
	}
	// asinh is a logarithm that also takes zero.
	to, from := math.Log, math.Exp
	if slices.Min(values) <= 0 {
		unit := cmp.Or(r.Floor, max(slices.Max(values), -slices.Min(values))/1000, 1)
		to = func(v float64) float64 { return math.Asinh(v / unit) }
		from = func(y float64) float64 { return math.Round(1e6*math.Sinh(y)) / 1e6 * unit }
	}
	for i, v := range values {
		values[i] = to(v)
	}
	for _, c := range trend.Levels(values, math.Log1p(r.Threshold)) {
		f := a.describe(s, r, commits[c.First:c.Last+1], from(c.From), from(c.To))
		f.sinceRun = commits[c.First-1][0].Run
		f.Since = a.Runs[f.sinceRun].Commit
		if f.Verdict != rule.Unchanged {
			findings = append(findings, f)
		}
	}
	return findings
}

func (a *analysis) inChain(s *Series, r rule.Rule, points []Point) (findings []Finding) {
	var commits [][]Point
	var increments []trend.Increment
	for _, runs := range a.byCommit(points) {
		p := slices.MinFunc(runs, func(a, b Point) int { return cmp.Compare(a.Error, b.Error) })
		run := &a.Runs[p.Run]
		// A base from before the last commit would count that one's change again.
		overlaps := len(commits) > 0 && (a.basePosition[p.Run] >= 0 && a.basePosition[p.Run] < commits[len(commits)-1][0].Run ||
			run.Base == a.Runs[commits[len(commits)-1][0].Run].Base)
		if run.Toolchain == run.BaseToolchain && !overlaps {
			commits = append(commits, []Point{p})
			increments = append(increments, trend.Increment{Size: float64(p.Size), Error: float64(p.Error), Confirmed: p.Confirmed})
		}
	}
	for _, c := range trend.Increments(increments, math.Log1p(r.Threshold)) {
		f := a.describe(s, r, commits[c.First:c.Last+1], 1, math.Exp(c.To))
		f.sinceRun, f.Since = f.firstRun-1, a.Runs[f.firstRun].Base
		if f.Verdict != rule.Unchanged {
			findings = append(findings, f)
		}
	}
	return findings
}

func (a *analysis) describe(s *Series, r rule.Rule, commits [][]Point, before, after float64) Finding {
	f := Finding{Key: s.Key, Kind: "step", Commits: len(commits), firstRun: commits[0][0].Run, lastRun: commits[len(commits)-1][0].Run}
	if len(commits) > 1 {
		f.Kind = "drift"
	}
	f.First, f.Subject, f.Last = a.Runs[f.firstRun].Commit, a.Runs[f.firstRun].Subject, a.Runs[f.lastRun].Commit
	// A floor is in the row's unit, and changes are ratios.
	last := s.Points[slices.IndexFunc(s.Points, func(p Point) bool { return p.Run == f.lastRun })]
	if r.Floor > 0 && !goesByValue(s, r, last) && !math.IsNaN(last.Value) {
		before, after = before/after*last.Value, last.Value
	}
	e := stats.Estimate{Base: before, Head: after}.Point()
	_, _, f.Change, _, _ = e.Figures()
	f.Verdict = r.Judge(e)
	return f
}
