package vfs

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Replace gives path the bytes that write produces, durably, and whole or not at
// all. Several processes may replace files in one folder at once.
func Replace(path string, write func(io.Writer) error) error {
	// Unlike os.CreateTemp, this leaves the permissions to the umask.
	partial, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".partial-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	defer os.Remove(partial.Name())
	if err := errors.Join(write(partial), partial.Sync(), partial.Close()); err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	if err := rename(partial.Name(), path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}
