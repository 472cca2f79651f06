package checkpointer

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/ckptfile"
	"github.com/tensorbench/tensorbench/internal/data/fanout"
	"github.com/tensorbench/tensorbench/internal/data/kernel/gradient"
	"github.com/tensorbench/tensorbench/tensor"
)

// Change says how a layer differs between two checkpoints.
type Change string

// The kinds of change.
const (
	Same     Change = "same" // the same type, shape and bits
	Changed  Change = "changed"
	Added    Change = "added"
	Removed  Change = "removed"
	Reshaped Change = "reshaped" // measured as if removed and added
)

// Diff is the difference between two checkpoints.
type Diff struct {
	Layers   []LayerDiff // of either side, in name order
	Distance float64     // L2 over all layers
}

// LayerDiff is the difference in one layer.
type LayerDiff struct {
	Name   string
	Change Change
	// Distance is the L2 distance. A layer on one side only counts with its own
	// norm. It is not finite if the layer changed and holds a NaN or Inf.
	Distance float64
}

// Diff compares two checkpoints, and verifies them. It holds one layer of each
// in memory at a time. Layers of different types are compared as float64.
func (s *Store) Diff(ctx context.Context, from, to int64) (Diff, error) {
	var sides [2]diffSide
	var names []string
	for i, id := range [2]int64{from, to} {
		r, err := s.openID(ctx, id)
		if err != nil {
			return Diff{}, err
		}
		defer r.Close()
		sides[i].reader = r
		for _, t := range r.Tensors {
			names = append(names, t.Name)
		}
	}
	slices.Sort(names)
	var diff Diff
	var distances []float64
	var team fanout.Team
	for _, name := range slices.Compact(names) {
		var pair [2]tensor.Tensor
		err := fanout.Each(ctx, fanout.Workers(2), 2, func(_, i int) (err error) {
			pair[i], err = sides[i].load(ctx, name)
			return err
		})
		if err != nil {
			return Diff{}, err
		}
		layer, err := diffLayer(&team, name, pair[0], pair[1])
		if err != nil {
			return Diff{}, fmt.Errorf("layer %q: %w", name, err)
		}
		diff.Layers, distances = append(diff.Layers, layer), append(distances, layer.Distance)
	}
	diff.Distance = scaledNorm(distances)
	return diff, nil
}

// diffSide loads one layer after another into the same memory.
type diffSide struct {
	*reader
	buffer []uint64
}

// load returns the zero Tensor for a name that is not on this side.
func (s *diffSide) load(ctx context.Context, name string) (tensor.Tensor, error) {
	t, ok := s.Lookup(name)
	if !ok {
		return tensor.Tensor{}, nil
	}
	if words := (t.Size + 7) / 8; words > len(s.buffer) {
		s.buffer = make([]uint64, words)
	}
	data := tensor.Vector(s.buffer).Bytes()[:t.Size]
	if t.DType == tensor.Bool {
		clear(data) // FromBytes checks the bytes
	}
	dst, err := tensor.FromBytes(t.DType, data, t.Shape...)
	if err == nil {
		err = s.Fill(ctx, []ckptfile.Tensor{t}, []tensor.Tensor{dst})
	}
	return dst, inFile(s.path, err)
}

func diffLayer(team *fanout.Team, name string, a, b tensor.Tensor) (LayerDiff, error) {
	var none tensor.Tensor
	layer := LayerDiff{Name: name, Change: Reshaped}
	switch {
	case a.DType() == none.DType():
		layer.Change = Added
	case b.DType() == none.DType():
		layer.Change = Removed
	case a.Equal(b):
		layer.Change = Same
		return layer, nil
	case a.SameShape(b):
		var err error
		layer.Change = Changed
		layer.Distance, err = distance(team, a, b)
		return layer, err
	}
	var norms []float64
	for _, t := range []tensor.Tensor{a, b} {
		if t.Len() == 0 {
			continue
		}
		zeros, err := tensor.New(t.DType(), t.Shape()...)
		if err != nil {
			return layer, err
		}
		norm, err := distance(team, t, zeros)
		if err != nil {
			return layer, err
		}
		norms = append(norms, norm)
	}
	layer.Distance = scaledNorm(norms)
	return layer, nil
}

// distance returns the L2 distance between tensors of one shape.
func distance(team *fanout.Team, a, b tensor.Tensor) (_ float64, err error) {
	if a.DType() == tensor.Float32 && b.DType() == tensor.Float32 {
		return distanceOf(team, tensor.MustValues[float32](a), tensor.MustValues[float32](b)), nil
	}
	for _, t := range []*tensor.Tensor{&a, &b} {
		if t.DType() != tensor.Float64 {
			if *t, err = t.To(tensor.Float64); err != nil {
				return 0, err
			}
		}
	}
	return distanceOf(team, tensor.MustValues[float64](a), tensor.MustValues[float64](b)), nil
}

func distanceOf[T Float](team *fanout.Team, a, b []T) float64 {
	squares := make([]float64, chunkCount(len(a)))
	team.Do(len(squares), func(i int) { squares[i] = gradient.Distance(chunkOf(a, i), chunkOf(b, i)) })
	if sum := total(squares); squaresAreSound[T](sum) {
		return math.Sqrt(sum)
	}
	differences := make([]T, len(a))
	for i := range a {
		differences[i] = a[i] - b[i]
	}
	return scaledNorm(differences)
}
