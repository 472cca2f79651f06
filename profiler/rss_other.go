//go:build !unix

package profiler

func peakRSS() int64 { return 0 }
