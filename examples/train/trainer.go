package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/profiler"
	"github.com/tensorbench/tensorbench/tensor"
)

const (
	seed           = 1
	microBatchSize = 32
	microBatches   = 4       // in one step
	budget         = 1 << 30 // bytes
	saveEvery      = 20
)

type trainer struct {
	data   data
	store  *checkpointer.Store
	grads  *checkpointer.Accumulator[float64]
	memory *profiler.MemoryCallback
	out    io.Writer

	// These three are the whole state of a run.
	net    *network
	loader *dataset.Loader
	step   int64

	loss, samples float64 // sums since the last save
}

func newTrainer(d data, store *checkpointer.Store, out io.Writer) (*trainer, error) {
	loader, err := d.loader(d.train, dataset.BatchSize(microBatchSize), dataset.Order(dataset.Shuffled()), dataset.Seed(seed))
	if err != nil {
		return nil, err
	}
	grads, err := checkpointer.NewAccumulator[float64](checkpointer.AccumulatorOptions{Mode: checkpointer.WeightedMean, ClipNorm: 1})
	net := newNetwork(d.inputs)
	memory := &profiler.MemoryCallback{Budget: budget, Logger: slog.New(slog.DiscardHandler)}
	return &trainer{data: d, store: store, grads: grads, memory: memory, out: out, net: net, loader: loader}, errors.Join(err, net.planWithin(budget, d.inputs))
}

func matrices(batch dataset.Batch) (x *mat.Dense, labels []int64) {
	inputs := tensor.MustValues[float64](batch.Field("x"))
	return mat.NewDense(batch.Len(), len(inputs)/batch.Len(), inputs), tensor.MustValues[int64](batch.Field("y"))
}

// train runs until the given step is done and saved.
func (t *trainer) train(ctx context.Context, steps int64) error {
	t.memory.OnTrainBegin()
	defer t.memory.OnTrainEnd()
	for t.step < steps {
		epoch := t.loader.Epoch()
		t.memory.OnEpochBegin(epoch)
		if err := t.epoch(ctx, steps); err != nil {
			return err
		}
		t.memory.OnEpochEnd(epoch, nil)
		if err := t.memory.ShouldStop(); err != nil {
			return err
		}
	}
	return t.store.Wait(ctx)
}

// epoch runs the rest of the loader's epoch, or up to the given step.
func (t *trainer) epoch(ctx context.Context, steps int64) error {
	for batch, err := range t.loader.Batches(ctx) {
		if err != nil {
			return err
		}
		t.memory.OnBatchBegin(batch.Number)
		err = t.accumulate(batch)
		t.memory.OnBatchEnd(batch.Number, nil)
		if err != nil {
			return err
		}
		// An epoch's last step may have fewer micro-batches, and a short one.
		if done := batch.Number + 1; done%microBatches != 0 && done != t.loader.Len() {
			continue
		}
		if err := t.update(); err != nil {
			return err
		}
		if t.step == steps {
			return t.save(ctx)
		}
		if t.step%saveEvery == 0 {
			if err := t.save(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *trainer) accumulate(batch dataset.Batch) error {
	size := float64(batch.Len())
	loss, err := t.net.gradient(matrices(batch))
	if err != nil {
		return err
	}
	t.loss += size * loss
	t.samples += size
	for name, p := range t.net.params {
		if err := t.grads.AddWeighted(name, values(p.grad), size); err != nil {
			return err
		}
	}
	return nil
}

func (t *trainer) update() error {
	grads, err := t.grads.Reduce()
	if err != nil {
		return err
	}
	t.step++
	for _, layer := range grads.Layers {
		t.net.params[layer.Name].adam(layer.Values, t.step)
	}
	return nil
}

// save is called between steps, when no gradient is pending.
func (t *trainer) save(ctx context.Context) error {
	loss := t.loss / t.samples
	t.loss, t.samples = 0, 0
	fmt.Fprintf(t.out, "step %d loss %.4f\n", t.step, loss)
	return t.store.SaveAsync(ctx, t.net.state(), checkpointer.Step(t.step), checkpointer.Metric("loss", loss),
		checkpointer.Metadata(map[string]string{"loader": t.loader.State().String()}))
}

// resume goes back to the newest sound checkpoint, if there is any.
func (t *trainer) resume(ctx context.Context) error {
	c, skipped, err := t.store.LatestGood(ctx)
	for _, damage := range skipped {
		fmt.Fprintln(t.out, "skipped", damage)
	}
	if errors.Is(err, checkpointer.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	var place dataset.State
	if err = place.UnmarshalText([]byte(c.Metadata["loader"])); err == nil {
		err = t.loader.Restore(place)
	}
	for name, dst := range t.net.state() {
		if err == nil {
			err = tensor.Copy(dst, c.Tensors[name])
		}
	}
	if err != nil {
		return fmt.Errorf("%s is from a run on other data: %w", c.File, err)
	}
	t.step = c.Step
	fmt.Fprintln(t.out, "resumed at step", t.step)
	return nil
}

func (t *trainer) accuracy(ctx context.Context, ds dataset.Dataset) (float64, error) {
	loader, err := t.data.loader(ds, dataset.BatchSize(256))
	if err != nil {
		return 0, err
	}
	right := 0
	for batch, err := range loader.Batches(ctx) {
		if err != nil {
			return 0, err
		}
		x, labels := matrices(batch)
		scores := t.net.forward(x)
		for i, label := range labels {
			if int64(floats.MaxIdx(scores.RawRowView(i))) == label {
				right++
			}
		}
	}
	return float64(right) / float64(ds.Len()), nil
}
