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

// Release takes the whole pages of a part of a mapped file out of the process's resident set. What was written to them is lost.
func Release(part []byte) {
	page := uintptr(os.Getpagesize())
	part = part[min(-uintptr(unsafe.Pointer(unsafe.SliceData(part)))%page, uintptr(len(part))):]
	_ = unix.Madvise(part[:uintptr(len(part))/page*page], unix.MADV_DONTNEED) // only a hint
}
