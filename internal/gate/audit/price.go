package audit

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// price is about what one run of it alone takes.
func (s *subject) price() time.Duration { return s.First[plan.Head].Wall + s.parents }

// leaveOutDear keeps the ladders of one function within half of the budget. The cheapest go first, and one always does.
func (a *Auditor) leaveOutDear() {
	const ownRuns, parentRuns = 5, 6 // of a ladder
	var omitted []string
	for _, cases := range plan.ByFunction(casesOf(a.subjects), plan.Head) {
		group := a.where(func(s *subject) bool { return slices.Contains(cases, s.Case) })
		for _, s := range group {
			s.dear = s.First[plan.Head] == nil
		}
		group = slices.DeleteFunc(group, func(s *subject) bool { return s.dear })
		setups := parentSetups(group)
		for _, s := range group {
			for parent, setup := range setups {
				if s.Within(plan.Head, parent) {
					s.parents += setup
				}
			}
		}
		slices.SortStableFunc(group, func(a, b *subject) int { return cmp.Compare(a.price(), b.price()) })
		var total time.Duration
		for i, s := range group {
			total += ownRuns * s.First[plan.Head].Wall
			for parent, setup := range setups {
				if s.Within(plan.Head, parent) {
					total += parentRuns * setup
					delete(setups, parent)
				}
			}
			if s.dear = i > 0 && total > max(a.Budget/2, 20*time.Second); s.dear && s.kind == "" {
				omitted = append(omitted, s.Name())
			}
		}
	}
	if len(omitted) > 0 {
		a.Log.Warn("slow sub-benchmarks that were run only once, and may have flaws: %d, such as %s; a larger --budget checks them", len(omitted), omitted[0])
	}
}

// parentSetups gives the time before each benchmark to the outermost of its names that began then.
func parentSetups(group []*subject) map[string]time.Duration {
	setups := map[string]time.Duration{}
	for i, s := range group {
		parts := strings.Split(s.Name(), "/")
		depth := 1
		for i > 0 && depth < len(parts) && group[i-1].Within(plan.Head, strings.Join(parts[:depth], "/")) {
			depth++
		}
		setups[strings.Join(parts[:depth], "/")] += s.First[plan.Head].Lead
	}
	return setups
}
