//go:build !linux || !amd64

package worker

// Here callgrind counts from the start.
func setCallgrind(bool) {}
