package checkout

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// withoutLFS makes git write the pointers of Git LFS as they are, with no download.
var withoutLFS = []string{"-c", "filter.lfs.process=", "-c", "filter.lfs.smudge=", "-c", "filter.lfs.required=false"}

// pointer is what Git LFS commits in place of a file's content.
type pointer struct {
	oid  string // the content's SHA-256
	size int64
}

var pointerText = regexp.MustCompile(`(?s)^version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n.*oid sha256:([0-9a-f]{64})\r?\nsize ([0-9]+)\s*$`)

func readPointer(path string) (pointer, bool) {
	const maxBytes = 1024
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxBytes {
		return pointer{}, false
	}
	data, _ := os.ReadFile(path)
	match := pointerText.FindStringSubmatch(string(data))
	if match == nil {
		return pointer{}, false
	}
	size, err := strconv.ParseInt(match[2], 10, 64)
	return pointer{match[1], size}, err == nil
}

// describes reports whether the file holds the content that p stands for.
func (p pointer) describes(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() != p.size {
		return false
	}
	digest, err := Digest(path)
	return err == nil && hex.EncodeToString([]byte(digest)) == p.oid
}

// matchLFS gives each LFS file among the paths of a commit's copy the form that
// it has in the working tree: a pointer or content. A benchmark that read one of each would compare nothing.
func (r *Repo) matchLFS(ctx context.Context, commit, dest string, paths []string) error {
	current, err := r.list(ctx, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	if err != nil {
		return err
	}
	committed, err := r.storedInLFS(ctx, dest, paths)
	if err != nil {
		return err
	}
	var somePulled, someNot bool
	for _, path := range current {
		if _, isPointer := readPointer(filepath.Join(r.Root, path)); !isPointer {
			somePulled = somePulled || hasBytes(filepath.Join(r.Root, path))
			continue
		}
		someNot = true
		if !blocked(dest, path) {
			if err := reduceToPointer(filepath.Join(dest, path)); err != nil {
				return err
			}
		}
	}
	var missing, required []string
	store := ""
	for _, path := range committed {
		own, copied := filepath.Join(r.Root, path), filepath.Join(dest, path)
		p, isPointer := readPointer(copied)
		_, notPulled := readPointer(own)
		// A file that the working tree lacks follows the others.
		if !isPointer || notPulled || !exists(own) && someNot && !somePulled {
			continue
		}
		if store == "" {
			store = r.lfsStore(ctx)
		}
		sources := []string{own, filepath.Join(store, p.oid[:2], p.oid[2:4], p.oid)}
		if i := slices.IndexFunc(sources, p.describes); i >= 0 {
			if err := overwrite(sources[i], copied); err != nil {
				return err
			}
			continue
		}
		if missing = append(missing, path); exists(own) || somePulled {
			required = append(required, path)
		}
	}
	return r.downloadLFS(ctx, commit, dest, missing, required)
}

// storedInLFS picks the paths that the commit's own attributes give to Git LFS.
func (r *Repo) storedInLFS(ctx context.Context, dest string, paths []string) ([]string, error) {
	out, err := r.feed(ctx, indexOf(dest), terminated(paths), "check-attr", "--cached", "-z", "--stdin", "filter")
	var stored []string
	for triple := range slices.Chunk(strings.Split(out, "\x00"), 3) {
		if len(triple) == 3 && triple[2] == "lfs" {
			stored = append(stored, triple[0])
		}
	}
	return stored, err
}

// lfsStore is the folder in which git lfs fetch puts content.
func (r *Repo) lfsStore(ctx context.Context) string {
	storage, _ := r.git(ctx, nil, "config", "lfs.storage")
	if !filepath.IsAbs(storage) {
		common, _ := r.git(ctx, nil, "rev-parse", "--git-common-dir")
		storage = filepath.Join(r.absolute(common), cmp.Or(storage, "lfs"))
	}
	return filepath.Join(storage, "objects")
}

// downloadLFS asks the user's LFS filter for the missing files. It fails if a required one does not arrive.
func (r *Repo) downloadLFS(ctx context.Context, commit, dest string, missing, required []string) error {
	if len(missing) == 0 {
		return nil
	}
	failure := r.checkOut(ctx, dest, missing)
	// Git removes a file before its filter fails.
	lost := slices.DeleteFunc(slices.Clone(missing), func(path string) bool { return exists(filepath.Join(dest, path)) })
	if err := r.checkOut(ctx, dest, lost, withoutLFS...); err != nil {
		return err
	}
	for _, path := range required {
		if _, isPointer := readPointer(filepath.Join(dest, path)); isPointer {
			return errors.Join(fmt.Errorf("%s is in Git LFS, and this clone lacks its content at %.12s; fetch it with: git -C %s lfs fetch --include= --exclude= origin %s",
				path, commit, quote(r.Root), commit), failure)
		}
	}
	return nil
}

// reduceToPointer replaces content with its pointer, for a commit from before the file moved to Git LFS.
func reduceToPointer(path string) error {
	if _, isPointer := readPointer(path); isPointer || !hasBytes(path) {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	digest, err := Digest(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, fmt.Appendf(nil, "version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", digest, info.Size()), 0o644)
}

// hasBytes is false for an empty file, which is its own pointer.
func hasBytes(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

// overwrite keeps the mode of the file that it replaces.
func overwrite(from, to string) error {
	info, err := os.Lstat(to)
	if err != nil {
		return err
	}
	if err := os.Remove(to); err != nil {
		return err
	}
	return copyEntry(from, to, info)
}
