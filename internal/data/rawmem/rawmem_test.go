package rawmem

import (
	"bytes"
	"runtime"
	"testing"
	"unsafe"
)

func TestBuffersAreAlignedAndApart(t *testing.T) {
	sizes := []int{1, 12, large - 1, large, large + 1, 3<<20 + 5, 3 << 20}
	var buffers [][]byte
	for i, n := range sizes {
		buffers = append(buffers, Bytes(n))
		copy(buffers[i], bytes.Repeat([]byte{byte(i + 1)}, n))
		runtime.GC()
	}
	for i, buf := range buffers {
		if uintptr(unsafe.Pointer(&buf[0]))%8 != 0 || !bytes.Equal(buf, bytes.Repeat([]byte{byte(i + 1)}, sizes[i])) {
			t.Errorf("the buffer of %d bytes at %p is misaligned or was overwritten", sizes[i], buf)
		}
	}
}
