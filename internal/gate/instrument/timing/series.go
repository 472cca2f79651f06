package timing

import (
	"math"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/sequential"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

const (
	// A short sample has a few turns at least. Past the upper limit, another layout tells more than more time.
	leastShort, mostShort = 4 * time.Millisecond, 50 * time.Millisecond
	leastScreen           = 1500 * time.Microsecond
	leastLong             = 200 * time.Millisecond
	// turnOverhead is what a pair costs beside its two runs.
	turnOverhead = 3 * time.Millisecond
	// mostSizings ends the search for a b.N that lasts long enough, which a benchmark that ignores b.N never has.
	mostSizings = 5
)

// series is the pairs of one case.
type series struct {
	*plan.Case
	function   *function
	trial      sequential.Trial
	need       sequential.Need
	exhaustive bool
	rule       func(*plan.Case, string) rule.Rule
	lost       map[string][2]int // by unit, the samples of each side that are missing or not finite

	share   time.Duration    // of the budget, if all had the same
	lengths [3]time.Duration // by sequential.Length, as are the next three
	paces   [3][2]plan.Pace
	sizings [3]int
	uses    [3][mostLayouts]int

	screened bool
	// reference is its last pair after its siblings had run.
	reference [2]*plan.Result
	// lead is what its siblings add to a round. It is 0 unless its speed was seen to differ without them.
	lead    time.Duration
	spent   time.Duration
	failure string
}

// begin chooses the lengths that suit its share of the budget.
func (s *series) begin(share, timeout time.Duration) {
	s.share = share
	full := min(plan.FullLength, timeout/4)
	s.lengths = [...]time.Duration{min(max(share/60, leastShort), mostShort, full), min(max(share/12, leastLong), full), full}
	// Among thousands, screening all of them must still leave most of the budget.
	s.lengths[sequential.Short] = min(s.lengths[sequential.Short], max(share/20, leastScreen))
	if share > 4*full {
		s.lengths[sequential.Long] = full
	}
	// The head ran under a probe, which slows each system call.
	base, head := s.First[plan.Base], *s.First[plan.Head]
	head.Wall = min(head.Wall, head.Timed+2*(base.Wall-base.Timed))
	for length := range s.paces {
		s.paces[length] = [2]plan.Pace{{First: base}, {First: &head}}
	}
	s.need = s.trial.Need()
}

// runs returns how each side runs. They do the same iterations, so that a cost
// that depends on b.N cancels, unless the faster one would then be much too short.
func (s *series) runs(length sequential.Length) [2]worker.Run {
	var runs [2]worker.Run
	for side, pace := range s.paces[length] {
		runs[side] = pace.Run(s.lengths[length])
		if last := pace.Last; last != nil && s.sizings[length] == 0 && runs[side].Iterations < last.Iterations*3/2 && runs[side].Iterations > last.Iterations*2/3 {
			runs[side].Iterations = last.Iterations
		}
	}
	fewer, more := runs[plan.Base], runs[plan.Head]
	if fewer.Iterations > more.Iterations {
		fewer, more = more, fewer
	}
	if fewer.Iterations > 0 && more.Iterations <= 2*fewer.Iterations {
		return [2]worker.Run{fewer, fewer}
	}
	return runs
}

// cost returns about how long a pair takes.
func (s *series) cost(length sequential.Length) time.Duration {
	cost := turnOverhead
	for _, pace := range s.paces[length] {
		cost += 2*pace.Setup() + max(s.lengths[length], plan.Seconds(pace.PerIteration()))
	}
	return cost
}

// take learns from a pair, and adds it to the trial if it had the right length.
func (s *series) take(length sequential.Length, layout int, runs [2]worker.Run, results [2]*plan.Result) {
	paces := &s.paces[length]
	for side := range paces {
		paces[side].Last = results[side]
	}
	lasted := func(length time.Duration) bool {
		if runs[plan.Base].Iterations == runs[plan.Head].Iterations {
			return paces[plan.Base].Lasted(length) || paces[plan.Head].Lasted(length)
		}
		return paces[plan.Base].Lasted(length) && paces[plan.Head].Lasted(length)
	}
	cut := results[plan.Base].Cut || results[plan.Head].Cut
	sized := !cut && (lasted(s.lengths[length]) || s.sizings[length] >= mostSizings)
	s.screened = s.screened || !cut && lasted(s.lengths[sequential.Short]) || sized
	s.sharePace(length)
	if !sized {
		if s.sizings[length]++; !cut {
			s.suspect(results)
		}
		return
	}
	if s.sizings[length] < mostSizings {
		s.sizings[length] = 0
	}
	pairs := pairsOf(results)
	s.updateRows(results, pairs)
	// Where package testing chose each side's b.N, a count that is spread over the iterations differs for that reason alone.
	if runs[plan.Head].Iterations == 0 || runs[plan.Base].Iterations == 0 {
		defer s.suspect(results)
		for _, row := range s.trial.Rows {
			if row.Rule.Memory {
				delete(pairs, row.Unit)
			}
		}
	}
	// A slow benchmark's every pair is a long one too, and a long pair may be all that go test does.
	if length == sequential.Short {
		s.add(length, layout, pairs)
	}
	switch {
	case length == sequential.Full || lasted(s.lengths[sequential.Full]) && lasted(3*s.lengths[sequential.Full]/2) || s.lengths[length] == s.lengths[sequential.Full]:
		s.add(sequential.Full, layout, pairs)
	case length == sequential.Long || lasted(3*s.lengths[sequential.Long]/2):
		s.add(sequential.Long, layout, pairs)
	}
	s.need = s.trial.Need()
}

// updateRows follows a benchmark that reports other units in a real run than in one iteration.
func (s *series) updateRows(results [2]*plan.Result, pairs map[string]stats.Pair) {
	known, alpha := map[string]bool{}, 1.0
	for _, row := range s.trial.Rows {
		known[row.Unit], alpha = true, min(alpha, row.Alpha)
		if _, ok := pairs[row.Unit]; ok {
			continue
		}
		lost := s.lost[row.Unit]
		for side, result := range results {
			if value, ok := result.Values[row.Unit]; !ok || !finite(value) {
				lost[side]++
			}
		}
		if s.lost[row.Unit] = lost; max(lost[plan.Base], lost[plan.Head]) >= sequential.FirstLook && row.Result().Estimate.N == 0 {
			row.Rule.Gated = false // or it would stay open for the whole budget
		}
	}
	for _, unit := range results[plan.Head].Units {
		if _, ok := pairs[unit]; ok && !known[unit] {
			s.trial.Rows = append(s.trial.Rows, &sequential.Row{Unit: unit, Rule: s.rule(s.Case, unit), Alpha: alpha / 10})
		}
	}
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func (s *series) add(length sequential.Length, layout int, pairs map[string]stats.Pair) {
	s.uses[length][layout]++
	s.trial.Add(length, layout, pairs)
}

// sharePace passes what one length has shown to the others.
func (s *series) sharePace(from sequential.Length) {
	for length := range s.paces {
		// The first iteration of a process can be far slower than the rest.
		alone := s.paces[length][plan.Head].Last != nil && s.paces[length][plan.Head].Last.Iterations == 1
		if longer := sequential.Length(length) > from; longer && s.trial.Rounds(sequential.Length(length)) == 0 && s.sizings[length] == 0 || !longer && alone {
			s.paces[length] = s.paces[from]
		}
	}
	if from != sequential.Short || s.trial.Rounds(from) > 0 || s.Reach == plan.Setup {
		return
	}
	// A sample should not be shorter than the setup that it pays for, and must outweigh setup that is inside the timer.
	const outweigh = 50
	for _, pace := range s.paces[from] {
		inside := pace.First.Timed - plan.Seconds(2*pace.PerIteration())
		s.lengths[from] = max(s.lengths[from], min(pace.Setup(), s.lengths[sequential.Long]), min(outweigh*inside, 4*mostShort, s.lengths[sequential.Long]/4))
	}
}

// suspect notes what the first pairs point to, so that the largest regressions are sampled first.
func (s *series) suspect(results [2]*plan.Result) {
	if s.trial.Rounds(sequential.Short) > 1 {
		return
	}
	s.need.Size = 0
	pairs := pairsOf(results)
	for _, row := range s.trial.Rows {
		if p, ok := pairs[row.Unit]; ok && row.Rule.Judge(stats.Estimate{Base: p.Base, Head: p.Head}.Point()) == rule.Regressed {
			s.need.Size = max(s.need.Size, min(math.Abs(math.Log(math.Abs(p.Head/p.Base))), 1))
		}
	}
}

// pairsOf returns the units that are finite on both sides.
func pairsOf(results [2]*plan.Result) map[string]stats.Pair {
	pairs := map[string]stats.Pair{}
	for unit, base := range results[plan.Base].Values {
		head, ok := results[plan.Head].Values[unit]
		if ok && finite(base) && finite(head) {
			pairs[unit] = stats.Pair{Base: base, Head: head, Iterations: float64(results[plan.Head].Iterations)}
		}
	}
	return pairs
}

// cleared reports whether only its setup is reached, and its pairs so far show no regression.
func (s *series) cleared() bool {
	if s.Reach != plan.Setup || !s.screened {
		return s.Reach == plan.Setup && s.Remote
	}
	return s.need.Size == 0 || s.trial.Rounds(sequential.Short) >= 2*sequential.FirstLook && s.need.Chance < likely
}
