package format

import (
	"math"
	"runtime/debug"
	"sync"
)

var systemMemory = sync.OnceValue(readSystemMemory)

// CheckFits refuses to read more bytes into memory than the machine, its
// container or GOMEMLIMIT allows. Running out would end the whole process.
func CheckFits(bytes float64) error {
	limit := float64(min(systemMemory(), debug.SetMemoryLimit(-1), math.MaxInt/2))
	if bytes > limit {
		return Unsupportedf("it needs %.0f MiB of memory, and this process may use %.0f MiB; split it, "+
			"or save it uncompressed as .npy or .safetensors, which are mapped", bytes/(1<<20), limit/(1<<20))
	}
	return nil
}
