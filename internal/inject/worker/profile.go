package worker

import (
	"errors"
	"os"
	"runtime"
	"runtime/pprof"
	"testing"
)

// The values of Request.Profile.
const (
	CPUProfile = "cpu"
	// HeapProfile records all allocation since the process began.
	HeapProfile = "heap"
)

// cpuProfileRate is ten times Go's own, so that a second shows a few percent. The kernel may give less.
const cpuProfileRate = 1000

func profile(req Request, benchmark testing.InternalBenchmark) error {
	file, err := os.Create(req.ProfileFile)
	if err != nil {
		return err
	}
	if req.Profile == CPUProfile {
		runtime.SetCPUProfileRate(cpuProfileRate)
		if err = pprof.StartCPUProfile(file); err == nil {
			err = run(req, benchmark, send)
			pprof.StopCPUProfile()
		}
		return errors.Join(err, file.Close())
	}
	err = run(req, benchmark, send)
	runtime.GC() // an allocation enters the profile at the next collection
	return errors.Join(err, pprof.Lookup("allocs").WriteTo(file, 0), file.Close())
}
