package format

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"
)

func readSystemMemory() int64 {
	total := int64(math.MaxInt64)
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		total = (int64(info.Totalram) + int64(info.Totalswap)) * int64(info.Unit)
	}
	// That of a container or of a Slurm job, under either version of cgroups.
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, int64(min(limit, math.MaxInt64)))
	}
	return total
}
