package profiler

import (
	"fmt"
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/profiler/internal/schedule"
	"github.com/tensorbench/tensorbench/profiler/internal/sizes"
)

// Checkpointing chooses the layers whose activations the forward pass keeps.
// The backward pass computes the others again, one run of them at a time.
// The zero value keeps every layer.
type Checkpointing struct {
	choose func(layers int) ([]int, error)

	within bool
	budget int64
	costs  []int64
}

// KeepEvery keeps layers 0, n, 2n and so on.
func KeepEvery(n int) Checkpointing {
	return Checkpointing{choose: func(layers int) ([]int, error) {
		if n < 1 {
			return nil, fmt.Errorf("cannot keep every %d layers: the interval must be at least 1", n)
		}
		var kept []int
		for i := 0; i < layers; i += n {
			kept = append(kept, i)
		}
		return kept, nil
	}}
}

// KeepSqrt keeps every √n-th of n layers, rounded up. Memory then grows as √n.
func KeepSqrt() Checkpointing {
	return Checkpointing{choose: func(layers int) ([]int, error) {
		return KeepEvery(max(1, int(math.Ceil(math.Sqrt(float64(layers)))))).choose(layers)
	}}
}

// KeepLayers keeps the given layers, counted from 0.
func KeepLayers(kept ...int) Checkpointing {
	kept = slices.Compact(slices.Sorted(slices.Values(kept)))
	return Checkpointing{choose: func(layers int) ([]int, error) {
		for _, layer := range kept {
			if layer < 0 || layer >= layers {
				return nil, fmt.Errorf("cannot keep layer %d of %d: layers count from 0", layer, layers)
			}
		}
		return kept, nil
	}}
}

// KeepWithin recomputes the fewest layers that a budget allows, or the least cost if each layer is given one, such as its FLOPs.
//
// In a [Model], the budget is for the estimate's Total. For [PlanCheckpoints], it is for the plan's Peak.
// If nothing fits, the error wraps [ErrOverBudget], and gives the least budget that would.
func KeepWithin(budget int64, costs ...int64) Checkpointing {
	return Checkpointing{within: true, budget: budget, costs: slices.Clone(costs)}
}

// A CheckpointPlan is what follows from a [Checkpointing]: in the unit of the activations given, or in bytes for a [Model].
type CheckpointPlan struct {
	Kept    []int // layers, in order
	Outputs []int // the layers of which only the output is kept, and not what they save inside
	Full    int64 // all activations: the memory without checkpointing
	Stored  int64 // those kept
	// Peak is the most held at once, if the backward pass frees each layer as it passes.
	Peak int64
	// Recomputed is the number of layers that run forward a second time.
	Recomputed int
	// Excess is 0, unless the costs given to KeepWithin make the best plan too hard to prove. It is then how much less cost that may recompute.
	Excess int64
}

// PlanCheckpoints applies c to layers with activations of the given sizes. [Model.Plan] also counts the backward pass's buffers.
func PlanCheckpoints(activations []int64, c Checkpointing) (CheckpointPlan, error) {
	var chain schedule.Chain
	var a sizes.Arithmetic
	var full int64
	for i, size := range activations {
		if full = a.Sum(full, a.Size("its activation", size)); a.Err != nil {
			return CheckpointPlan{}, fmt.Errorf("layer %d: %w", i, a.Err)
		}
		chain.Layers = append(chain.Layers, schedule.Layer{Size: size, Output: size})
	}
	return c.plan(chain, 0)
}

// plan leaves room for fixed beside the chain.
func (c Checkpointing) plan(chain schedule.Chain, fixed int64) (plan CheckpointPlan, err error) {
	var chosen *schedule.Result
	if c.within {
		chosen, err = c.search(chain, fixed)
	} else {
		chosen, err = c.listed(len(chain.Layers))
	}
	if err != nil {
		return plan, err
	}
	for i, choice := range chosen.Choices {
		switch plan.Full += chain.Layers[i].Size; choice {
		case schedule.Whole:
			plan.Kept = append(plan.Kept, i)
		case schedule.Output:
			plan.Outputs = append(plan.Outputs, i)
		}
	}
	plan.Stored, plan.Peak = chain.Memory(chosen.Choices)
	plan.Recomputed, plan.Excess = len(chain.Layers)-len(plan.Kept), chosen.Excess
	return plan, nil
}

func (c Checkpointing) listed(layers int) (*schedule.Result, error) {
	if c.choose == nil {
		c = KeepEvery(1)
	}
	kept, err := c.choose(layers)
	choices := make([]schedule.Choice, layers)
	for _, layer := range kept {
		choices[layer] = schedule.Whole
	}
	return &schedule.Result{Choices: choices}, err
}

func (c Checkpointing) search(chain schedule.Chain, fixed int64) (*schedule.Result, error) {
	if len(c.costs) > 0 && len(c.costs) != len(chain.Layers) {
		return nil, fmt.Errorf("KeepWithin has %d costs for %d layers", len(c.costs), len(chain.Layers))
	}
	var a sizes.Arithmetic
	var total int64
	for i := range chain.Layers {
		if chain.Layers[i].Cost = 1; len(c.costs) > 0 {
			chain.Layers[i].Cost = c.costs[i]
		}
		if total = a.Sum(total, a.Size("its cost", chain.Layers[i].Cost)); a.Err != nil {
			return nil, fmt.Errorf("layer %d: %w", i, a.Err)
		}
	}
	chosen, least := chain.Within(max(c.budget, -1) - fixed)
	if chosen == nil {
		return nil, fmt.Errorf("%w of %d: no choice of layers fits; the least budget that would is %d", ErrOverBudget, c.budget, fixed+least)
	}
	return chosen, nil
}
