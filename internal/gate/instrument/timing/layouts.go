package timing

import (
	"context"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/sequential"
)

// Layouts are the independent samples. With fewer than the least, an interval is too wide to be of use.
const leastLayouts, mostLayouts = 8, 32

// layouts is what has been linked of one package.
type layouts struct {
	linked int
	left   time.Duration // of its time for linking
}

// shareLinking divides the time for linking among the packages, by their number of series.
func shareLinking(all []*series, allowed time.Duration) map[*plan.Package]*layouts {
	byPackage := map[*plan.Package]*layouts{}
	timed := 0
	for _, s := range all {
		if byPackage[s.Package] == nil {
			byPackage[s.Package] = &layouts{linked: 1}
		}
		if s.Reach == plan.Timed {
			timed++
		}
	}
	for _, s := range all {
		if s.Reach == plan.Timed {
			byPackage[s.Package].left += allowed / time.Duration(timed)
		} else if timed == 0 {
			byPackage[s.Package].left += allowed / time.Duration(len(all))
		}
	}
	return byPackage
}

// choose returns the layout that suits most of a round: one that its first series has had least.
// A new one is linked only for a series that has had all the others.
func (l *layouts) choose(batch []wish) int {
	first := batch[0]
	uses := first.uses[first.length][:l.linked]
	fewest := slices.Min(uses)
	if fewest > 0 && !first.cleared() && l.linked < mostLayouts && (l.left > 0 || l.linked < leastLayouts) {
		return l.linked
	}
	best, bestUses := 0, -1
	for layout, n := range uses {
		total := 0
		for _, w := range batch {
			total += w.uses[w.length][layout]
		}
		// Long pairs start from the other end, where the short ones had least say.
		if n == fewest && (bestUses < 0 || total < bestUses || total == bestUses && first.length != sequential.Short) {
			best, bestUses = layout, total
		}
	}
	return best
}

func (r *run) link(ctx context.Context, p *plan.Package, layout int) error {
	l, began := r.layouts[p], r.budget.Clock.Now()
	if layout < l.linked {
		return nil
	}
	err := r.Builder.Link(ctx, p, layout)
	l.linked, l.left = layout+1, l.left-(r.budget.Clock.Now()-began)
	return err
}
