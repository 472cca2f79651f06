package source

import (
	"slices"

	"github.com/tensorbench/tensorbench/tensor"
)

// Values is one column of one block.
type Values struct {
	Data []byte
	// Ends has the end of each row in Data, unless it holds Numbers.
	Ends []int
	// Nulls has the index of each missing number, for which Data has a zero.
	Nulls []int
	// NullRows has each row without its list, text or bytes.
	NullRows []int
	// Nesting is the shape of the first row that is not null, if that holds lists of lists.
	Nesting []int
	// Lent says that the memory is the shard's own, and must not be written.
	Lent bool
}

// Reset empties v, and keeps its memory.
func (v *Values) Reset() {
	if v.Lent {
		*v = Values{}
	}
	*v = Values{Data: v.Data[:0], Ends: v.Ends[:0], Nulls: v.Nulls[:0], NullRows: v.NullRows[:0]}
}

// Row returns the bytes of one row that has an end.
func (v *Values) Row(i int) []byte {
	if i == 0 {
		return v.Data[:v.Ends[0]]
	}
	return v.Data[v.Ends[i-1]:v.Ends[i]]
}

// Append adds a row that has an end.
func (v *Values) Append(row string) {
	v.Data = append(v.Data, row...)
	v.Ends = append(v.Ends, len(v.Data))
}

func (v *Values) fillWithNulls(c Column, rows int) {
	if c.Kind != Numbers {
		for row := range rows {
			v.Ends, v.NullRows = append(v.Ends, 0), append(v.NullRows, row)
		}
		return
	}
	size, _ := tensor.ByteSize(c.DType, c.Shape...) // another shard holds rows of this size
	v.Data = append(v.Data, make([]byte, rows*size)...)
	for i := range len(v.Data) / c.DType.Size() {
		v.Nulls = append(v.Nulls, i)
	}
}

// take returns some of all the rows.
func (v *Values) take(c Column, rows []int, all int) (taken Values) {
	for i, row := range rows {
		from, to := row*len(v.Data)/all, (row+1)*len(v.Data)/all
		if v.Ends != nil {
			from, to = v.Ends[row]-len(v.Row(row)), v.Ends[row]
			taken.Ends = append(taken.Ends, len(taken.Data)+to-from)
		}
		for at := from; len(v.Nulls) > 0 && at < to; at += c.DType.Size() {
			if _, null := slices.BinarySearch(v.Nulls, at/c.DType.Size()); null {
				taken.Nulls = append(taken.Nulls, (len(taken.Data)+at-from)/c.DType.Size())
			}
		}
		if _, null := slices.BinarySearch(v.NullRows, row); null {
			taken.NullRows = append(taken.NullRows, i)
		}
		taken.Data = append(taken.Data, v.Data[from:to]...)
	}
	return taken
}
