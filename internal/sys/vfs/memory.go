package vfs

import (
	"io"
	"io/fs"
	"path/filepath"
	"sync"
)

// Memory is a file system in memory, in which every folder exists. It has one
// user, so Lock always succeeds. The zero Memory is empty.
type Memory struct {
	mu    sync.Mutex
	files map[string]*memoryFile
}

func (*Memory) Mkdir(string) error             { return nil }
func (*Memory) SyncDir(string) error           { return nil }
func (*Memory) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (m *Memory) List(dir string) (names []string, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for path := range m.files {
		if filepath.Dir(path) == dir {
			names = append(names, filepath.Base(path))
		}
	}
	return names, nil
}

func (m *Memory) Create(path string) (Writer, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files == nil {
		m.files = map[string]*memoryFile{}
	}
	m.files[path] = new(memoryFile)
	return m.files[path], nil
}

// with calls use, under the lock, on a file that must exist.
func (m *Memory) with(op, path string, use func(*memoryFile)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	f, ok := m.files[path]
	if !ok {
		return &fs.PathError{Op: op, Path: path, Err: fs.ErrNotExist}
	}
	use(f)
	return nil
}

func (m *Memory) Open(path string) (r Reader, err error) {
	err = m.with("open", path, func(f *memoryFile) { r = f })
	return r, err
}

func (m *Memory) Rename(from, to string) error {
	return m.with("rename", from, func(f *memoryFile) {
		delete(m.files, from)
		m.files[to] = f
	})
}

func (m *Memory) Remove(path string) error {
	return m.with("remove", path, func(*memoryFile) { delete(m.files, path) })
}

const pageSize = 1 << 20

// memoryFile is kept in pages so that growing does not copy it. It must not be
// read until its writing is over.
type memoryFile struct {
	pages [][]byte
	size  int64
}

func (*memoryFile) Sync() error   { return nil }
func (*memoryFile) Close() error  { return nil }
func (f *memoryFile) Size() int64 { return f.size }

func (f *memoryFile) grow(size int64) {
	for f.size < size {
		i := int(f.size / pageSize)
		if i == len(f.pages) {
			// A small file should not cost a whole page.
			f.pages = append(f.pages, make([]byte, 0, min(size, pageSize)))
		}
		extra := int(min(size-f.size, int64(pageSize-len(f.pages[i]))))
		if page := f.pages[i]; len(page)+extra <= cap(page) {
			f.pages[i] = page[:len(page)+extra]
		} else {
			f.pages[i] = make([]byte, len(page)+extra, min(2*len(page)+extra, pageSize))
			copy(f.pages[i], page)
		}
		f.size += int64(extra)
	}
}

func (f *memoryFile) WriteAt(p []byte, offset int64) (n int, _ error) {
	f.grow(offset + int64(len(p)))
	for n < len(p) {
		at := offset + int64(n)
		n += copy(f.pages[at/pageSize][at%pageSize:], p[n:])
	}
	return n, nil
}

func (f *memoryFile) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) {
		at := offset + int64(n)
		if at >= f.size {
			return n, io.EOF
		}
		n += copy(p[n:], f.pages[at/pageSize][at%pageSize:])
	}
	return n, nil
}
