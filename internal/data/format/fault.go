package format

import "github.com/tensorbench/tensorbench/internal/sys/mmap"

// CatchFault runs read, which reads a mapped file. If the file shrinks
// meanwhile, the result is an error instead of a crash.
func CatchFault(read func() error) (err error) {
	if mmap.Faults(func() { err = read() }) {
		return Corruptf("the file was truncated, or a disk failed or filled up, while it was read")
	}
	return err
}
