package sample

import (
	"context"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// Layouts are the independent samples. With fewer than the least, an interval is too wide to be of use.
const leastLayouts, mostLayouts = 6, 32

// layouts is what has been linked. Linking is not a part of the budget, but has an allowance.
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
		r.layouts.spent += r.Budget.Clock.Now() - began
	}
	return layout, err
}
