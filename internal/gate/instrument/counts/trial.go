package counts

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

const (
	// confirmingRepeats is what a change needs. A map's seed can give a count two
	// levels, and fewer samples would too often have one level on each side.
	confirmingRepeats = 5
	mostRepeats       = 20
)

// looks are the numbers of samples a side at which a row is judged.
var looks = []int{2, 3, confirmingRepeats, 8, 12, mostRepeats}

// trial is the counts of one benchmark.
type trial struct {
	*plan.Case
	rule     rule.Rule
	alpha    float64
	headOnly bool
	tooSlow  bool // for the budget, so it is not tried
	wants    time.Duration
	repeats  int // if not 0, the samples that are asked for

	mu         sync.Mutex
	iterations [2]int // 0 until a process has found them
	sized      bool   // both sides now take those of the head
	samples    [2][]float64
	sums       [2]plan.Count // of all samples
	spent      time.Duration
	trouble    string
	timedOut   bool

	looked   int // how many of the looks
	estimate stats.Estimate
	settled  bool
}

func (t *trial) restart() {
	t.iterations, t.sized, t.samples, t.sums, t.trouble, t.looked, t.estimate = [2]int{}, false, [2][]float64{}, [2]plan.Count{}, "", 0, stats.Estimate{}
}

func (t *trial) spend(cost time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spent += cost
}

func (t *trial) fail(side int, why string, timedOut bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.trouble, t.timedOut = fmt.Sprintf("it could not be counted in %s: %s", t.Package.Targets[side].Tree.Name, plan.FirstLines(why, 4)), timedOut
}

// add takes the instructions of all iterations but one.
func (t *trial) add(side, iterations int, count plan.Count) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.iterations[side], t.samples[side] = iterations, append(t.samples[side], float64(count.Total)/float64(iterations-1))
	t.sums[side].Add(count)
}

// wanted returns how many samples a side it needs for its next look, or 0.
func (t *trial) wanted() int {
	switch {
	case t.settled || t.tooSlow || t.trouble != "" || t.looked == len(looks):
		return 0
	case t.headOnly:
		return max(t.repeats, 1)
	}
	return looks[t.looked]
}

// lacks returns how many samples of that side to take now.
func (t *trial) lacks(side int) int {
	switch {
	case t.headOnly && side == plan.Base:
		return 0
	case !t.sized:
		return 1
	}
	return t.wanted() - len(t.samples[side])
}

// goal returns the iterations of the next sample, or 0 if it is to find them.
func (t *trial) goal() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Test != nil {
		return 2 // each call of the edited code switches the timer
	}
	if !t.sized {
		return 0
	}
	return t.iterations[plan.Head]
}

// look judges the row if it has the samples for that. As for time, a change must
// show at the row's part of the error rate, and the lack of one at the whole rate.
func (t *trial) look() {
	if t.sized = true; t.iterations[plan.Base] != t.iterations[plan.Head] {
		t.samples[plan.Base], t.sums[plan.Base] = nil, plan.Count{} // the cost of an iteration may depend on their number
	}
	base, head := t.samples[plan.Base], t.samples[plan.Head]
	if t.wanted() == 0 || len(head) < t.wanted() || !t.headOnly && len(base) < t.wanted() {
		return
	}
	if t.headOnly || t.ignoresIterations() {
		t.estimate, t.settled = stats.Estimate{Head: max(stats.Median(head), 0), N: len(head)}, true
		return
	}
	t.looked++
	t.estimate = stats.Repeats(base, head, t.alpha/float64(len(looks)))
	if judged := t.rule.Judge(t.estimate); judged == rule.Regressed || judged == rule.Improved {
		t.settled = len(head) >= confirmingRepeats
	} else if e := stats.Repeats(base, head, 2*rule.Alpha/float64(len(looks))); t.rule.Judge(e) == rule.Unchanged {
		t.estimate, t.settled = e, true
	}
}

// ignoresIterations reports whether neither side has executed an instruction for each further iteration.
func (t *trial) ignoresIterations() bool {
	return !t.headOnly && stats.Median(t.samples[plan.Base]) < 1 && stats.Median(t.samples[plan.Head]) < 1
}

func (t *trial) evidence(symbols [2]*table) *plan.Evidence {
	e := &plan.Evidence{Spent: t.spent}
	r := plan.Reading{Evidence: verdict.Evidence{Unit: rule.Instructions, Rule: t.rule, Estimate: t.estimate, Added: t.headOnly, Open: !t.settled}}
	switch {
	case t.trouble != "":
		r.Note, r.Estimate = t.trouble, stats.Estimate{}
	case t.headOnly:
		for _, sample := range t.samples[plan.Head] {
			r.Groups = append(r.Groups, stats.Group{{Head: math.Max(sample, 0), Iterations: float64(t.iterations[plan.Head])}})
		}
		if r.Exact = t.settled; t.repeats == 0 {
			r.Groups = nil
		}
	case t.settled && t.ignoresIterations():
		r.Rule.Gated, r.Estimate, r.Note = false, stats.Estimate{}, "its count does not grow with b.N"
	case t.settled:
		r.Exact = true
		if samples := len(t.samples[plan.Head]); t.estimate.Lo > 0 && t.sums[plan.Head].Costs != nil {
			e.Iterations = samples * (t.iterations[plan.Head] - 1)
			for side := range e.Profiles {
				e.Profiles[side] = symbols[side].profile(t.sums[side])
			}
		}
	case t.looked == len(looks):
		all := slices.Concat(t.samples[:]...)
		r.Note = fmt.Sprintf("its count varies from %.4g to %.4g between processes, as map seeds and goroutines make it do: give %s a threshold of its own in the policy",
			slices.Min(all), slices.Max(all), rule.Instructions)
	case t.Reach == plan.Setup && t.looked == 0:
		r.Skipped, r.Note = true, "changed code runs only before its timer starts"
	case t.tooSlow:
		r.Note, e.Wants = fmt.Sprintf("one run takes %v, so under callgrind it needs a --budget of about %v", t.First[plan.Head].Wall.Round(time.Millisecond), t.wants.Round(time.Second)), t.wants
	default:
		r.Note, e.Wants = "there was no time to count it often enough"+plan.MoreBudget, leastTime+2*t.spent+callgrindRuns*t.First[plan.Head].Wall
	}
	e.Readings = []plan.Reading{r}
	return e
}
