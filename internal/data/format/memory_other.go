//go:build !linux

package format

// These systems grow their swap space on demand, so only an absurd size is sure not to fit.
func readSystemMemory() int64 { return 1 << 40 }
