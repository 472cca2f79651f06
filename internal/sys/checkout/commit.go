package checkout

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// copyCommit goes through the copy's index. git worktree would write to the
// repository, and git archive would leave out files marked export-ignore.
func (r *Repo) copyCommit(ctx context.Context, commit, dest string) error {
	if _, err := r.initCopy(ctx, commit, dest); err != nil {
		return err
	}
	if _, err := r.git(ctx, indexOf(dest), "read-tree", commit); err != nil {
		return err
	}
	entries, err := r.list(ctx, "ls-tree", "-r", "-z", commit)
	if err != nil {
		return err
	}
	sparse, err := r.leftOut(ctx)
	if err != nil {
		return err
	}
	var wanted []string
	for _, entry := range entries {
		if _, path, _ := strings.Cut(entry, "\t"); !sparse[path] {
			wanted = append(wanted, path)
		}
	}
	if err := r.checkOut(ctx, dest, wanted, withoutLFS...); err != nil {
		return err
	}
	if err := r.matchLFS(ctx, commit, dest, wanted); err != nil {
		return err
	}
	for _, entry := range entries {
		if link, isSubmodule := strings.CutPrefix(entry, "160000 commit "); isSubmodule {
			pinned, path, _ := strings.Cut(link, "\t")
			if err := r.copySubmodule(ctx, pinned, path, dest); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkOut writes those files of the copy's index, with the repository's filters and line ends.
func (r *Repo) checkOut(ctx context.Context, dest string, paths []string, config ...string) error {
	args := []string{"-c", "checkout.workers=0", "checkout-index", "--force", "--prefix=" + filepath.ToSlash(dest) + "/", "-z", "--stdin"}
	_, err := r.feed(ctx, indexOf(dest), terminated(paths), slices.Concat(config, args)...)
	return err
}

// copySubmodule does nothing if the working tree has not checked the submodule out.
func (r *Repo) copySubmodule(ctx context.Context, pinned, path, dest string) error {
	sub := r.nested(path)
	if sub == nil {
		return nil
	}
	if _, err := sub.git(ctx, nil, "cat-file", "-e", pinned); errors.Is(err, ErrOwnership) || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	} else if err != nil {
		// A plain fetch would not do: in a shallow clone it brings nothing older.
		return fmt.Errorf("submodule %s lacks the commit %.12s; fetch it with: git -C %s fetch origin %s", path, pinned, quote(sub.Root), pinned)
	}
	return sub.copyCommit(ctx, pinned, filepath.Join(dest, path))
}

// leftOut lists the files that a sparse checkout keeps from the working tree.
// In a commit's copy they would look as if the working tree had deleted them.
func (r *Repo) leftOut(ctx context.Context) (map[string]bool, error) {
	entries, err := r.list(ctx, "ls-files", "-z", "-t")
	paths := map[string]bool{}
	for _, entry := range entries {
		if path, skipped := strings.CutPrefix(entry, "S "); skipped && !exists(filepath.Join(r.Root, path)) {
			paths[path] = true
		}
	}
	return paths, err
}
