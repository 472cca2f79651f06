package dataset

import (
	"context"
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/tensor"
)

// Concat returns the samples of each part in turn. The parts must have the
// same fields.
func Concat(parts ...Dataset) (Dataset, error) {
	if len(parts) == 0 {
		return nil, invalidf("nothing to concatenate")
	}
	ds := &concat{parts: slices.Clone(parts), starts: []int{0}}
	want := parts[0].Fields()
	for i, part := range parts {
		if got := part.Fields(); !slices.EqualFunc(got, want, Field.equal) {
			return nil, invalidf("part %d has fields %v, but part 0 has %v", i, got, want)
		}
		ds.starts = append(ds.starts, ds.starts[i]+part.Len())
	}
	return ds, nil
}

type concat struct {
	parts  []Dataset
	starts []int // of each part, then the total
}

func (ds *concat) Len() int        { return ds.starts[len(ds.parts)] }
func (ds *concat) Fields() []Field { return ds.parts[0].Fields() }

func (ds *concat) locate(index int) (part, within int) {
	next, _ := slices.BinarySearch(ds.starts, index+1)
	return next - 1, index - ds.starts[next-1]
}

func (ds *concat) Read(ctx context.Context, index int, dst []tensor.Tensor) error {
	if err := checkIndex(index, ds.Len()); err != nil {
		return err
	}
	part, within := ds.locate(index)
	return ds.parts[part].Read(ctx, within, dst)
}

func (ds *concat) rows(field int) rowFunc {
	rows := make([]rowFunc, len(ds.parts))
	for i, part := range ds.parts {
		if rows[i] = residentRows(part, field); rows[i] == nil {
			return nil
		}
	}
	return func(index int) []byte {
		part, within := ds.locate(index)
		return rows[part](within)
	}
}

// Subset returns the samples of ds at the given indices, in that order. An
// index may repeat.
func Subset(ds Dataset, indices []int) (Dataset, error) {
	n := ds.Len()
	for _, index := range indices {
		if err := checkIndex(index, n); err != nil {
			return nil, err
		}
	}
	return &subset{ds, slices.Clone(indices)}, nil
}

type subset struct {
	whole   Dataset
	indices []int
}

func (ds *subset) Len() int        { return len(ds.indices) }
func (ds *subset) Fields() []Field { return ds.whole.Fields() }

func (ds *subset) Read(ctx context.Context, index int, dst []tensor.Tensor) error {
	if err := checkIndex(index, ds.Len()); err != nil {
		return err
	}
	return ds.whole.Read(ctx, ds.indices[index], dst)
}

func (ds *subset) rows(field int) rowFunc {
	rows := residentRows(ds.whole, field)
	if rows == nil {
		return nil
	}
	return func(index int) []byte { return rows(ds.indices[index]) }
}

// Split deals the samples of ds at random into one part for each fraction.
// The fractions must add up to 1. Each sample lands in exactly one part, and
// the same seed always gives the same parts.
func Split(ds Dataset, seed uint64, fractions ...float64) ([]Dataset, error) {
	total := 0.0
	for _, fraction := range fractions {
		if !(fraction >= 0) {
			return nil, invalidf("cannot split off a fraction of %v", fraction)
		}
		total += fraction
	}
	if math.Abs(total-1) > 1e-6 {
		return nil, invalidf("the fractions %v add up to %.7g, not 1", fractions, total)
	}
	order := make([]int, ds.Len())
	newPermutation(deriveKey(seed, splitStream), len(order)).fill(order, 0)

	parts := make([]Dataset, len(fractions))
	start, sum := 0, 0.0
	for i, fraction := range fractions {
		sum += fraction
		end := int(math.Round(sum / total * float64(len(order))))
		parts[i] = &subset{ds, order[start:end]}
		start = end
	}
	return parts, nil
}
