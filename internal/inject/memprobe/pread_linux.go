//go:build go1.23

package memprobe

import (
	"os"
	"syscall"
)

// readOnce is one system call. File.ReadAt would make a second, to find the end.
func readOnce(file *os.File, buffer []byte) []byte {
	n, _ := syscall.Pread(int(file.Fd()), buffer, 0)
	return buffer[:max(n, 0)]
}
