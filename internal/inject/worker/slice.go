package worker

import (
	"runtime"
	"strings"
	"time"
)

// slicer returns the hook that cuts one run of a benchmark into slices, so that its setup is paid once.
func (s *server) slicer(first Request) func(string, time.Duration) int {
	// Package testing starts a goroutine for each level of the name.
	usual, begun := runtime.NumGoroutine()+1+strings.Count(first.Sample, "/"), false
	return func(name string, timed time.Duration) int {
		// The benchmark's own goroutines, such as a prefetcher, could get ahead between slices.
		if name != first.Sample || !begun && !goroutinesFallTo(usual) {
			return 0
		}
		begun = true
		reply(Reply{Waiting: true, Timed: timed}, nil)
		next, _ := s.nextRequest()
		if next.Iterations > 0 {
			s.beforeRun(name)
		}
		return next.Iterations
	}
}

// goroutinesFallTo gives those that have done their work a moment to end.
func goroutinesFallTo(most int) bool {
	for tries := 0; tries < 5 && runtime.NumGoroutine() > most; tries++ {
		time.Sleep(time.Millisecond)
	}
	return runtime.NumGoroutine() <= most
}
