//go:build !noasm

package tensor

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

const (
	halfStep = 32
	// halfBlock elements are done again if they hold a NaN, and the goroutine can be preempted after them.
	halfBlock = 8192
	// streamFrom bytes are taken not to stay in the cache.
	streamFrom = 16 << 20
)

var halfLoops = [len(halfways)]struct {
	cached, streaming func(dst, src *byte, steps int) (nan bool)
}{{narrowF16, narrowF16Stream}, {narrowBF16, narrowBF16Stream}, {widenF16, widenF16Stream}, {widenBF16, widenBF16Stream}}

func convertHalves(way int, dst, src []byte) {
	h, loop := halfways[way], halfLoops[way].cached
	dstSize, srcSize := h.to.Size(), h.from.Size()
	total := len(src) / srcSize
	// x/sys/cpu has no flag for F16C, which every processor with AVX2 has.
	if !cpu.X86.HasAVX2 || total < 2*halfStep {
		h.plain(dst, src)
		return
	}
	if len(dst) >= streamFrom {
		loop = halfLoops[way].streaming
		defer fence()
	}
	plain := func(from, to int) { h.plain(dst[from*dstSize:to*dstSize], src[from*srcSize:to*srcSize]) }
	done := int(-uintptr(unsafe.Pointer(&dst[0]))%32) / dstSize
	plain(0, done)
	for total-done >= halfStep {
		count := min(total-done, halfBlock) &^ (halfStep - 1)
		if loop(&dst[done*dstSize], &src[done*srcSize], count/halfStep) {
			plain(done, done+count)
		}
		done += count
	}
	plain(done, total)
}
