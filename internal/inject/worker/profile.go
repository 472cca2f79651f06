package worker

import (
	"errors"
	"os"
	"runtime"
	"runtime/pprof"
)

// The values of Request.Profile. Such a request runs no benchmark.
const (
	StartCPUProfile = "start"
	StopCPUProfile  = "stop"
	// WriteHeapProfile records all allocation since the process began.
	WriteHeapProfile = "heap"
)

// cpuProfileRate is ten times Go's own, so that a second shows a few percent. The kernel may give less.
const cpuProfileRate = 1000

func (s *server) profile(req Request) (err error) {
	if req.Profile == StopCPUProfile {
		pprof.StopCPUProfile()
		return s.profileFile.Close()
	}
	if s.profileFile, err = os.Create(req.ProfileFile); err != nil {
		return err
	}
	if req.Profile == StartCPUProfile {
		runtime.SetCPUProfileRate(cpuProfileRate)
		return pprof.StartCPUProfile(s.profileFile)
	}
	runtime.GC() // an allocation enters the profile at the next collection
	return errors.Join(pprof.Lookup("allocs").WriteTo(s.profileFile, 0), s.profileFile.Close())
}
