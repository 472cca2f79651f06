package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// initCopy makes dest a repository whose HEAD is detached at head, so that a
// benchmark can ask git for its root. It reads the user's objects as an
// alternate, and has its own refs and index and no remote. The result is the path of the user's index.
func (r *Repo) initCopy(ctx context.Context, head, dest string) (index string, err error) {
	out, err := r.git(ctx, nil, "rev-parse", "--git-path", "objects", "--git-path", "shallow", "--git-path", "info/exclude", "--git-path", "index")
	if err != nil {
		return "", err
	}
	paths := strings.Split(out, "\n")
	if len(paths) != 4 {
		return "", fmt.Errorf("git rev-parse: cannot read the paths in %q", out)
	}
	objects, shallow, exclude, index := r.absolute(paths[0]), r.absolute(paths[1]), r.absolute(paths[2]), r.absolute(paths[3])
	config := "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n[core]\n\tfsmonitor = false\n"
	if len(head) == 64 {
		config += "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
	}
	gitDir := filepath.Join(dest, ".git")
	for _, dir := range []string{"objects/info", "refs", "info"} {
		if err := os.MkdirAll(filepath.Join(gitDir, dir), 0o755); err != nil {
			return "", err
		}
	}
	for name, text := range map[string]string{
		"HEAD":                    cmp.Or(head, "ref: refs/heads/main") + "\n",
		"config":                  config,
		"objects/info/alternates": filepath.ToSlash(objects) + "\n",
	} {
		if err := os.WriteFile(filepath.Join(gitDir, name), []byte(text), 0o644); err != nil {
			return "", err
		}
	}
	return index, errors.Join(copyIfThere(shallow, filepath.Join(gitDir, "shallow")), copyIfThere(exclude, filepath.Join(gitDir, "info", "exclude")))
}

// absolute resolves a path that git printed.
func (r *Repo) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(r.Root, path)
}

// indexOf is the environment in which git uses the index of the copy at dest.
func indexOf(dest string) []string {
	return []string{"GIT_INDEX_FILE=" + filepath.Join(dest, ".git", "index")}
}

// copyIndex gives the copy at dest that index, with the shared parts of a split one.
func copyIndex(index, dest string) error {
	entries, err := os.ReadDir(filepath.Dir(index))
	for _, entry := range entries {
		if name := entry.Name(); name == "index" || strings.HasPrefix(name, "sharedindex.") {
			err = errors.Join(err, copyIfThere(filepath.Join(filepath.Dir(index), name), filepath.Join(dest, ".git", name)))
		}
	}
	return err
}

// copyIfThere follows a link, so that the copy cannot lead back to the original.
func copyIfThere(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return copyEntry(from, to, info)
}
