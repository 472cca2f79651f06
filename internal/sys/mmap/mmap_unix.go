//go:build linux || darwin

package mmap

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func mapFile(file *os.File, size int) ([]byte, error) {
	// Without MAP_NORESERVE, Linux refuses a private, writable mapping that is
	// larger than memory.
	data, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_NORESERVE)
	if errors.Is(err, unix.ENOMEM) { // strict overcommit ignores that flag
		data, err = unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_PRIVATE)
	}
	if errors.Is(err, unix.ENODEV) {
		err = errors.ErrUnsupported
	}
	return data, err
}

func unmap(data []byte) error { return unix.Munmap(data) }

func mapShared(file *os.File, size int) ([]byte, error) {
	return unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}
