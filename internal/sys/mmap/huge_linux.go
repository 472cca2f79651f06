package mmap

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// AdviseHugePages asks for huge pages behind a large buffer that is about to be
// filled, as NumPy does. Reading it in random order then misses the TLB far
// less often.
func AdviseHugePages(buffer []byte) {
	if cap(buffer) < 4<<20 {
		return
	}
	page := uintptr(os.Getpagesize())
	buffer = buffer[-uintptr(unsafe.Pointer(unsafe.SliceData(buffer)))%page : cap(buffer)]
	_ = unix.Madvise(buffer, unix.MADV_HUGEPAGE) // only a hint
}
