package profiler

import (
	"fmt"
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/profiler/internal/sizes"
)

// Checkpointing chooses the layers whose activations the forward pass keeps.
// The backward pass computes the others again, one run of them at a time.
// The zero value keeps every layer.
type Checkpointing struct {
	choose func(layers int) ([]int, error)
}

// KeepEvery keeps layers 0, n, 2n and so on.
func KeepEvery(n int) Checkpointing {
	return Checkpointing{func(layers int) ([]int, error) {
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
	return Checkpointing{func(layers int) ([]int, error) {
		return KeepEvery(max(1, int(math.Ceil(math.Sqrt(float64(layers)))))).choose(layers)
	}}
}

// KeepLayers keeps the given layers, counted from 0.
func KeepLayers(kept ...int) Checkpointing {
	kept = slices.Compact(slices.Sorted(slices.Values(kept)))
	return Checkpointing{func(layers int) ([]int, error) {
		for _, layer := range kept {
			if layer < 0 || layer >= layers {
				return nil, fmt.Errorf("cannot keep layer %d of %d: layers count from 0", layer, layers)
			}
		}
		return slices.Clone(kept), nil
	}}
}

// A CheckpointPlan is what follows from a [Checkpointing], in the unit of the activations given.
type CheckpointPlan struct {
	Kept   []int // layers, in order
	Full   int64 // all activations: the memory without checkpointing
	Stored int64 // those kept
	// Peak is the most held at once, if the backward pass frees each layer as it passes.
	Peak int64
	// Recomputed is the number of layers that run forward a second time.
	Recomputed int
}

// PlanCheckpoints applies c to layers with activations of the given sizes.
func PlanCheckpoints(activations []int64, c Checkpointing) (CheckpointPlan, error) {
	if c.choose == nil {
		c = KeepEvery(1)
	}
	kept, err := c.choose(len(activations))
	if err != nil {
		return CheckpointPlan{}, err
	}
	plan := CheckpointPlan{Kept: kept, Recomputed: len(activations) - len(kept)}
	var a sizes.Arithmetic
	var recomputed int64 // since the last layer that is kept
	for i, size := range activations {
		if plan.Full = a.Sum(plan.Full, a.Size("its activation", size)); a.Err != nil {
			return CheckpointPlan{}, fmt.Errorf("layer %d: %w", i, a.Err)
		}
		if _, isKept := slices.BinarySearch(kept, i); isKept {
			plan.Stored, recomputed = plan.Stored+size, 0
		} else {
			recomputed += size
		}
		plan.Peak = max(plan.Peak, plan.Stored+recomputed)
	}
	return plan, nil
}
