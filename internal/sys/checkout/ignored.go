package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// shareIgnored brings in what git ignores, such as generated code and downloaded
// data. Small things are copied, since go:embed refuses links; large ones are linked.
func (r *Repo) shareIgnored(ctx context.Context, t *Tree) error {
	paths, err := r.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return err
	}
	slices.Sort(paths)
	var files []copying
	var folder string // git may list a folder of ignored things, and then those things too
	for _, path := range paths {
		if folder != "" && strings.HasPrefix(path, folder) {
			continue
		}
		whole := strings.HasSuffix(path, "/")
		if whole {
			folder = path
		}
		path = filepath.Clean(path)
		// A file whose folder the commit lacks would be half of a package that it does not have.
		if !blocked(t.Root, path) && (whole || exists(filepath.Dir(filepath.Join(t.Root, path)))) {
			files = append(files, t.share(path)...)
		}
	}
	return copyReadable(ctx, files)
}

// share links the ignored path, or returns what to copy for it. The commit's own files stay.
func (t *Tree) share(path string) (files []copying) {
	from, to := filepath.Join(t.source, path), filepath.Join(t.Root, path)
	if Within(from, t.sandbox) || t.isScratch(from) {
		return nil
	}
	if exists(to) {
		if isFolder(from) && isFolder(to) {
			entries, _ := os.ReadDir(from)
			for _, entry := range entries {
				files = append(files, t.share(filepath.Join(path, entry.Name()))...)
			}
		}
		return files
	}
	t.Ignored = append(t.Ignored, path)
	if !isSmall(from) && os.MkdirAll(filepath.Dir(to), 0o755) == nil && os.Symlink(from, to) == nil {
		return nil
	}
	return contents(from, to)
}

// Linked lists the entries of Ignored that were too large to copy, and are links into the working tree.
func (t *Tree) Linked() []string {
	return slices.DeleteFunc(slices.Clone(t.Ignored), func(path string) bool { return !t.isLinked(path) })
}

// isLinked is false for a link that the user made, which go test sees as a link too.
func (t *Tree) isLinked(path string) bool {
	target, err := os.Readlink(filepath.Join(t.Root, path))
	return err == nil && target == filepath.Join(t.source, path)
}

// Materialize replaces the link at that entry of Ignored with a copy, which
// can be embedded. It does nothing to a copy, and keeps the link if it fails.
func (t *Tree) Materialize(ctx context.Context, path string) error {
	path = filepath.Clean(path)
	if !slices.Contains(t.Ignored, path) {
		return fmt.Errorf("%s is not an ignored file or folder of this copy", path)
	}
	if !t.isLinked(path) {
		return nil
	}
	from, to := filepath.Join(t.source, path), filepath.Join(t.Root, path)
	if err := os.Remove(to); err != nil {
		return err
	}
	if err := copyReadable(ctx, contents(from, to)); err != nil {
		return errors.Join(fmt.Errorf("copying the ignored %s: %w", path, err), os.RemoveAll(to), os.Symlink(from, to))
	}
	return nil
}

// contents lists a file, or a folder and all below it.
func contents(from, to string) (files []copying) {
	_ = filepath.Walk(from, func(file string, info fs.FileInfo, err error) error {
		if err == nil {
			files = append(files, copying{file, to + strings.TrimPrefix(file, from), info})
		}
		return nil
	})
	return files
}

// copyReadable leaves out what a benchmark could not read either.
func copyReadable(ctx context.Context, files []copying) error {
	return inParallel(ctx, len(files), func(i int) error {
		if err := files[i].do(); !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

func isSmall(root string) bool {
	files, size := 2000, int64(32<<20)
	_ = filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			files, size = files-1, size-info.Size()
		}
		if files < 0 || size < 0 {
			return filepath.SkipAll
		}
		return nil
	})
	return files >= 0 && size >= 0
}
