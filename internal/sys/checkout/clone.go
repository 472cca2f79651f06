package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Clone copies a copy into the empty folder sandbox.
func (t *Tree) Clone(ctx context.Context, sandbox string) (*Tree, error) {
	clone := *t
	clone.sandbox = sandbox
	clone.Root = clone.Mirror(t.source)
	if err := os.MkdirAll(clone.Root, 0o755); err != nil {
		return nil, err
	}
	clone.linkSurroundings(t.source)
	files := contents(t.Root, clone.Root)
	return &clone, inParallel(ctx, len(files), func(i int) error { return files[i].do() })
}

// Borrow gives the copy another one's version of a file, or its lack of one. The name is from the root.
func (t *Tree) Borrow(from *Tree, name string) error {
	if blocked(t.Root, name) {
		return fmt.Errorf("%s is below a link or a file on one side", name)
	}
	if err := os.RemoveAll(filepath.Join(t.Root, name)); err != nil {
		return err
	}
	info, err := os.Lstat(filepath.Join(from.Root, name))
	if errors.Is(err, fs.ErrNotExist) {
		// A benchmark that lists its data must not find an empty folder on one side. Remove spares a full one.
		for dir := filepath.Dir(name); !exists(filepath.Join(from.Root, dir)); dir = filepath.Dir(dir) {
			_ = os.Remove(filepath.Join(t.Root, dir))
		}
		return nil
	} else if err != nil {
		return err
	}
	return copyEntry(filepath.Join(from.Root, name), filepath.Join(t.Root, name), info)
}
