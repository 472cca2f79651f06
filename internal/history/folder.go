package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// A Store holds files that are only ever added. A checkout.Branch is one too.
type Store interface {
	// Add is safe beside other writers, and leaves no half of a file if it is killed.
	Add(ctx context.Context, files map[string][]byte) error
	// Each visits the files with that suffix, and refuses one that is larger than limit.
	Each(ctx context.Context, suffix string, limit int64, visit func(name string, data []byte) error) error
}

// Folder is a Store in a folder.
type Folder string

// Add implements Store.
func (f Folder) Add(_ context.Context, files map[string][]byte) error {
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return err
	}
	for name, data := range files {
		if err := f.write(name, data); err != nil {
			return err
		}
	}
	if runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	dir, err := os.Open(string(f))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (f Folder) write(name string, data []byte) error {
	file, err := os.CreateTemp(string(f), ".*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Chmod(0o644), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(string(f), name))
}

// Each implements Store.
func (f Folder) Each(ctx context.Context, suffix string, limit int64, visit func(string, []byte) error) error {
	entries, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// macOS leaves a ._ file beside each file on a foreign disk.
		if !strings.HasSuffix(entry.Name(), suffix) || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(string(f), entry.Name())
		if info, err := os.Stat(path); err == nil && (info.Size() > limit || !info.Mode().IsRegular()) {
			return fmt.Errorf("%s is not a plain file of at most %d MiB", path, limit>>20)
		}
		data, err := os.ReadFile(path)
		if err = errors.Join(err, ctx.Err()); err == nil {
			err = visit(path, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
