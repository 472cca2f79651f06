package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/tensorbench/tensorbench/internal/sys/mmap"
)

// Disk is the operating system's file system.
type Disk struct{}

func (Disk) Mkdir(path string) error {
	err := os.Mkdir(path, 0o777)
	if err == nil {
		return nil
	}
	// Not every system says "exists" about a root or a mount point.
	if info, statErr := os.Stat(path); statErr == nil {
		if !info.IsDir() {
			return &fs.PathError{Op: "mkdir", Path: path, Err: errors.New("it is a file, not a folder")}
		}
		return fs.ErrExist
	}
	return err
}

func (Disk) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func (Disk) SyncDir(dir string) error     { return syncDir(dir) }
func (Disk) Rename(from, to string) error { return rename(from, to) }
func (Disk) Remove(path string) error     { return os.Remove(path) }

func (Disk) Create(path string) (Writer, error) {
	f, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return &diskWriter{File: f}, nil
}

func (Disk) Open(path string) (Reader, error) {
	// Opening a pipe would hang.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		f.Close()
		return nil, err
	}
	return diskReader{f, info.Size()}, nil
}

func (Disk) Lock(path string) (io.Closer, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if err := lock(f); err != nil {
		f.Close()
		return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	return diskLock{f}, nil
}

type diskLock struct{ f *os.File }

// Close unlocks first, because a child between fork and exec shares the lock.
func (l diskLock) Close() error { return errors.Join(unlock(l.f), l.f.Close()) }

type diskReader struct {
	*os.File
	size int64
}

func (r diskReader) Size() int64 { return r.size }

// writeBehind is the run of bytes that is sent to the device at a time.
const writeBehind = 4 << 20

// diskWriter keeps the device busy during the writes, so that Sync has little
// left to wait for.
type diskWriter struct {
	*os.File
	started int64
}

func (w *diskWriter) WriteAt(p []byte, offset int64) (int, error) {
	n, err := w.File.WriteAt(p, offset)
	if end := (offset + int64(n)) &^ (writeBehind - 1); err == nil && end > w.started {
		err = startWriting(w.File, w.started, end-w.started)
		w.started = end
	}
	return n, err
}

// Reserve allocates the file's blocks in one go, which is quicker than as they are written.
func (w *diskWriter) Reserve(size int64) { reserve(w.File, size) }

// Map spares a large read the kernel's copy.
func (r diskReader) Map() (*mmap.Region, error) { return mmap.View(r.File, int(r.Size())) }
