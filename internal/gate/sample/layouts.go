package sample

import (
	"context"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// Layouts are the independent samples. With fewer than the least, an interval is too wide to be of use.
const leastLayouts, mostLayouts = 6, 32

// preciseLayouts is the most for a precision. Where layouts differ, only more of them narrow an interval.
const preciseLayouts = 128

// freeLinking is the least that is not taken from the budget, so that a small one still gets its layouts.
const freeLinking = 30 * time.Second

// layouts is what has been linked. Past its allowance a package gets only the least layouts, and far past it they cost budget.
type layouts struct {
	allowed, spent time.Duration
	linked         map[*plan.Package]int // beyond the first
}

// layoutOf returns that of the next pair. A benchmark goes round the layouts once its package gets no more.
func (r *run) layoutOf(s *subject) int {
	have := 1 + r.layouts.linked[s.Package]
	switch {
	case !r.Layouts:
		return 0
	case s.pairs >= have && r.Precise && have < preciseLayouts:
		return have
	case s.pairs >= have && have < mostLayouts && (have < leastLayouts || r.layouts.spent < r.layouts.allowed):
		return have
	}
	return s.pairs % have
}

// link makes sure that the layout of the next pair exists.
func (r *run) link(ctx context.Context, s *subject) (layout int, err error) {
	if layout = r.layoutOf(s); layout > r.layouts.linked[s.Package] {
		began := r.Budget.Clock.Now()
		err = r.Builder.Link(ctx, s.Package, layout)
		r.layouts.linked[s.Package] = layout
		cost := r.Budget.Clock.Now() - began
		if r.layouts.spent > max(2*r.layouts.allowed, freeLinking) || r.late {
			r.Budget.Spent += cost
		}
		r.layouts.spent += cost
	}
	return layout, err
}
