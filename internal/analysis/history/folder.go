package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tensorbench/tensorbench/internal/sys/vfs"
)

// A Store holds files that are only ever added. A checkout.Branch is one too.
type Store interface {
	// Add is safe beside other writers, and leaves no half of a file if it is killed.
	Add(ctx context.Context, files map[string][]byte) error
	// Each visits the files of runs, and refuses one that is too large.
	Each(ctx context.Context, visit func(name string, data []byte) error) error
}

// Folder is a Store in a folder.
type Folder string

// Add implements Store.
func (f Folder) Add(_ context.Context, files map[string][]byte) error {
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return err
	}
	for name, data := range files {
		err := vfs.Replace(filepath.Join(string(f), name), func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Each implements Store.
func (f Folder) Each(ctx context.Context, visit func(string, []byte) error) error {
	entries, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// macOS leaves a ._ file beside each file on a foreign disk.
		if !strings.HasSuffix(entry.Name(), extension) || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(string(f), entry.Name())
		if info, err := os.Stat(path); err == nil && (info.Size() > maxFileBytes || !info.Mode().IsRegular()) {
			return fmt.Errorf("%s is not a plain file of at most %d MiB", path, maxFileBytes>>20)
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
