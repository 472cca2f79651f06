package source

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/tensor"
)

// bundleBytes is the most that a row of a bundle has: one line of the processor's cache.
const bundleBytes = 64

// A bundle is the columns that are decoded together. Most are alone. Scalars of one size are stored
// side by side, so that a shuffled row misses the processor's cache once for the bundle, not once for each.
type bundle []int

func (t *Table) bundleColumns() {
	open := map[int]int{} // by the size of a scalar
	for i, c := range t.columns {
		inMemory := slices.ContainsFunc(t.blocks, func(b *block) bool { return b.sizeOf(c) == 0 })
		at, ok := open[c.size]
		switch {
		case c.kind != Numbers || c.size != 4 && c.size != 8 || inMemory:
		case ok && len(t.bundles[at])*c.size < bundleBytes:
			t.bundles[at] = append(t.bundles[at], i)
			continue
		default:
			open[c.size] = len(t.bundles)
		}
		t.bundles = append(t.bundles, bundle{i})
	}
}

func (t *Table) strideOf(columns bundle) int { return len(columns) * t.columns[columns[0]].size }

// lanes is how many columns are moved into or out of a bundle's rows in one pass.
const lanes = 4

var loneColumns = sync.Pool{New: func() any { return new([lanes]cooked) }}

// cookBundle fills the bundle's columns of s, and leaves any error with its column.
func (t *Table) cookBundle(s *slot, b *block, columns bundle) {
	first, size := &s.columns[columns[0]], t.columns[columns[0]].size
	if len(columns) == 1 {
		first.err = format.CatchFault(func() error { return t.cook(b, t.columns[columns[0]], first) })
		first.flawed = first.err != nil || len(first.bad) > 0
		return
	}
	lone := loneColumns.Get().(*[lanes]cooked)
	defer loneColumns.Put(lone)
	first.own, first.flawed = resize(first.own, b.Rows*t.strideOf(columns)), false
	for from := 0; from < len(columns); from += lanes {
		var values [lanes][]byte
		for lane, i := range columns[from:min(from+lanes, len(columns))] {
			k := &s.columns[i]
			k.err = format.CatchFault(func() error { return t.cook(b, t.columns[i], &lone[lane]) })
			k.bad, lone[lane].bad = lone[lane].bad, nil
			if first.flawed = first.flawed || k.err != nil || len(k.bad) > 0; k.err == nil {
				values[lane] = lone[lane].data
			}
		}
		if size == 4 {
			interleave[[4]byte](first.own[from*size:], values, len(columns))
		} else {
			interleave[[8]byte](first.own[from*size:], values, len(columns))
		}
	}
}

// unbundle moves the bundle's rows to the fields of its columns.
func (t *Table) unbundle(columns bundle, rows []byte, dst []tensor.Tensor) {
	size := t.columns[columns[0]].size
	for from := 0; from < len(columns); from += lanes {
		var values [lanes][]byte
		for lane, i := range columns[from:min(from+lanes, len(columns))] {
			values[lane] = dst[t.columns[i].field].Bytes()[:len(rows)/len(columns)]
		}
		if size == 4 {
			separate[[4]byte](values, rows[from*size:], len(columns))
		} else {
			separate[[8]byte](values, rows[from*size:], len(columns))
		}
	}
}

func allLanes(values [lanes][]byte) bool {
	return !slices.ContainsFunc(values[:], func(lane []byte) bool { return len(lane) != len(values[0]) })
}

// interleave copies each lane to its place in rows of step elements. A lane may be empty.
func interleave[T any](rows []byte, values [lanes][]byte, step int) {
	to := Elements[T](rows)
	if !allLanes(values) {
		for lane := range values {
			for i, value := range Elements[T](values[lane]) {
				to[i*step+lane] = value
			}
		}
		return
	}
	a := Elements[T](values[0])
	b, c, d := Elements[T](values[1])[:len(a)], Elements[T](values[2])[:len(a)], Elements[T](values[3])[:len(a)]
	for i := range a {
		row := (*[lanes]T)(to[i*step:])
		row[0], row[1], row[2], row[3] = a[i], b[i], c[i], d[i]
	}
}

// separate is the reverse of interleave.
func separate[T any](values [lanes][]byte, rows []byte, step int) {
	from := Elements[T](rows)
	if !allLanes(values) {
		for lane := range values {
			to := Elements[T](values[lane])
			for i := range to {
				to[i] = from[i*step+lane]
			}
		}
		return
	}
	a := Elements[T](values[0])
	b, c, d := Elements[T](values[1])[:len(a)], Elements[T](values[2])[:len(a)], Elements[T](values[3])[:len(a)]
	for i := range a {
		row := (*[lanes]T)(from[i*step:])
		a[i], b[i], c[i], d[i] = row[0], row[1], row[2], row[3]
	}
}

// Elements views data as arrays of bytes, such as [4]byte. Those need no alignment.
func Elements[T any](data []byte) []T {
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(element)))
}
