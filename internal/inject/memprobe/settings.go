//go:build go1.23

package memprobe

import (
	"os"
	"runtime"
	"runtime/debug"
	"strings"
)

// StopTheWorld is the GODEBUG setting under which every sample is exact. The
// runtime reads it only when the process starts.
const StopTheWorld = "gcstoptheworld=1"

var stopsTheWorld = hasStopTheWorld(os.Getenv("GODEBUG"))

func hasStopTheWorld(godebug string) (on bool) {
	for _, setting := range strings.Split(godebug, ",") {
		if value, ok := strings.CutPrefix(setting, "gcstoptheworld="); ok {
			on = value == "1" || value == "2"
		}
	}
	return on
}

// Each of these changes one setting of the runtime and returns the way back.

func setGCPercent(percent int) (restore func()) {
	old := debug.SetGCPercent(percent)
	return func() { debug.SetGCPercent(old) }
}

func setProfileRate(rate int) (restore func()) {
	old := runtime.MemProfileRate
	runtime.MemProfileRate = rate
	return func() { runtime.MemProfileRate = old }
}

func setProcs(procs int) (restore func()) {
	if runtime.GOMAXPROCS(0) == procs {
		return func() {} // setting it would end the runtime's own updates
	}
	old := runtime.GOMAXPROCS(procs)
	return func() { runtime.GOMAXPROCS(old) }
}
