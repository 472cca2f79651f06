//go:build !linux

package launch

import (
	"os"
	"time"
)

// Peak is known only on Linux.
func Peak(int) int64 { return 0 }

// FinalPeak is known only on Linux.
func FinalPeak(*os.ProcessState) int64 { return 0 }

// CPU is known only on Linux.
func CPU(int) time.Duration { return 0 }

// Sleep is that of package time.
func Sleep(d time.Duration) { time.Sleep(d) }
