// Package vfstest is a file system that fails and loses power on demand.
//
// The checkpointer's tests use it to stop a save at each call. Only what was synced is sure to survive a loss of power.
package vfstest

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tensorbench/tensorbench/internal/sys/vfs"
)

// FS keeps what was written apart from what was synced.
type FS struct {
	// Before runs ahead of every call, and may use Crash. If it returns an
	// error the call fails, a write after half of its bytes.
	Before func(op, path string) error

	mu           sync.Mutex
	live, synced map[string]*node
	locks        map[string]bool
}

type node struct {
	dir          bool
	data, synced []byte
}

// New returns an empty file system.
func New() *FS {
	return &FS{live: map[string]*node{}, synced: map[string]*node{}, locks: map[string]bool{}}
}

// Crash returns what a loss of power now might leave. With a nil rng that is
// only what was synced. Otherwise each unsynced change of a name, and each
// unsynced sector, survives or not by itself.
func (f *FS) Crash(rng *rand.Rand) *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	survives := func() bool { return rng != nil && rng.IntN(2) == 0 }
	paths := slices.AppendSeq(slices.Collect(maps.Keys(f.live)), maps.Keys(f.synced))
	slices.Sort(paths) // folders come before their contents
	after := New()
	for _, path := range slices.Compact(paths) {
		n := f.synced[path]
		if survives() {
			n = f.live[path]
		}
		if n == nil || !after.isDir(filepath.Dir(path)) {
			continue
		}
		data := slices.Clone(n.synced)
		if survives() {
			const sector = 512
			data = append(data, make([]byte, len(n.data))...)[:len(n.data)]
			for at := 0; at < len(data); at += sector {
				if survives() {
					copy(data[at:], n.data[at:min(at+sector, len(data))])
				}
			}
		}
		after.live[path] = &node{dir: n.dir, data: data, synced: slices.Clone(data)}
	}
	after.synced = maps.Clone(after.live)
	return after
}

func (f *FS) isDir(path string) bool {
	return filepath.Dir(path) == path || f.live[path] != nil && f.live[path].dir
}

// call runs Before, and then do under the lock.
func (f *FS) call(op, path string, do func() error) (err error) {
	if f.Before != nil {
		err = f.Before(op, path)
	}
	if err == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		err = do()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

// existing is call for a path that must exist.
func (f *FS) existing(op, path string, do func(*node)) error {
	return f.call(op, path, func() error {
		if f.live[path] == nil && !f.isDir(path) {
			return fs.ErrNotExist
		}
		do(f.live[path])
		return nil
	})
}

func (f *FS) add(path string, n *node) error {
	if !f.isDir(filepath.Dir(path)) {
		return fs.ErrNotExist
	}
	f.live[path] = n
	return nil
}

func (f *FS) Mkdir(path string) error {
	return f.call("mkdir", path, func() error {
		if f.isDir(path) {
			return fs.ErrExist
		}
		return f.add(path, &node{dir: true})
	})
}

func (f *FS) List(dir string) (names []string, err error) {
	err = f.existing("list", dir, func(*node) {
		for path := range f.live {
			if filepath.Dir(path) == dir {
				names = append(names, filepath.Base(path))
			}
		}
	})
	return names, err
}

func (f *FS) SyncDir(dir string) error {
	return f.existing("syncdir", dir, func(*node) {
		maps.DeleteFunc(f.synced, func(path string, _ *node) bool { return filepath.Dir(path) == dir })
		for path, n := range f.live {
			if filepath.Dir(path) == dir {
				f.synced[path] = n
			}
		}
	})
}

func (f *FS) Rename(from, to string) error {
	return f.existing("rename", from, func(n *node) {
		delete(f.live, from)
		f.live[to] = n
	})
}

func (f *FS) Remove(path string) error {
	return f.existing("remove", path, func(*node) { delete(f.live, path) })
}

func (f *FS) Create(path string) (vfs.Writer, error) {
	n := new(node)
	err := f.call("create", path, func() error {
		if old := f.live[path]; old != nil {
			n, old.data = old, nil
		}
		return f.add(path, n)
	})
	return &file{f, path, n}, err
}

func (f *FS) Open(path string) (r vfs.Reader, err error) {
	err = f.existing("open", path, func(n *node) { r = &file{f, path, n} })
	return r, err
}

func (f *FS) Lock(path string) (io.Closer, error) {
	return heldLock{f, path}, f.call("lock", path, func() error {
		if f.locks[path] {
			return vfs.ErrLocked
		}
		f.locks[path] = true
		return nil
	})
}

type heldLock struct {
	fs   *FS
	path string
}

func (l heldLock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	delete(l.fs.locks, l.path)
	return nil
}

type file struct {
	fs   *FS
	path string
	node *node
}

func (f *file) Size() int64 { return int64(len(f.node.data)) }

func (f *file) Close() error { return f.fs.call("close", f.path, func() error { return nil }) }

func (f *file) Sync() error {
	return f.fs.call("sync", f.path, func() error {
		f.node.synced = slices.Clone(f.node.data)
		return nil
	})
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.fs.call("read", f.path, func() (err error) {
		n, err = bytes.NewReader(f.node.data).ReadAt(p, offset)
		return err
	})
	return n, err
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	err := f.fs.call("write", f.path, func() error { return nil })
	if err != nil {
		p = p[:len(p)/2]
	}
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	f.node.data = append(f.node.data, make([]byte, max(0, int(offset)+len(p)-len(f.node.data)))...)
	return copy(f.node.data[offset:], p), err
}
