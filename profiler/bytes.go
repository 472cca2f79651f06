package profiler

import (
	"fmt"
	"math"
)

// formatBytes writes a count of bytes in binary units.
func formatBytes(n int64) string {
	if -1024 < n && n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	value, unit := float64(n)/1024, 0
	for math.Abs(value) >= 1023.995 {
		value, unit = value/1024, unit+1
	}
	return fmt.Sprintf("%.2f %ciB", value, "KMGTPE"[unit])
}
