package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Tree is a copy of the repository's files.
type Tree struct {
	Root    string
	Ignored []string // the git-ignored files and folders that it shares with the working tree
	sandbox string
}

// Mirror returns where the absolute path lies in the copy.
func (t *Tree) Mirror(path string) string {
	return filepath.Join(t.sandbox, strings.TrimPrefix(path, filepath.VolumeName(path)))
}

// Export copies commit into the empty folder sandbox. An empty commit means
// the working tree, with uncommitted edits and new files.
func (r *Repo) Export(ctx context.Context, commit, sandbox string) (*Tree, error) {
	t := &Tree{sandbox: sandbox}
	t.Root = t.Mirror(r.Root)
	if err := os.MkdirAll(t.Root, 0o755); err != nil {
		return nil, err
	}
	t.linkSurroundings(r.Root)
	var err error
	if commit == "" {
		err = r.copyWorkingTree(ctx, t.Root, sandbox)
	} else {
		err = r.copyCommit(ctx, commit, t.Root, sandbox+".index")
	}
	if err != nil {
		return nil, err
	}
	return t, r.shareIgnored(ctx, t)
}

// linkSurroundings makes ../ mean the same in the copy, for replace lines and go.work files.
// Without symbolic links, only modules that reach outside their repository fail to build.
func (t *Tree) linkSurroundings(root string) {
	const maxLinks = 2000
	for dir := filepath.Dir(root); ; dir = filepath.Dir(dir) {
		names := []string{"go.work", "go.work.sum"}
		if entries, _ := os.ReadDir(dir); len(entries) <= maxLinks {
			for _, e := range entries {
				names = append(names, e.Name())
			}
		}
		for _, name := range names {
			if path := filepath.Join(dir, name); exists(path) {
				_ = os.Symlink(path, t.Mirror(path))
			}
		}
		if dir == filepath.Dir(dir) {
			return
		}
	}
}

// copyCommit goes through a private index. git worktree would write to the
// repository, and git archive would leave out files marked export-ignore.
func (r *Repo) copyCommit(ctx context.Context, commit, dest, index string) error {
	defer os.Remove(index)
	env := []string{"GIT_INDEX_FILE=" + index}
	if _, err := r.git(ctx, env, "read-tree", commit); err != nil {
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
	var wanted []byte
	for _, entry := range entries {
		if _, path, _ := strings.Cut(entry, "\t"); !sparse[path] {
			wanted = append(append(wanted, path...), 0)
		}
	}
	if _, err := r.feed(ctx, env, wanted, "checkout-index", "--force", "--prefix="+filepath.ToSlash(dest)+"/", "-z", "--stdin"); err != nil {
		return err
	}
	for _, entry := range entries {
		link, isSubmodule := strings.CutPrefix(entry, "160000 commit ")
		pinned, path, _ := strings.Cut(link, "\t")
		if sub := r.nested(path); isSubmodule && sub != nil {
			if err := sub.copyCommit(ctx, pinned, filepath.Join(dest, path), index+"-"); err != nil {
				return fmt.Errorf("submodule %s lacks the base's commit %.12s; git fetch inside it: %w", path, pinned, err)
			}
		}
	}
	return nil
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

// nested returns the repository that is checked out at path, or nil.
func (r *Repo) nested(path string) *Repo {
	if root := filepath.Join(r.Root, path); exists(filepath.Join(root, ".git")) {
		return &Repo{Root: root}
	}
	return nil
}

func (r *Repo) copyWorkingTree(ctx context.Context, dest, sandbox string) error {
	paths, err := r.list(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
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
	for _, path := range slices.Compact(paths) { // a conflicted file is listed once a stage
		from, to := filepath.Join(r.Root, path), filepath.Join(dest, path)
		info, err := os.Lstat(from)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), replaced(path), Within(filepath.Dir(sandbox), from):
			continue // deleted, or our own scratch folder
		case err == nil && info.IsDir() && r.nested(path) != nil:
			err = r.nested(path).copyWorkingTree(ctx, to, sandbox)
		case err == nil:
			err, notFolder[path] = copyEntry(from, to, info), !info.IsDir()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// shareIgnored brings in what git ignores, such as generated code and downloaded
// data. Small things are copied, since go:embed refuses links; large ones are linked.
func (r *Repo) shareIgnored(ctx context.Context, t *Tree) error {
	paths, err := r.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return err
	}
	for _, path := range paths {
		from, to := filepath.Join(r.Root, path), filepath.Join(t.Root, path)
		if exists(to) || !exists(filepath.Dir(to)) || Within(from, t.sandbox) {
			continue
		}
		t.Ignored = append(t.Ignored, filepath.Clean(path))
		if !isSmall(from) && os.Symlink(from, to) == nil {
			continue
		}
		// What cannot be read here could not be read by a benchmark either.
		_ = filepath.Walk(from, func(file string, info fs.FileInfo, err error) error {
			if err == nil {
				_ = copyEntry(file, to+strings.TrimPrefix(file, from), info)
			}
			return ctx.Err()
		})
	}
	return ctx.Err()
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

func copyEntry(from, to string, info fs.FileInfo) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	switch {
	case info.IsDir():
		return os.MkdirAll(to, 0o755)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	case !info.Mode().IsRegular():
		return nil
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Within reports whether path is dir or lies below it.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
