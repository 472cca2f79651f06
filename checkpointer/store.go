package checkpointer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/tensorbench/tensorbench/internal/sys/vfs"
)

// StoreOptions configure a [Store]. A checkpoint stays if any of the rules Keep, KeepEvery and BestMetric wants it.
// A store remembers its rules: giving none keeps them, and giving any replaces them all. A new store keeps the newest 10.
type StoreOptions struct {
	Keep      int // how many of the newest to keep; 0 means 10
	KeepEvery int // also keep those whose ID is a multiple of this; 1 keeps all

	BestMetric     string // also keep the one with the lowest value of this [Metric]
	HigherIsBetter bool   // or with the highest

	Compress bool // byte shuffle and zstd; such files are for this package only
	ReadOnly bool // take no lock and change nothing; a writer may be at work

	// Ranks also keeps the newest step that the stores of all ranks have, and each later one. See [Store.Common].
	Ranks Ranks
}

// Store keeps checkpoints in a folder or in memory.
type Store struct {
	fs     vfs.FS
	dir    string
	opts   StoreOptions
	rules  rules
	closed atomic.Bool

	// turn is held for the whole of a save, and guards the fields below.
	turn     chan struct{}
	lock     io.Closer
	nextID   int64
	scores   map[int64]float64 // of the files with a sound header; see score
	holdsNaN map[int64]bool    // of the files whose values have been seen
	staging  []byte            // the copy that an asynchronous save writes
	asyncErr error             // not yet reported
	pruneErr error             // of the last pruning
}

// The files of a store, with that of its rules. Any other file in its folder is left alone.
const (
	filePrefix    = "ckpt-"
	plainExt      = ".safetensors"
	compressedExt = ".zckpt"
	tempName      = "ckpt.tmp"
	lockName      = "ckpt.lock"
)

// Open opens the store in dir. Unless opts.ReadOnly is set, it creates the
// folder if need be and becomes its only writer, until [Store.Close] or the end
// of the process; a second writer gets [ErrLocked].
func Open(dir string, opts StoreOptions) (*Store, error) {
	if dir == "" {
		return nil, errors.New("the checkpoint folder has no name; use InMemory for a store without one")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	return open(vfs.Disk{}, dir, opts)
}

// InMemory returns an empty store that lasts as long as the process.
func InMemory(opts StoreOptions) (*Store, error) { return open(new(vfs.Memory), ".", opts) }

func open(fsys vfs.FS, dir string, opts StoreOptions) (*Store, error) {
	switch {
	case opts.Keep < 0 || opts.KeepEvery < 0:
		return nil, fmt.Errorf("options Keep (%d) and KeepEvery (%d) must not be negative; KeepEvery 1 keeps all", opts.Keep, opts.KeepEvery)
	case opts.HigherIsBetter && opts.BestMetric == "":
		return nil, errors.New("option HigherIsBetter needs BestMetric")
	}
	s := &Store{fs: fsys, dir: dir, opts: opts, turn: make(chan struct{}, 1), scores: map[int64]float64{}, holdsNaN: map[int64]bool{}}
	var err error
	if opts.ReadOnly {
		if _, err = s.scan(); err == nil {
			err = s.settleRules()
		}
	} else {
		err = s.becomeWriter()
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) becomeWriter() (err error) {
	if err := vfs.MakeDurableDir(s.fs, s.dir); err != nil {
		return err
	}
	if s.lock, err = s.fs.Lock(s.path(lockName)); errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("%s: %w", s.dir, ErrLocked)
	} else if err != nil {
		return err
	}
	files, err := s.scan()
	if err == nil {
		// A writer that died may have left a partial file, or an unsynced name.
		err = errors.Join(s.remove(s.path(tempName)), s.fs.SyncDir(s.dir))
	}
	if len(files) > 0 {
		s.nextID = files[len(files)-1].id + 1
	}
	if err == nil {
		err = s.settleRules()
	}
	if err != nil {
		s.lock.Close()
	}
	return err
}

// Close waits for an asynchronous save and releases the folder. It returns that
// save's error if nothing else has, and any failure to delete old checkpoints.
func (s *Store) Close() error {
	s.turn <- struct{}{}
	defer s.endTurn()
	if s.closed.Swap(true) || s.lock == nil {
		return nil
	}
	err := errors.Join(s.asyncErr, s.pruneErr, s.lock.Close())
	s.asyncErr, s.staging = nil, nil
	return err
}

// IDs returns the IDs of the stored checkpoints, damaged ones too, oldest first.
func (s *Store) IDs(ctx context.Context) ([]int64, error) {
	files, err := s.files(ctx)
	ids := make([]int64, len(files))
	for i, f := range files {
		ids[i] = f.id
	}
	return ids, err
}

// storedFile is a checkpoint as the folder lists it.
type storedFile struct {
	id   int64
	path string
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

func fileName(id int64, ext string) string { return fmt.Sprintf("%s%08d%s", filePrefix, id, ext) }

func (s *Store) files(ctx context.Context) ([]storedFile, error) {
	if s.closed.Load() {
		return nil, ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.scan()
}

// scan lists the checkpoints, oldest first. The folder is the only index, so
// there is nothing to disagree with it after a crash.
func (s *Store) scan() ([]storedFile, error) {
	names, err := s.fs.List(s.dir)
	if err != nil {
		return nil, err
	}
	byID := map[int64]storedFile{}
	for _, name := range names {
		ext := filepath.Ext(name)
		number, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(name, filePrefix), ext), 10, 62)
		id := int64(number)
		if err != nil || ext != plainExt && ext != compressedExt || name != fileName(id, ext) {
			continue
		}
		if other, ok := byID[id]; ok && other.path != s.path(name) {
			return nil, fmt.Errorf("%s and %s have the same ID: move one away", other.path, name)
		}
		byID[id] = storedFile{id, s.path(name)}
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b storedFile) int { return cmp.Compare(a.id, b.id) }), nil
}

func (s *Store) remove(path string) error {
	if err := s.fs.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
