package recompute_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/profiler"
	"github.com/tensorbench/tensorbench/profiler/recompute"
	"github.com/tensorbench/tensorbench/tensor"
)

// network scales by a weight and drops out at random, in layers of the model's widths.
type network struct {
	layers  []recompute.Layer[[]float32]
	grads   [][]float32
	state   map[string]tensor.Tensor
	replays int
}

func newNetwork(m profiler.Model, batch int, probe func()) *network {
	n := &network{state: map[string]tensor.Tensor{}}
	for i, width := range m.Activations {
		weights, grad := slices.Repeat([]float32{1.1}, m.Parameters[i][0]), make([]float32, m.Parameters[i][0])
		n.grads, n.state[fmt.Sprint(i)] = append(n.grads, grad), tensor.Vector(weights)
		for moment := range int(m.Optimizer) {
			n.state[fmt.Sprint(i, ".", moment)] = tensor.Vector(make([]float32, len(weights)))
		}
		n.layers = append(n.layers, recompute.Layer[[]float32]{
			Forward: func(in []float32, pass recompute.Pass) ([]float32, any, error) {
				out, mask := make([]float32, int(width)*batch), make([]float32, int(m.Saved[i])*batch)
				for j := range out {
					if out[j] = in[j%len(in)] * weights[j%len(weights)] * (0.5 + pass.Rand.Float32()); j < len(mask) {
						mask[j] = pass.Rand.Float32()
					}
				}
				if pass.Replay {
					n.replays++
				}
				return out, mask, nil
			},
			Backward: func(in, out []float32, saved any, gradOut []float32) ([]float32, error) {
				gradIn, mask := make([]float32, len(in)), saved.([]float32)
				for j, g := range gradOut {
					if j < len(mask) {
						g *= mask[j]
					}
					gradIn[j%len(in)] += g
					grad[j%len(grad)] += g * in[j%len(in)] * out[j]
				}
				probe()
				runtime.KeepAlive([]any{in, out, saved, gradOut})
				return gradIn, nil
			},
		})
	}
	return n
}

func (n *network) step(m profiler.Model, batch int, plan profiler.CheckpointPlan) error {
	in := slices.Repeat([]float32{0.7}, int(m.Input)*batch)
	defer runtime.KeepAlive(in)
	_, err := recompute.Step(n.layers, plan, 7, in, func(out []float32) ([]float32, error) { return slices.Clone(out), nil })
	return err
}

func model(layers int, each func(i int) (width, saved int64, parameters int)) profiler.Model {
	m := profiler.Model{ElementSize: 4, Input: 256}
	for i := range layers {
		width, saved, parameters := each(i)
		m.Activations, m.Saved, m.Parameters = append(m.Activations, width), append(m.Saved, saved), append(m.Parameters, []int{parameters})
	}
	return m
}

func models() map[string]profiler.Model {
	attention := model(12, func(int) (int64, int64, int) { return 256, 1500, 50_000 })
	attention.Optimizer, attention.Accumulator, attention.SaveAsync = profiler.Adam, true, true
	return map[string]profiler.Model{
		"deep":      model(36, func(int) (int64, int64, int) { return 256, 0, 65_536 }),
		"hourglass": model(15, func(i int) (int64, int64, int) { return 32 << max(i-7, 7-i), int64(100 * (i % 2)), 3000 * (i + 1) }),
		"attention": attention,
	}
}

func plans(t *testing.T, m profiler.Model, batch int) []profiler.Checkpointing {
	all, err := m.Estimate(batch)
	if err != nil {
		t.Fatal(err)
	}
	return []profiler.Checkpointing{{}, profiler.KeepSqrt(), profiler.KeepLayers(), profiler.KeepLayers(0, 7), profiler.KeepWithin(all.Total - all.Activations/4)}
}

func TestGradientsHaveTheSameBitsUnderEveryPlan(t *testing.T) {
	for name, m := range models() {
		var want [][]float32
		for _, m.Checkpointing = range plans(t, m, 2) {
			plan, err := m.Plan(2)
			n := newNetwork(m, 2, func() {})
			if err = errors.Join(err, n.step(m, 2, plan)); want == nil {
				want = n.grads
			}
			if err != nil || !slices.EqualFunc(n.grads, want, slices.Equal) || n.replays != plan.Recomputed || want[0][0] == 0 {
				t.Errorf("%s under %+v: %d replays, error %v", name, plan, n.replays, err)
			}
		}
	}
}

func TestTheEstimateHoldsTheRealPeak(t *testing.T) {
	const batch = 200
	for name, m := range models() {
		for _, m.Checkpointing = range plans(t, m, batch) {
			estimate, _ := m.Estimate(batch)
			measured, err := profiler.Measure(t.Context(), func(ctx context.Context) error { return train(ctx, m, batch, t.TempDir()) }, profiler.ProbesOnly())
			share := float64(measured.PeakGrowth()) / float64(estimate.Total)
			if t.Logf("%s: %.3f of %v", name, share, estimate); err != nil || share > 1 || share < 0.85 {
				t.Errorf("%s: error %v", name, err)
			}
		}
	}
}

// train takes a step after the accumulator and the store have made their copies.
func train(ctx context.Context, m profiler.Model, batch int, dir string) error {
	plan, planErr := m.Plan(batch)
	sums, sumsErr := checkpointer.NewAccumulator[float32](checkpointer.AccumulatorOptions{})
	store, err := checkpointer.Open(dir, checkpointer.StoreOptions{})
	if err := errors.Join(planErr, sumsErr, err); err != nil {
		return err
	}
	defer store.Close()
	n := newNetwork(m, batch, func() { profiler.Probe(ctx) })
	for i := 0; m.Accumulator && i < len(n.grads); i++ {
		err = errors.Join(err, sums.Add(fmt.Sprint(i), n.grads[i]))
	}
	if m.SaveAsync {
		err = errors.Join(err, store.SaveAsync(ctx, n.state))
	}
	defer runtime.KeepAlive([]any{sums, n})
	return errors.Join(err, n.step(m, batch, plan))
}

func TestStepRefusesAnotherModelsPlan(t *testing.T) {
	m := models()["deep"]
	plan, _ := models()["attention"].Plan(1)
	if err := newNetwork(m, 1, func() {}).step(m, 1, plan); err == nil || !strings.Contains(err.Error(), "for 12 layers") {
		t.Error(err)
	}
}
