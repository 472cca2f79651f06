package main

import (
	"crypto/sha256"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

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
	params                   map[string]parameter
	active, scores, backward mat.Dense // reused between batches
}

func newNetwork(inputs int) *network {
	rng := rand.New(rand.NewPCG(seed, 0))
	return &network{params: map[string]parameter{
		"hidden.weight": newParameter(inputs, hidden, math.Sqrt(2/float64(inputs)), rng),
		"hidden.bias":   newParameter(1, hidden, 0, rng),
		"output.weight": newParameter(hidden, classes, math.Sqrt(1.0/hidden), rng),
		"output.bias":   newParameter(1, classes, 0, rng),
	}}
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
	n.dense("hidden", &n.active, x)
	for i, v := range values(&n.active) {
		values(&n.active)[i] = max(v, 0)
	}
	n.dense("output", &n.scores, &n.active)
	return &n.scores
}

func (n *network) dense(layer string, out, in *mat.Dense) {
	out.Reset()
	out.Mul(in, n.params[layer+".weight"].value)
	for row := range out.RawMatrix().Rows {
		floats.Add(out.RawRowView(row), values(n.params[layer+".bias"].value))
	}
}

// gradient returns the mean cross-entropy, and sets each parameter's grad.
func (n *network) gradient(x *mat.Dense, labels []int64) (loss float64) {
	delta, size := n.forward(x), float64(len(labels))
	for i, label := range labels {
		row := delta.RawRowView(i)
		logSum := floats.LogSumExp(row)
		loss += (logSum - row[label]) / size
		for class, score := range row {
			row[class] = math.Exp(score-logSum) / size
		}
		row[label] -= 1 / size
	}
	n.denseGradient("output", &n.active, delta)

	n.backward.Reset()
	n.backward.Mul(delta, n.params["output.weight"].value.T())
	for i, v := range values(&n.active) {
		if v == 0 {
			values(&n.backward)[i] = 0
		}
	}
	n.denseGradient("hidden", x, &n.backward)
	return loss
}

func (n *network) denseGradient(layer string, in, delta *mat.Dense) {
	n.params[layer+".weight"].grad.Mul(in.T(), delta)
	bias := values(n.params[layer+".bias"].grad)
	clear(bias)
	for row := range delta.RawMatrix().Rows {
		floats.Add(bias, delta.RawRowView(row))
	}
}
