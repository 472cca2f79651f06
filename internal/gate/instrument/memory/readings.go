package memory

import (
	"cmp"
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// leastPeakFloor covers what the runtime and package testing hold on some runs and not on others.
const leastPeakFloor = 32 << 10

// measuring returns the rounds that measured a unit.
func (t *trial) measuring(unit string) []round {
	return slices.DeleteFunc(slices.Clone(t.rounds), func(r round) bool { return !r.measures(unit) })
}

// figures returns one side's figure in each round that has it.
func (t *trial) figures(side int, unit string) (values []float64, sites []memprobe.Site) {
	for _, r := range t.measuring(unit) {
		for _, f := range r.reports[side].Figures() {
			if f.Unit == unit {
				values = append(values, f.Value)
				if len(f.Sites) > 0 {
					sites = f.Sites
				}
			}
		}
	}
	return values, sites
}

func (r round) peakFloor() float64 {
	return float64(max(r.reports[plan.Base].Peak.Resolution, r.reports[plan.Head].Peak.Resolution, leastPeakFloor))
}

// votes judges each round by itself, and groups the rounds' evidence by verdict.
func (t *trial) votes(unit string) map[string][]verdict.Evidence {
	votes, rounds := map[string][]verdict.Evidence{}, t.measuring(unit)
	bases, _ := t.figures(plan.Base, unit)
	heads, _ := t.figures(plan.Head, unit)
	for i := range min(len(bases), len(heads)) {
		e := verdict.Evidence{Unit: unit, Rule: t.rule(t.Case, unit), Estimate: stats.Estimate{Base: bases[i], Head: heads[i]}.Point()}
		if unit == rule.Peak {
			e.Rule.Floor = rounds[i].peakFloor()
		}
		if unit == rule.PeakNative || unit == rule.LeakedNative {
			// A sampled peak reads low by chance, and an allocator grows in steps.
			e.Rule.Floor = max(e.Rule.Floor, bases[i]/4)
		}
		vote := e.Rule.Judge(e.Estimate)
		// An interrupted search may have missed a leak, which must not decide the verdict.
		lower := plan.Head
		if vote == rule.Regressed {
			lower = plan.Base
		}
		if slices.Contains(unitsOf[worker.MeasureLeaks], unit) && rounds[i].reports[lower].Leaks.Interrupted {
			vote = rule.Inconclusive
		}
		votes[vote] = append(votes[vote], e)
	}
	return votes
}

// unsettled reports whether any of the units needs another round.
func (t *trial) unsettled(units ...string) bool {
	return slices.ContainsFunc(units, func(unit string) bool {
		votes := t.votes(unit)
		changed, unchanged := len(votes[rule.Regressed])+len(votes[rule.Improved]), len(votes[rule.Unchanged])
		_, counted := t.leftovers[unit]
		enough := confirmingRounds
		if unit == rule.LeakedNative && unchanged == 0 {
			enough = 2 // each process has confirmed it too
		}
		return !counted && changed+unchanged < enough && (changed > 0 || len(votes[rule.Inconclusive]) > 0 && unchanged == 0)
	})
}

func (t *trial) readings(snapshot *plan.Snapshot) (readings []plan.Reading) {
	for _, unit := range rule.MemoryPassUnits() {
		e := verdict.Evidence{Unit: unit, Rule: t.rule(t.Case, unit)}
		heads, sites := t.figures(plan.Head, unit)
		switch left, counted := t.leftovers[unit]; {
		case slices.Contains(t.First[plan.Head].Units, unit):
			continue // the benchmark reports it by itself
		case counted:
			e = left.Evidence
			e.Note = t.describeSites(snapshot, unit, left.sites)
		case len(t.measuring(unit)) == 0 && !t.Added():
			e.Note = "there was no time to measure its memory" + plan.MoreBudget
		case len(heads) == 0:
			continue // this system has no such figure
		case t.Added():
			e.Added, e.Estimate = true, stats.Estimate{Head: heads[0], N: 1}
		default:
			if e = t.count(unit); !e.Open && e.Rule.Judge(e.Estimate) == rule.Regressed {
				e.Note = t.describeSites(snapshot, unit, sites)
			}
		}
		readings = append(readings, plan.Reading{Evidence: e, Exact: !e.Open && e.Estimate.N > 0, Heap: t.heap(unit)})
	}
	return readings
}

// count returns the middle one of the rounds that decide.
func (t *trial) count(unit string) verdict.Evidence {
	votes := t.votes(unit)
	all := slices.Concat(votes[rule.Unchanged], votes[rule.Regressed], votes[rule.Improved], votes[rule.Inconclusive])
	deciding, note := all, ""
	switch counted := len(all) - len(votes[rule.Inconclusive]); {
	case counted == 0:
		note = "the machine was too busy to watch a whole run for leaks"
	case 2*len(votes[rule.Unchanged]) > counted:
		deciding = votes[rule.Unchanged]
	case counted == 1:
		note = "it looks changed, but the budget ended before fresh processes confirmed that" + plan.MoreBudget
	case len(votes[rule.Regressed]) == counted:
		deciding = votes[rule.Regressed]
	case len(votes[rule.Improved]) == counted:
		deciding = votes[rule.Improved]
	default:
		note = "its memory differs from one process to the next: make the benchmark deterministic"
	}
	if len(deciding) == 0 {
		return verdict.Evidence{Unit: unit, Rule: t.rule(t.Case, unit), Open: true, Note: note}
	}
	slices.SortFunc(deciding, func(a, b verdict.Evidence) int { return cmp.Compare(a.Estimate.Head, b.Estimate.Head) })
	e := deciding[len(deciding)/2]
	if e.Estimate.N, e.Note, e.Open = len(all), note, note != ""; e.Open {
		e.Estimate.Lo, e.Estimate.Hi = math.Inf(-1), math.Inf(1)
	}
	if e.Open || e.Rule.Judge(e.Estimate) == rule.Unchanged {
		e.Estimate.P = 1
	}
	return e
}
