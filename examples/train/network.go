package main

import (
	"crypto/sha256"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/tensorbench/tensorbench/profiler"
	"github.com/tensorbench/tensorbench/profiler/recompute"
	"github.com/tensorbench/tensorbench/tensor"
)

const (
	hidden  = 128
	classes = 10
)

// parameter is a matrix with its gradient and Adam's two running means.
type parameter struct{ value, grad, mean, variance *mat.Dense }

func newParameter(rows, cols int, std float64, rng *rand.Rand) parameter {
	zeros := func() *mat.Dense { return mat.NewDense(rows, cols, nil) }
	p := parameter{zeros(), zeros(), zeros(), zeros()}
	p.value.Apply(func(_, _ int, _ float64) float64 { return std * rng.NormFloat64() }, p.value)
	return p
}

func values(m *mat.Dense) []float64 { return m.RawMatrix().Data }

// adam takes step number step, counted from 1.
func (p parameter) adam(grad []float64, step int64) {
	const beta1, beta2 = 0.9, 0.999
	// The rate does not depend on --steps, so a finished run can be extended.
	t := float64(step)
	rate := 0.002 / (1 + t/1000) * math.Sqrt(1-math.Pow(beta2, t)) / (1 - math.Pow(beta1, t))
	value, mean, variance := values(p.value), values(p.mean), values(p.variance)
	for i, g := range grad {
		mean[i] = beta1*mean[i] + (1-beta1)*g
		variance[i] = beta2*variance[i] + (1-beta2)*g*g
		value[i] -= rate * mean[i] / (math.Sqrt(variance[i]) + 1e-8)
	}
}

// network has one hidden layer of rectified units.
type network struct {
	params map[string]parameter
	layers []layer
	plan   profiler.CheckpointPlan // which activations the backward pass computes again
}

func newNetwork(inputs int) *network {
	rng := rand.New(rand.NewPCG(seed, 0))
	params := map[string]parameter{
		"hidden.weight": newParameter(inputs, hidden, math.Sqrt(2/float64(inputs)), rng),
		"hidden.bias":   newParameter(1, hidden, 0, rng),
		"output.weight": newParameter(hidden, classes, math.Sqrt(1.0/hidden), rng),
		"output.bias":   newParameter(1, classes, 0, rng),
	}
	return &network{params: params, layers: []layer{
		dense(params["hidden.weight"], params["hidden.bias"], true), rectifier, dense(params["output.weight"], params["output.bias"], false),
	}}
}

// planWithin keeps as many activations as fit in the budget beside all else that training holds.
func (n *network) planWithin(budget int64, inputs int) (err error) {
	model := profiler.Model{
		ElementSize: 8, Optimizer: profiler.Adam, Accumulator: true, SaveAsync: true,
		Input: int64(inputs) + 1, Activations: []int64{hidden, hidden, classes}, Checkpointing: profiler.KeepWithin(budget),
	}
	for _, p := range n.params {
		model.Parameters = append(model.Parameters, []int{len(values(p.value))})
	}
	n.plan, err = model.Plan(microBatchSize)
	return err
}

// state returns views of everything that a checkpoint must hold.
func (n *network) state() map[string]tensor.Tensor {
	state := map[string]tensor.Tensor{}
	for name, p := range n.params {
		for suffix, m := range map[string]*mat.Dense{"": p.value, ".adam_mean": p.mean, ".adam_variance": p.variance} {
			rows, cols := m.Dims()
			state[name+suffix] = tensor.Must(tensor.FromSlice(values(m), rows, cols))
		}
	}
	return state
}

func (n *network) hash() []byte {
	h := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(n.params)) {
		h.Write(tensor.Vector(values(n.params[name].value)).Bytes())
	}
	return h.Sum(nil)
}

// forward returns a row of class scores for each row of x.
func (n *network) forward(x *mat.Dense) *mat.Dense {
	for _, layer := range n.layers {
		x, _, _ = layer.Forward(x, recompute.Pass{}) // neither can fail, nor draws a number
	}
	return x
}

// gradient returns the mean cross-entropy, and sets each parameter's grad.
func (n *network) gradient(x *mat.Dense, labels []int64) (loss float64, err error) {
	_, err = recompute.Step(n.layers, n.plan, seed, x, func(scores *mat.Dense) (*mat.Dense, error) {
		delta, size := mat.DenseCopyOf(scores), float64(len(labels))
		for i, label := range labels {
			row := delta.RawRowView(i)
			logSum := floats.LogSumExp(row)
			loss += (logSum - row[label]) / size
			for class, score := range row {
				row[class] = math.Exp(score-logSum) / size
			}
			row[label] -= 1 / size
		}
		return delta, nil
	})
	return loss, err
}

type layer = recompute.Layer[*mat.Dense]

// dense leaves out the gradient of its input if it is the first layer.
func dense(weight, bias parameter, first bool) layer {
	return layer{
		Forward: func(in *mat.Dense, _ recompute.Pass) (*mat.Dense, any, error) {
			out := new(mat.Dense)
			out.Mul(in, weight.value)
			for row := range out.RawMatrix().Rows {
				floats.Add(out.RawRowView(row), values(bias.value))
			}
			return out, nil, nil
		},
		Backward: func(in, _ *mat.Dense, _ any, delta *mat.Dense) (*mat.Dense, error) {
			weight.grad.Mul(in.T(), delta)
			bias.grad.Zero()
			for row := range delta.RawMatrix().Rows {
				floats.Add(values(bias.grad), delta.RawRowView(row))
			}
			gradIn := new(mat.Dense)
			if !first {
				gradIn.Mul(delta, weight.value.T())
			}
			return gradIn, nil
		},
	}
}

var rectifier = layer{
	Forward: func(in *mat.Dense, _ recompute.Pass) (*mat.Dense, any, error) {
		out := new(mat.Dense)
		out.Apply(func(_, _ int, v float64) float64 { return max(v, 0) }, in)
		return out, nil, nil
	},
	Backward: func(_, out *mat.Dense, _ any, delta *mat.Dense) (*mat.Dense, error) {
		for i, v := range values(out) {
			if v == 0 {
				values(delta)[i] = 0
			}
		}
		return delta, nil
	},
}
