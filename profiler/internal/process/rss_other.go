//go:build !unix

package process

// PeakRSS is 0, as this system does not give it.
func PeakRSS() int64 { return 0 }
