package dataset

import (
	"fmt"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/source"
	"github.com/tensorbench/tensorbench/tensor"
)

// Lengths returns the length of each sample in a ragged field of a [Source], for [Bucketed].
// ds may also be made of sources by [Subset], [Split] or [Concat].
func Lengths(ds Dataset, field string) ([]int, error) {
	var lengths []int
	switch ds := ds.(type) {
	case *Source:
		if ds.table != nil && ds.table.Lengths[field] != nil {
			return slices.Clone(ds.table.Lengths[field]), nil
		}
	case *subset:
		all, err := Lengths(ds.whole, field)
		for i := 0; err == nil && i < len(ds.indices); i++ {
			lengths = append(lengths, all[ds.indices[i]])
		}
		return lengths, err
	case *concat:
		for _, part := range ds.parts {
			more, err := Lengths(part, field)
			if lengths = append(lengths, more...); err != nil {
				return nil, err
			}
		}
		return lengths, nil
	}
	return nil, fmt.Errorf("%w: a ragged field %q; the dataset has %v", ErrNotFound, field, ds.Fields())
}

// isRagged reports whether a source has padded the field.
func isRagged(ds Dataset, field string) bool {
	switch ds := ds.(type) {
	case *Source:
		return ds.table != nil && ds.table.Lengths[field] != nil
	case *subset:
		return isRagged(ds.whole, field)
	case *concat:
		return isRagged(ds.parts[0], field)
	}
	return false
}

// trim cuts the first axis of a field to the longest of the lengths in another. Both are indices of chains.
type trim struct{ field, lengths int }

func (p *plan) findTrims(asked [][2]string) error {
	for _, c := range p.chains {
		// A transform that changes the axis has taken the padding in hand itself.
		if out := c.output(); isRagged(p.dataset, out.Name) && len(out.Shape) > 0 && out.Shape[0] == c.source.Shape[0] {
			asked = append(slices.Clip(asked), [2]string{out.Name, out.Name + source.LengthSuffix})
		}
	}
	for _, names := range asked {
		index := func(name string) int {
			return slices.IndexFunc(p.chains, func(c chain) bool { return c.source.Name == name })
		}
		t := trim{index(names[0]), index(names[1])}
		switch {
		case t.field < 0 || t.lengths < 0:
			return fmt.Errorf("%w: field %q or %q to trim; the dataset has %v", ErrNotFound, names[0], names[1], p.dataset.Fields())
		case len(p.chains[t.field].output().Shape) == 0 || !p.chains[t.lengths].output().equal(Field{Name: names[1], DType: tensor.Int64}):
			return invalidf("trimming needs a field with an axis, and an int64 scalar; got %v and %v", p.chains[t.field].output(), p.chains[t.lengths].output())
		case !slices.ContainsFunc(p.trims, func(other trim) bool { return other.field == t.field }):
			p.trims = append(p.trims, t)
		}
	}
	return nil
}

// show sets what the caller gets. A shape is made once for each width, so a batch allocates nothing in the long run.
func (b *buffer) show(trims []trim) error {
	n := len(b.indices)
	for i, t := range b.tensors {
		b.views[i] = t.Slice(0, n)
	}
	for _, t := range trims {
		whole, longest := b.tensors[t.field], 0
		for i, length := range tensor.MustValues[int64](b.views[t.lengths]) {
			if longest = max(longest, int(length)); length < 0 || length > int64(whole.Dim(1)) {
				return &SampleError{Index: b.indices[i], Err: invalidf("its length is %d, in a field of %d", length, whole.Dim(1))}
			}
		}
		data, row := whole.Bytes(), len(whole.Bytes())/whole.Dim(0)
		kept := row / max(whole.Dim(1), 1) * longest
		for i := 1; i < n; i++ {
			copy(data[i*kept:][:kept], data[i*row:])
		}
		view, known := b.trimmed[[2]int{t.field, longest}]
		if !known {
			shape := whole.Shape()
			shape[1] = longest
			view = tensor.Must(tensor.FromBytes(whole.DType(), data[:kept*whole.Dim(0)], shape...))
			b.trimmed[[2]int{t.field, longest}] = view
		}
		b.views[t.field] = view.Slice(0, n)
	}
	return nil
}
