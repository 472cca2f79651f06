//go:build !linux

package rawmem

func preferHugePages([]byte) {}
