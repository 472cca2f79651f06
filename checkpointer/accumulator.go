package checkpointer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tensorbench/tensorbench/internal/data/fanout"
	"github.com/tensorbench/tensorbench/internal/data/safetensors"
	"github.com/tensorbench/tensorbench/tensor"
)

// Float is the element type of a gradient.
type Float interface{ float32 | float64 }

// Mode says how the gradients of one layer are combined.
type Mode int

const (
	// Sum adds the gradients.
	Sum Mode = iota
	// Mean divides the sum by the number of gradients that the layer was given.
	Mean
	// WeightedMean divides the weighted sum by the sum of the layer's weights,
	// unless that is 0.
	WeightedMean
)

// String returns "sum", "mean" or "weighted-mean".
func (m Mode) String() string {
	if m < Sum || m > WeightedMean {
		return fmt.Sprintf("Mode(%d)", int(m))
	}
	return [...]string{"sum", "mean", "weighted-mean"}[m]
}

// AccumulatorOptions configure an [Accumulator].
type AccumulatorOptions struct {
	Mode Mode
	// ClipNorm, unless it is 0, caps the L2 norm of all layers taken together.
	// A longer result is scaled down to it.
	ClipNorm float64
	// Store receives each flush. If nil, it is a new store in memory.
	Store *Store
}

// Accumulator combines the gradients of micro-batches in one buffer a layer.
// The zero Accumulator has the zero [AccumulatorOptions].
//
// Results have the same bits at any number of cores, provided that each layer's
// gradients come in the same order.
type Accumulator[T Float] struct {
	opts      AccumulatorOptions
	storeOnce sync.Once
	team      fanout.Team

	// Adding shares window; whatever looks at all layers holds it alone.
	window      sync.RWMutex
	layersMu    sync.Mutex // guards the map while window is shared
	layers      map[string]*layer[T]
	accumulated atomic.Int64
	bufferBytes atomic.Int64
}

// NewAccumulator returns an empty accumulator.
func NewAccumulator[T Float](opts AccumulatorOptions) (*Accumulator[T], error) {
	switch {
	case opts.Mode < Sum || opts.Mode > WeightedMean:
		return nil, fmt.Errorf("%v is not Sum, Mean or WeightedMean", opts.Mode)
	case !(opts.ClipNorm >= 0):
		return nil, fmt.Errorf("ClipNorm is %v: it must be positive, or 0 for no clipping", opts.ClipNorm)
	}
	return &Accumulator[T]{opts: opts}, nil
}

// Store returns the store that receives the flushes.
func (a *Accumulator[T]) Store() *Store {
	a.storeOnce.Do(func() {
		if a.opts.Store == nil {
			a.opts.Store, _ = InMemory(StoreOptions{}) // only bad options fail
		}
	})
	return a.opts.Store
}

// Add adds one gradient of the named layer, with weight 1. It does not keep
// grad. The first gradient fixes the layer's length.
//
// A wrong length gives [ErrShape]. A NaN or Inf, or a sum too large for T, gives
// [ErrNonFinite]. A refused gradient changes nothing.
func (a *Accumulator[T]) Add(layer string, grad []T) error { return a.add(layer, grad, 1) }

// AddWeighted is [Accumulator.Add] with a weight, such as the size of the
// micro-batch. It needs the mode [WeightedMean]. The weight is rounded to T.
func (a *Accumulator[T]) AddWeighted(layer string, grad []T, weight float64) error {
	rounded := T(weight)
	switch {
	case a.opts.Mode != WeightedMean:
		return fmt.Errorf("layer %q: a weight needs the mode WeightedMean, not %v", layer, a.opts.Mode)
	case !isFinite(float64(rounded)):
		return fmt.Errorf("layer %q: the weight %v is %w as a %T", layer, weight, ErrNonFinite, rounded)
	case rounded == 0 && weight != 0:
		return fmt.Errorf("layer %q: the weight %v is too small for a %T", layer, weight, rounded)
	}
	return a.add(layer, grad, rounded)
}

func (a *Accumulator[T]) add(name string, grad []T, weight T) error {
	a.window.RLock()
	defer a.window.RUnlock()
	l, err := a.layer(name)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.values != nil && len(l.values) != len(grad):
		return fmt.Errorf("%w: layer %q has %d values, but this gradient has %d", ErrShape, name, len(l.values), len(grad))
	case !isFinite(l.weight + float64(weight)):
		err = fmt.Errorf("layer %q: the sum of the weights is %w", name, ErrNonFinite)
	case l.values == nil:
		if err = l.create(&a.team, grad, weight); err == nil {
			a.bufferBytes.Add(int64(len(grad) * tensor.DTypeOf[T]().Size()))
		}
	case l.count == 0 && a.bufferBytes.Load() > cacheBytes:
		err = l.start(&a.team, grad, weight, streamChunk)
	case l.count == 0:
		err = l.start(&a.team, grad, weight, setChunk)
	default:
		err = l.extend(&a.team, grad, weight)
	}
	if err != nil {
		return err
	}
	l.count++
	l.weight += float64(weight)
	a.accumulated.Add(1)
	return nil
}

func (a *Accumulator[T]) layer(name string) (*layer[T], error) {
	a.layersMu.Lock()
	defer a.layersMu.Unlock()
	if l := a.layers[name]; l != nil {
		return l, nil
	}
	// A name that cannot be stored is refused now, not at every flush.
	if name == "" {
		return nil, errors.New("a layer's name must not be empty")
	}
	if err := safetensors.CheckName(name); err != nil {
		return nil, fmt.Errorf("layer: %w", err)
	}
	if a.layers == nil {
		a.layers = map[string]*layer[T]{}
	}
	a.layers[name] = &layer[T]{name: name}
	return a.layers[name], nil
}

// Pending returns the layers that have gradients since the last flush, sorted.
func (a *Accumulator[T]) Pending() []string {
	a.window.Lock()
	defer a.window.Unlock()
	var names []string
	for _, l := range a.pending() {
		names = append(names, l.name)
	}
	return names
}

func (a *Accumulator[T]) pending() []*layer[T] {
	pending := make([]*layer[T], 0, len(a.layers))
	for _, l := range a.layers {
		if l.count > 0 {
			pending = append(pending, l)
		}
	}
	slices.SortFunc(pending, func(x, y *layer[T]) int { return cmp.Compare(x.name, y.name) })
	return pending
}

// Reset drops the pending gradients, frees the buffers and forgets the layers'
// lengths. Use it to skip a step after [ErrNonFinite].
func (a *Accumulator[T]) Reset() {
	a.window.Lock()
	defer a.window.Unlock()
	a.layers = nil
	a.bufferBytes.Store(0)
}
