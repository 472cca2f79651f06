package profiler

import (
	"fmt"
	"os"
	"strings"
)

// peakRSS does not ask getrusage, whose figure includes the peak of the process that started this one.
func peakRSS() (peak int64) {
	status, _ := os.ReadFile("/proc/self/status")
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(line, &peak)
	return peak << 10
}
