package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

func (r *Repo) copyWorkingTree(ctx context.Context, dest, sandbox string) error {
	paths, err := r.list(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	head, _ := r.git(ctx, nil, "rev-parse", "--verify", "--quiet", "HEAD") // none before the first commit
	index, err := r.initCopy(ctx, head, dest)
	if err != nil {
		return err
	}
	if err := copyIndex(index, dest); err != nil {
		return err
	}
	slices.Sort(paths)
	// The index still lists what was in a folder that is now a file or a link.
	notFolder := map[string]bool{}
	replaced := func(path string) bool {
		for i, c := range path {
			if c == '/' && notFolder[path[:i]] {
				return true
			}
		}
		return false
	}
	scratch := filepath.Dir(sandbox)
	scratchInside := Within(r.Root, scratch)
	var files []copying
	for _, path := range slices.Compact(paths) { // a conflicted file is listed once a stage
		from, to := filepath.Join(r.Root, path), filepath.Join(dest, path)
		info, err := os.Lstat(from)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), replaced(path), scratchInside && Within(scratch, from):
			continue // deleted, or our own scratch folder
		case err == nil && info.IsDir() && r.nested(path) != nil:
			err = r.nested(path).copyWorkingTree(ctx, to, sandbox)
		case err == nil:
			files, notFolder[path] = append(files, copying{from, to, info}), !info.IsDir()
		}
		if err != nil {
			return err
		}
	}
	return inParallel(ctx, len(files), func(i int) error { return files[i].do() })
}
