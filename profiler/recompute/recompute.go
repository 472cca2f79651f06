// Package recompute runs the forward and backward passes of a chain of layers under a plan of activation checkpointing.
//
// It keeps what the plan names, and computes the rest again with the same random draws. So the gradients have the same bits under every plan.
package recompute

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tensorbench/tensorbench/profiler"
)

// Layer is one step of a chain. T is the type of activations and of their gradients.
// Neither function may change in, nor hold an activation that it has not returned.
type Layer[T any] struct {
	// Forward returns a new output, and whatever else Backward needs.
	Forward func(in T, pass Pass) (out T, saved any, err error)
	// Backward stores the gradients of the layer's parameters, and returns that of its input.
	Backward func(in, out T, saved any, gradOut T) (gradIn T, err error)
}

// Pass is one call of a layer's Forward.
type Pass struct {
	// Rand gives the same draws each time that this layer runs in this step.
	Rand *rand.Rand
	// Replay says that it has run before, so running statistics must not be updated again.
	Replay bool
}

// Step runs the layers on in, asks loss for the gradient of their output, and returns that of the input.
// Give each step its own seed. The zero plan keeps every layer.
func Step[T any](layers []Layer[T], plan profiler.CheckpointPlan, seed uint64, in T, loss func(out T) (grad T, err error)) (grad T, err error) {
	s := &step[T]{layers: layers, seed: seed, in: in, held: make([]activation[T], len(layers))}
	if err := errors.Join(s.follow(plan), s.validateFunctions(loss)); err != nil {
		return grad, err
	}
	for i := range layers {
		if err := s.forward(i, false); err != nil {
			return grad, err
		}
		if !s.held[i].keepsWhole {
			s.held[i].saved = nil
		}
		if i > 0 && !s.held[i-1].keepsOutput {
			s.free(i - 1)
		}
	}
	if grad, err = loss(s.input(len(layers))); err != nil {
		return grad, fmt.Errorf("the loss: %w", err)
	}
	for i := range slices.Backward(layers) {
		if grad, err = s.backward(i, grad); err != nil {
			return grad, err
		}
	}
	return grad, nil
}

type step[T any] struct {
	layers []Layer[T]
	seed   uint64
	in     T
	held   []activation[T]
}

type activation[T any] struct {
	out                     T
	saved                   any
	keepsOutput, keepsWhole bool
}

func (s *step[T]) validateFunctions(loss func(T) (T, error)) error {
	if i := slices.IndexFunc(s.layers, func(l Layer[T]) bool { return l.Forward == nil || l.Backward == nil }); i >= 0 {
		return fmt.Errorf("layer %d lacks Forward or Backward", i)
	}
	if loss == nil {
		return errors.New("the loss is nil")
	}
	return nil
}

// follow notes what the plan keeps.
func (s *step[T]) follow(plan profiler.CheckpointPlan) error {
	planned := len(plan.Kept) + plan.Recomputed
	outside := func(layer int) bool { return layer < 0 || layer >= len(s.layers) }
	if planned > 0 && planned != len(s.layers) || slices.ContainsFunc(slices.Concat(plan.Kept, plan.Outputs), outside) {
		return fmt.Errorf("the plan is for %d layers and keeps %v, but there are %d", planned, plan.Kept, len(s.layers))
	}
	for i := range s.held {
		a := &s.held[i]
		a.keepsWhole = planned == 0 || slices.Contains(plan.Kept, i)
		a.keepsOutput = a.keepsWhole || slices.Contains(plan.Outputs, i)
	}
	return nil
}

func (s *step[T]) input(i int) T {
	if i == 0 {
		return s.in
	}
	return s.held[i-1].out
}

func (s *step[T]) free(i int) { s.held[i] = activation[T]{} }

func (s *step[T]) forward(i int, replay bool) (err error) {
	a := &s.held[i]
	if a.out, a.saved, err = s.layers[i].Forward(s.input(i), Pass{rand.New(rand.NewPCG(s.seed, uint64(i))), replay}); err != nil {
		return fmt.Errorf("forward pass of layer %d: %w", i, err)
	}
	return nil
}

// backward first computes what is missing of layer i and of its input, from the last output that is held.
func (s *step[T]) backward(i int, gradOut T) (gradIn T, err error) {
	first, last := i, i-1
	for first > 0 && !s.held[first-1].keepsOutput {
		first--
	}
	if !s.held[i].keepsWhole {
		s.free(i)
		last = i
	}
	for j := first; j <= last; j++ {
		if err := s.forward(j, true); err != nil {
			return gradIn, err
		}
		s.held[j].keepsOutput, s.held[j].keepsWhole = true, true
	}
	if gradIn, err = s.layers[i].Backward(s.input(i), s.held[i].out, s.held[i].saved, gradOut); err != nil {
		return gradIn, fmt.Errorf("backward pass of layer %d: %w", i, err)
	}
	s.free(i)
	return gradIn, nil
}
