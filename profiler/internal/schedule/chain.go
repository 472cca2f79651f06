// Package schedule says what a chain of layers holds under a choice of what it keeps, and finds the choice that recomputes least.
package schedule

import "slices"

// Choice is what the forward pass keeps of a layer.
type Choice uint8

// The choices. Only a layer that is kept whole is not computed again.
const (
	Nothing Choice = iota
	Output
	Whole
)

// Layer has sizes whose sum over a chain fits in an int64.
type Layer struct {
	Size, Output int64 // all that its backward pass needs, and the output's part of that
	Buffers      int64 // the gradients that go in and out
	Cost         int64 // of computing it again
}

// Chain is layers in their order. The backward pass computes each run of layers
// that are not whole from the output before it, and frees each layer as it passes.
type Chain struct {
	Layers []Layer
	// NeedsInput says that a layer's backward pass reads the output before it, so a kept layer is held together with the run that it ends.
	NeedsInput bool
}

// held returns what is held at a layer beside the stored ones, after a run of that size.
func (c Chain) held(l Layer, choice Choice, run int64) int64 {
	if choice == Whole && !c.NeedsInput {
		run = 0
	}
	return run + l.Size + l.Buffers
}

func (l Layer) stores(choice Choice) int64 {
	return [...]int64{Output: l.Output, Whole: l.Size}[choice]
}

// Memory returns what the forward pass stores, and the most that is held at once.
func (c Chain) Memory(choices []Choice) (stored, peak int64) {
	var run int64
	for i, l := range c.Layers {
		peak = max(peak, stored+c.held(l, choices[i], run))
		if stored, run = stored+l.stores(choices[i]), run+l.Size; choices[i] != Nothing {
			run = 0
		}
	}
	return stored, peak
}

// smallest is the way to keep a layer's output that stores least.
func (l Layer) smallest() Choice {
	if l.Output < l.Size {
		return Output
	}
	return Whole
}

// Least returns the choices with the lowest peak, and that peak.
func (c Chain) Least() (choices []Choice, peak int64) {
	n := len(c.Layers)
	peaks := make([]int64, n+1) // of the layers from each on
	ends := make([]int, n)      // of the first run; n if nothing is kept
	for i := range slices.Backward(c.Layers) {
		best, run, inRun := int64(1<<63-1), int64(0), int64(0)
		for j := i; j <= n && inRun < best; j++ {
			if j == n {
				best, ends[i] = inRun, n
				break
			}
			l := c.Layers[j]
			if peak := max(inRun, c.held(l, l.smallest(), run), l.Output+peaks[j+1]); peak < best {
				best, ends[i] = peak, j
			}
			inRun, run = max(inRun, c.held(l, Nothing, run)), run+l.Size
		}
		peaks[i] = best
	}
	choices = make([]Choice, n)
	for i := 0; i < n && ends[i] < n; i = ends[i] + 1 {
		choices[ends[i]] = c.Layers[ends[i]].smallest()
	}
	return choices, peaks[0]
}
