package source

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// bundleBytes is the most that a row of a bundle has.
const bundleBytes = 32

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

var loneColumns = sync.Pool{New: func() any { return new(cooked) }}

// cookBundle fills the bundle's columns of s, and leaves any error with its column.
func (t *Table) cookBundle(s *slot, b *block, columns bundle) {
	first, size := &s.columns[columns[0]], t.columns[columns[0]].size
	if len(columns) == 1 {
		first.stride, first.err = size, format.CatchFault(func() error { return t.cook(b, t.columns[columns[0]], first) })
		return
	}
	lone, stride := loneColumns.Get().(*cooked), len(columns)*size
	defer loneColumns.Put(lone)
	first.own = slices.Grow(first.own[:0], b.Rows*stride)[:b.Rows*stride]
	for lane, i := range columns {
		k := &s.columns[i]
		k.data, k.stride = first.own[lane*size:], stride
		k.err = format.CatchFault(func() error { return t.cook(b, t.columns[i], lone) })
		switch k.bad, lone.bad = lone.bad, nil; {
		case k.err != nil:
		case size == 4:
			spread[[4]byte](k.data, lone.data, len(columns))
		default:
			spread[[8]byte](k.data, lone.data, len(columns))
		}
	}
}

// spread copies src to every step-th element of dst.
func spread[T any](dst, src []byte, step int) {
	to := Elements[T](dst)
	for i, value := range Elements[T](src) {
		to[i*step] = value
	}
}

// Elements views data as arrays of bytes, such as [4]byte. Those need no alignment.
func Elements[T any](data []byte) []T {
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(element)))
}
