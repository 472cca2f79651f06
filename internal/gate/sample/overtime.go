package sample

import (
	"context"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/verdict/decide"
)

// suspectsOvertime is for rows that have ruled out what is demanded of them, but look slower.
const suspectsOvertime = 20 * time.Second

// overtime goes on after the budget, for the rows without which the gate cannot pass. It then gives the budget its old size again.
func (r *run) overtime(ctx context.Context) error {
	if r.Overtime <= 0 {
		return nil
	}
	total, spent := r.Budget.Total, r.Budget.Spent
	r.late, r.lateSince = true, spent
	r.Budget.Total = spent + r.Overtime - (r.Budget.Clock.Now() - r.began)
	err := r.waves(ctx)
	r.late, r.Budget.Total, r.Budget.Spent = false, total, spent
	return err
}

// wanted reports whether a subject gets another pair.
func (r *run) wanted(s *subject) bool {
	switch {
	case s.need() == decide.Nothing:
		return false
	case !r.late:
		return true
	case r.Precise && s.pairs >= 2*preciseLayouts:
		return false // more pairs of the same layouts tell nothing new
	case s.pairs == 0:
		return !s.Added() || r.Rule(s.Case, s.units[0]).Memory // a new benchmark's memory may have a limit
	case slices.ContainsFunc(s.rows, func(row *decide.Row) bool { return !row.Proven() }):
		return true
	}
	return r.Budget.Spent-r.lateSince < suspectsOvertime && slices.ContainsFunc(s.rows, (*decide.Row).Suspect)
}

// fails reports whether the gate cannot pass any more, whatever the other rows show.
func (r *run) fails() bool {
	return slices.ContainsFunc(r.subjects, func(s *subject) bool {
		return s.failure != "" && !s.Broken || slices.ContainsFunc(s.rows, (*decide.Row).Fails)
	})
}
