package profiler_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/profiler"
)

func TestKeepWithinNamesTheLeastBudget(t *testing.T) {
	activations := []int64{4, 4, 4, 4, 4, 4, 4, 4, 4}
	_, err := profiler.PlanCheckpoints(activations, profiler.KeepWithin(11))
	if !errors.Is(err, profiler.ErrOverBudget) || !strings.HasSuffix(err.Error(), "the least budget that would is 12") {
		t.Error(err)
	}
	for budget, recomputed := range map[int64]int{12: 6, 20: 4, 36: 0, math.MaxInt64: 0} {
		if plan := must(profiler.PlanCheckpoints(activations, profiler.KeepWithin(budget))); plan.Recomputed != recomputed || plan.Peak > budget {
			t.Errorf("within %d: %+v", budget, plan)
		}
	}
	for _, costs := range [][]int64{{1}, {-1, 1}, {math.MaxInt64, 1}} {
		if _, err := profiler.PlanCheckpoints([]int64{1, 1}, profiler.KeepWithin(5, costs...)); err == nil {
			t.Errorf("the costs %v were taken", costs)
		}
	}
}

func TestMaxBatchIsTheLargestThatFits(t *testing.T) {
	model := profiler.Model{ElementSize: 4, Parameters: [][]int{{100, 100}}, Activations: []int64{90, 50, 70, 100, 20, 60}, Saved: []int64{200, 0, 300, 0, 10, 90}}
	for _, model.Checkpointing = range []profiler.Checkpointing{{}, profiler.KeepSqrt(), profiler.KeepWithin(mib), profiler.KeepWithin(2 * mib)} {
		batch := must(model.MaxBatch(mib))
		if over, err := model.Estimate(batch + 1); must(model.Estimate(batch)).Total > mib || err == nil && over.Total <= mib {
			t.Errorf("%d is not the largest batch", batch)
		}
	}
}

func BenchmarkKeepWithin(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	var even, uneven, costs []int64
	for i := range 1000 {
		even, uneven, costs = append(even, 100<<(i%3)), append(uneven, 1+random.Int64N(1e6)), append(costs, 1+random.Int64N(1e6))
	}
	for name, c := range map[string]struct{ activations, saved, costs []int64 }{
		"even": {even, nil, nil}, "uneven": {uneven, nil, nil}, "saving": {uneven, costs, nil},
		"even-costs": {even, even, even}, "any-costs": {uneven, nil, costs}, "costs-like-sizes": {uneven, nil, uneven},
	} {
		for _, percent := range []int64{7, 20, 60} {
			b.Run(fmt.Sprintf("layers=%s/budget=%d%%", name, percent), func(b *testing.B) {
				model := profiler.Model{ElementSize: 4, Activations: c.activations, Saved: c.saved}
				all := must(model.Estimate(1))
				model.Checkpointing = profiler.KeepWithin(all.Total-all.Activations*(100-percent)/100, c.costs...)
				var plan profiler.CheckpointPlan
				for b.Loop() {
					plan = must(model.Plan(1))
				}
				b.ReportMetric(float64(plan.Excess), "excess")
			})
		}
	}
}
