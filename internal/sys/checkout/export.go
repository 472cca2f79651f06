package checkout

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// Tree is a copy of the repository's files, and a git repository of its own.
// Its lists hold paths relative to Root, with the system's separator.
type Tree struct {
	Root     string
	Ignored  []string // the git-ignored files and folders that it shares with the working tree
	Borrowed []string // the untracked go.work and go.work.sum files that a commit's copy got from the working tree
	source   string   // the working tree's root
	sandbox  string
}

// Mirror returns where the absolute path lies in the copy.
func (t *Tree) Mirror(path string) string {
	return filepath.Join(t.sandbox, strings.TrimPrefix(path, filepath.VolumeName(path)))
}

// Export copies commit into the empty folder sandbox. An empty commit means
// the working tree, with uncommitted edits and new files.
// Exports into different sandboxes may run at once.
func (r *Repo) Export(ctx context.Context, commit, sandbox string) (*Tree, error) {
	t := &Tree{source: r.Root, sandbox: sandbox}
	t.Root = t.Mirror(r.Root)
	if err := os.MkdirAll(t.Root, 0o755); err != nil {
		return nil, err
	}
	t.linkSurroundings(r.Root)
	var err error
	if commit == "" {
		err = r.copyWorkingTree(ctx, t.Root, sandbox)
	} else if commit, err = r.Commit(ctx, commit); err == nil {
		if err = r.copyCommit(ctx, commit, t.Root); err == nil {
			err = r.lendWorkspaces(ctx, t)
		}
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

// lendWorkspaces gives t the untracked go.work files that it lacks: they are
// a local setting, not part of the change. One in testdata is a benchmark's input.
func (r *Repo) lendWorkspaces(ctx context.Context, t *Tree) error {
	paths, err := r.list(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--", ":(glob)**/go.work", ":(glob)**/go.work.sum")
	if err != nil {
		return err
	}
	for _, path := range paths {
		from, to := filepath.Join(r.Root, path), filepath.Join(t.Root, path)
		info, err := os.Lstat(from)
		if err != nil || info.IsDir() || IsTestData(path) || t.isScratch(from) || exists(to) || blocked(t.Root, path) {
			continue
		}
		if err := copyEntry(from, to, info); err != nil {
			return err
		}
		t.Borrowed = append(t.Borrowed, filepath.Clean(path))
	}
	return nil
}

// isScratch reports whether path is one of our own files, where the temporary folder lies in the repository.
func (t *Tree) isScratch(path string) bool {
	scratch := filepath.Dir(t.sandbox)
	return Within(t.source, scratch) && Within(scratch, path)
}

// nested returns the repository that is checked out at path, or nil.
func (r *Repo) nested(path string) *Repo {
	if root := filepath.Join(r.Root, path); exists(filepath.Join(root, ".git")) {
		return &Repo{Root: root}
	}
	return nil
}
