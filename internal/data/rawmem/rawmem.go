// Package rawmem allocates large buffers that are about to be overwritten.
// Clearing such a buffer first would be one more pass over memory.
package rawmem

import (
	"strings"
	"unsafe"
)

const large = 64 << 10

// Bytes returns n bytes of the Go heap, aligned to 8. Their contents are
// arbitrary, so each must be written before it is read or handed out.
func Bytes(n int) []byte {
	if n < large {
		words := make([]uint64, (n+7)/8)
		return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), n)
	}
	// A Builder is the standard library's one way to memory that is not cleared.
	// Its string is dropped, so no one sees it change.
	var b strings.Builder
	b.Grow(n)
	b.WriteByte(0)
	return unsafe.Slice(unsafe.StringData(b.String()), n)
}
