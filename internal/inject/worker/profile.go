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
	// HeapProfile records every allocation. The process should start with GODEBUG=memprofilerate=0.
	HeapProfile = "heap"
	// WaitProfile is the block profile. MutexSuffix and SleepSuffix name two more files beside it.
	WaitProfile = "block"
)

// cpuProfileRate is ten times Go's own, so that a second shows a few percent. The kernel may give less.
const cpuProfileRate = 1000

// profile starts at the selected benchmark, so that its parents' setup and its siblings stay out.
func profile(req Request, benchmark testing.InternalBenchmark) error {
	var stop func() error
	err := run(req, benchmark, func(e Event) {
		if _, selected := req.Runs[e.Name]; selected && stop == nil {
			stop = startProfile(req.Profile, req.ProfileFile)
		}
		if e.Kind == Printed && stop != nil && isResult([]byte(e.Text)) {
			err := stop()
			stop = func() error { return err }
		}
		send(e)
	})
	if stop == nil {
		return err
	}
	return errors.Join(err, stop())
}

func startProfile(kind, path string) (stop func() error) {
	switch kind {
	case HeapProfile:
		runtime.MemProfileRate = 1
		return func() error {
			runtime.GC() // an allocation enters the profile at the next collection
			return saveProfile("allocs", path)
		}
	case WaitProfile:
		return watchWaits(path)
	}
	file, err := os.Create(path)
	if err == nil {
		runtime.SetCPUProfileRate(cpuProfileRate)
		err = pprof.StartCPUProfile(file)
	}
	return func() error {
		pprof.StopCPUProfile()
		return errors.Join(err, file.Close())
	}
}

func saveProfile(name, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(pprof.Lookup(name).WriteTo(file, 0), file.Close())
}
