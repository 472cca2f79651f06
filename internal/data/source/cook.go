package source

import (
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/tensor"
)

func (t *Table) cook(b *block, c *column, into *cooked) error {
	if err := t.readBlock(b, c, &into.raw); err != nil {
		return err
	}
	clear(into.bad)
	p := &c.parts[b.shard]
	switch into.data = into.raw.Data; c.kind {
	case Text:
		return into.numberLabels(c, p, b.Rows)
	case Bytes:
		for _, row := range into.raw.NullRows {
			into.spoil(row, "it is null")
		}
		return nil
	case Lists:
		if !c.ragged {
			into.raw.spellOutNullLists(c.size/c.DType.Size(), p.DType.Size())
			into.data = into.raw.Data
		}
	}
	return into.convert(c, p.DType)
}

func (k *cooked) spoil(row int, message string, args ...any) {
	if k.bad == nil {
		k.bad = map[int]error{}
	}
	k.bad[row] = format.Corruptf(message, args...)
}

// convert gives the numbers the field's type. A row with one that an integer type cannot hold is bad, and is not rounded.
func (k *cooked) convert(c *column, from tensor.DType) error {
	count := len(k.raw.Data) / from.Size()
	if from == c.DType && len(k.raw.Nulls) == 0 {
		return nil
	}
	rowOf := func(element int) int {
		if c.kind != Lists {
			return element / max(c.size/c.DType.Size(), 1)
		}
		row, _ := slices.BinarySearch(k.raw.Ends, element*from.Size()+1)
		return row
	}
	k.own = slices.Grow(k.own[:0], count*c.DType.Size()+8)[:count*c.DType.Size()]
	clear(k.own)
	src, err := tensor.FromBytes(from, k.raw.Data, count)
	if err != nil {
		return err
	}
	dst := tensor.Must(tensor.FromBytes(c.DType, k.own, count))
	if err := tensor.Copy(dst, src); err != nil {
		return err
	}
	k.data = dst.Bytes()
	for i := 0; from != c.DType && (!c.DType.IsFloat() || !from.IsFloat() && c.DType == tensor.Float64) && i < count; i++ {
		if was := src.At(i); was != dst.At(i) || c.DType.IsFloat() && math.Abs(was) > 1<<53 {
			k.spoil(rowOf(i), "%v cannot hold its value, %v", c.DType, was)
		}
	}
	for _, i := range k.raw.Nulls {
		if !c.DType.IsFloat() {
			k.spoil(rowOf(i), "it is null, which %v cannot hold; Pin the column to a float type to get NaN", c.DType)
		} else if err := tensor.Copy(dst.Index(i), tensor.Scalar(math.NaN())); err != nil {
			return err
		}
	}
	return nil
}
