package profiler

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/tensorbench/tensorbench/profiler/internal/schedule"
	"github.com/tensorbench/tensorbench/profiler/internal/sizes"
)

// An Optimizer is known by the state that it keeps for each parameter.
type Optimizer int

const (
	SGD      Optimizer = iota // no state
	Momentum                  // SGD with one velocity
	Adam                      // two moments
)

// A Model is what decides the memory of training. Sizes of activations are elements for one sample.
type Model struct {
	Parameters  [][]int // the shape of each
	ElementSize int     // bytes of a parameter, a gradient and an activation
	Optimizer   Optimizer
	StateSize   int // bytes of one value of the optimizer's state; 0 is ElementSize

	Input       int64   // with its labels; 0 is the first layer's output
	Activations []int64 // for each layer, its output
	Saved       []int64 // if not empty, what each layer saves inside for its backward pass
	Scratch     int64   // the most that any layer, or the loss, needs only while it runs
	// Checkpointing chooses the activations that are kept. The zero value keeps all.
	Checkpointing Checkpointing

	Accumulator bool // a checkpointer.Accumulator sums the gradients
	SaveAsync   bool // a store copies the parameters and the optimizer's state
}

// An Estimate is the most live memory of training, in bytes. It leaves out garbage.
type Estimate struct {
	Parameters, Gradients, OptimizerState int64
	// Activations is their peak, with the gradients that the backward pass hands from layer to layer.
	Activations int64
	// Input includes the scratch space, and Copies are those of an Accumulator and of SaveAsync.
	Input, Copies int64
	// Overhead is the most that the allocator adds by rounding, and the bookkeeping of each buffer.
	Overhead int64
	Total    int64
}

func (e Estimate) String() string {
	return fmt.Sprintf("%s: parameters %s, gradients %s, optimizer state %s, activations %s, other %s", sizes.Format(e.Total), sizes.Format(e.Parameters),
		sizes.Format(e.Gradients), sizes.Format(e.OptimizerState), sizes.Format(e.Activations), sizes.Format(e.Input+e.Copies+e.Overhead))
}

// Estimate returns the memory of training with batches of the given size.
func (m Model) Estimate(batch int) (Estimate, error) {
	e, chain, err := m.parts(batch)
	if err != nil {
		return Estimate{}, err
	}
	plan, err := m.Checkpointing.plan(chain, e.Total)
	if err != nil {
		return Estimate{}, err
	}
	e.Activations, e.Total = plan.Peak, e.Total+plan.Peak
	return e, nil
}

// Plan returns what the estimate keeps, for package recompute.
func (m Model) Plan(batch int) (CheckpointPlan, error) {
	e, chain, err := m.parts(batch)
	if err != nil {
		return CheckpointPlan{}, err
	}
	return m.Checkpointing.plan(chain, e.Total)
}

func (m Model) validate() error {
	switch {
	case m.ElementSize < 1:
		return fmt.Errorf("the element size is %d: it must be at least 1", m.ElementSize)
	case m.Optimizer < SGD || m.Optimizer > Adam:
		return fmt.Errorf("unknown optimizer %d", m.Optimizer)
	case len(m.Saved) > 0 && len(m.Saved) != len(m.Activations):
		return fmt.Errorf("the model has %d Activations, but %d Saved", len(m.Activations), len(m.Saved))
	}
	_, err := ParameterBytes(1, m.Parameters...)
	return err
}

// overhead is that of one buffer. Go rounds a small one up by less than a quarter, and a large one to its page.
func overhead(bytes int64) int64 {
	const page, bookkeeping = 8 << 10, 256
	if bytes == 0 {
		return 0
	}
	return min(bytes/4, page) + bookkeeping
}

// parts returns all but the activations, and the chain of those.
func (m Model) parts(batch int) (e Estimate, chain schedule.Chain, _ error) {
	if err := m.validate(); err != nil {
		return e, chain, err
	}
	var a sizes.Arithmetic
	e = m.ofParameters(&a)
	buffer := func(what string, elements int64) int64 {
		bytes := a.Mul(a.Mul(a.Size(what, elements), a.Size("the batch size", int64(batch))), int64(m.ElementSize))
		e.Overhead += overhead(bytes)
		return bytes
	}
	input := m.Input
	if input == 0 && len(m.Activations) > 0 {
		input = m.Activations[0]
	}
	before := buffer("the input", input)
	e.Input = a.Sum(before, buffer("the scratch space", m.Scratch))
	var most, all int64
	for i, elements := range m.Activations {
		l := schedule.Layer{Output: buffer("an activation", elements)}
		if l.Size = l.Output; len(m.Saved) > 0 {
			l.Size = a.Sum(l.Size, buffer("what a layer saves", m.Saved[i]))
		}
		l.Buffers, before = a.Sum(before, l.Output), l.Output
		chain.Layers, most, all = append(chain.Layers, l), max(most, l.Buffers), a.Sum(all, l.Size)
	}
	chain.NeedsInput = true
	e.Overhead += 2 * overhead(most)
	e.Total = a.Sum(e.Parameters, e.Gradients, e.OptimizerState, e.Input, e.Copies, e.Overhead)
	if a.Sum(e.Total, all, most); a.Err != nil {
		return e, chain, fmt.Errorf("training with batches of %d: %w", batch, a.Err)
	}
	return e, chain, nil
}

func (m Model) ofParameters(a *sizes.Arithmetic) (e Estimate) {
	stateSize := a.Size("the state size", int64(m.StateSize))
	if stateSize == 0 {
		stateSize = int64(m.ElementSize)
	}
	for _, shape := range m.Parameters {
		count, _ := TensorBytes(1, shape...) // validate has checked it
		own, state := a.Mul(count, int64(m.ElementSize)), a.Mul(count, stateSize)
		e.Parameters, e.OptimizerState = a.Sum(e.Parameters, own), a.Sum(e.OptimizerState, a.Mul(state, int64(m.Optimizer)))
		e.Overhead += 2*overhead(own) + int64(m.Optimizer)*overhead(state)
		if m.Accumulator {
			e.Copies, e.Overhead = a.Sum(e.Copies, own), e.Overhead+overhead(own)
		}
	}
	if e.Gradients = e.Parameters; m.SaveAsync {
		const header = 1 << 10 // what a save holds for each tensor
		e.Copies = a.Sum(e.Copies, e.Parameters, e.OptimizerState)
		e.Overhead += header * int64(len(m.Parameters)) * (1 + int64(m.Optimizer))
	}
	return e
}

// MaxBatch returns the largest batch whose estimate is within budget. If not
// even one sample fits, the error wraps [ErrOverBudget].
func (m Model) MaxBatch(budget int64) (int, error) {
	one, err := m.Estimate(1)
	switch {
	case err != nil:
		return 0, err
	case !m.fits(1, budget):
		return 0, fmt.Errorf("%w of %s: a batch of 1 needs %v", ErrOverBudget, sizes.Format(budget), one)
	case !slices.ContainsFunc(m.Activations, func(n int64) bool { return n > 0 }):
		return 0, errors.New("the model has no activations, so memory sets no limit on its batch")
	}
	return sort.Search(int(min(budget, math.MaxInt-1)), func(batch int) bool { return !m.fits(batch+1, budget) }), nil
}

func (m Model) fits(batch int, budget int64) bool {
	if c := m.Checkpointing; c.within && c.budget <= budget {
		e, chain, err := m.parts(batch)
		_, least := chain.Least()
		return err == nil && e.Total+least <= c.budget
	}
	e, err := m.Estimate(batch)
	return err == nil && e.Total <= budget
}
