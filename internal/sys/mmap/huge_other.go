//go:build !linux

package mmap

// AdviseHugePages does nothing on this system.
func AdviseHugePages([]byte) {}

// Release does nothing on this system.
func Release([]byte) {}
