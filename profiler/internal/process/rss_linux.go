package process

import (
	"fmt"
	"os"
	"strings"
)

// PeakRSS returns the largest resident set since the process began.
// It does not ask getrusage, whose figure includes the peak of the process that started this one.
func PeakRSS() (peak int64) {
	status, _ := os.ReadFile("/proc/self/status")
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(line, &peak)
	return peak << 10
}
