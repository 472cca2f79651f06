//go:build !linux

package workers

import "time"

// Only Linux gives a worker its own clock, so nothing here is ever stopped.

func (*process) pause()        {}
func (*process) resume()       {}
func sleepUntil(end time.Time) { time.Sleep(time.Until(end)) }

type (
	cores     struct{}
	threadSet struct{}
)

func claimCore() *cores                   { return nil }
func (*cores) release()                   {}
func watchThreads(int, *cores) *threadSet { return nil }
func (*threadSet) inspect() usage         { return usage{} }
func (*threadSet) close()                 {}
