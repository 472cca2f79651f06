package sample

import (
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench"
	"github.com/tensorbench/tensorbench/internal/verdict/decide"
)

// subject is one benchmark under one meter.
type subject struct {
	*bench.Benchmark
	units []string      // that the meter expects
	rows  []*decide.Row // of the units that have had a figure
	pairs int
	spent time.Duration

	hint    float64 // the slowdown that a rough pair has shown
	ended   bool    // no more pairs can be had
	failure string

	// These two are a new benchmark's.
	singles int
	figures [][]Figure
}

func (s *subject) row(unit string) *decide.Row {
	if i := slices.IndexFunc(s.rows, func(r *decide.Row) bool { return r.Unit == unit }); i >= 0 {
		return s.rows[i]
	}
	return nil
}

func (s *subject) need() (need decide.Need) {
	switch {
	case s.ended:
		return decide.Nothing
	case s.Added() && s.pairs < s.singles:
		return decide.Check
	case s.pairs == 0:
		return decide.Screen
	}
	for _, row := range s.rows {
		need = max(need, row.Need())
	}
	return need
}

// urgency is the size of the slowdown that it seems to have, until that has had its first test.
func (s *subject) urgency() (size float64) {
	if s.pairs == 0 {
		return s.hint
	}
	for _, row := range s.rows {
		size = max(size, row.Urgency())
	}
	return size
}

func (s *subject) openUnits() (units []string) {
	for _, row := range s.rows {
		if row.Open() {
			units = append(units, row.Unit)
		}
	}
	return units
}

// add gives a pair to the rows of its subject.
func (r *run) add(o order, layout int, p Pair) {
	s := o.subject
	s.failure, s.ended = p.Failure, p.Last || p.Failure != ""
	if p.Rough {
		r.takeHint(s, p.Figures)
		return
	}
	if s.ended && len(p.Figures) == 0 {
		return
	}
	if !r.Layouts {
		layout = s.pairs // each pair stands by itself
	}
	if s.pairs++; s.Added() {
		s.figures = append(s.figures, p.Figures)
		return
	}
	for _, f := range p.Figures {
		row := s.row(f.Unit)
		if row == nil {
			row = r.test.NewRow(f.Unit, p.Like, r.Rule(s.Case, f.Unit))
			s.rows = append(s.rows, row)
		}
		row.Rule.Floor = max(row.Rule.Floor, f.Floor)
		row.Add(decide.Sample{Pair: f.Pair, Layout: layout, Long: o.Long || !r.Checked || p.Length >= r.lengths.long, Longer: o.Length > r.lengths.short})
	}
}

// takeHint keeps the old one if the pair had no time to run.
func (r *run) takeHint(s *subject, figures []Figure) {
	if len(figures) > 0 {
		s.hint = 0
	}
	for _, f := range figures {
		// In so short a run, a count of allocations is mostly the runtime's own.
		if rule := r.Rule(s.Case, f.Unit); rule.Stray == 0 {
			s.hint = max(s.hint, decide.Slowdown(rule, f.Pair))
		}
	}
}
