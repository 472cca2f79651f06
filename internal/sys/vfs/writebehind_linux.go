package vfs

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// startWriting does not wait, so it cannot use up an error that Sync must see.
func startWriting(f *os.File, offset, size int64) error {
	err := unix.SyncFileRange(int(f.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE)
	if err == nil || unsupported(err) || err == unix.EPERM { // EPERM is from a sandbox
		return nil
	}
	return &fs.PathError{Op: "write", Path: f.Name(), Err: err}
}

// reserve is only a hint. If the disk is full, the writes will say so.
func reserve(f *os.File, size int64) {
	_ = unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size)
}
