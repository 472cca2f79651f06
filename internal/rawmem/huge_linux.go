package rawmem

import "golang.org/x/sys/unix"

// preferHugePages does what NumPy does for large arrays. It is only advice, and
// the system's transparent_hugepage setting overrules it.
func preferHugePages(buf []byte) {
	if len(buf) >= 2<<20 {
		_ = unix.Madvise(buf, unix.MADV_HUGEPAGE)
	}
}
