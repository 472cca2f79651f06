// Package vfs is the little of a file system that a checkpoint store needs, so
// that a store can live in memory and a test can fail any call.
//
// Nothing is durable until both the file and its folder are synced. Replace does that for the other files that we write.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
)

// ErrLocked is returned by Lock while someone else holds the lock.
var ErrLocked = errors.New("locked")

// FS is a file system. A change to a folder is durable after SyncDir.
type FS interface {
	Mkdir(path string) error
	List(dir string) ([]string, error)
	SyncDir(dir string) error
	Create(path string) (Writer, error) // empties an existing file
	Open(path string) (Reader, error)
	Rename(from, to string) error
	Remove(path string) error
	// Lock never waits. The lock ends when it is closed or its process dies.
	Lock(path string) (io.Closer, error)
}

// Writer is a file that one goroutine writes. It is durable after Sync.
type Writer interface {
	io.WriterAt
	io.Closer
	Sync() error
}

// Reader is a file that many goroutines may read.
type Reader interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// MakeDurableDir creates the absolute path dir and syncs each folder
// above it. Folders that exist are synced too: whoever made them may not have.
func MakeDurableDir(fsys FS, dir string) error {
	if err := mkdirAll(fsys, dir); err != nil {
		return err
	}
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		if err := fsys.SyncDir(parent); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

func mkdirAll(fsys FS, dir string) error {
	err := fsys.Mkdir(dir)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = mkdirAll(fsys, parent); err == nil {
			err = fsys.Mkdir(dir)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
