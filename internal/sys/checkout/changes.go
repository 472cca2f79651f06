package checkout

import (
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// IsSource reports whether the go command builds from a file, or keeps it for tests. The name has slashes.
func IsSource(name string) bool {
	built := []string{".go", ".s", ".S", ".c", ".cc", ".cpp", ".h", ".hpp", ".syso", ".mod", ".sum", ".work", ".pgo"}
	return slices.Contains(built, filepath.Ext(name)) || isTestData(name)
}

// IsOnlyCompiled reports whether a change to the file can reach a benchmark through its binary alone.
// Any other file may be read at run time.
func IsOnlyCompiled(name string) bool { return filepath.Ext(name) == ".go" && !isTestData(name) }

func isTestData(name string) bool { return strings.Contains("/"+name, "/testdata/") }

// Changes lists the files that differ between two copies, relative to their
// roots and with slashes. Unlike git diff, it cannot touch the user's index.
func Changes(a, b *Tree) ([]string, error) {
	ignored := map[string]bool{}
	for _, path := range slices.Concat(a.Ignored, b.Ignored) {
		ignored[path] = true
	}
	before, err := a.digests(ignored)
	if err != nil {
		return nil, err
	}
	after, err := b.digests(ignored)
	if err != nil {
		return nil, err
	}
	var changed []string
	for path, digest := range before {
		if after[path] != digest {
			changed = append(changed, path)
		}
		delete(after, path)
	}
	for path := range after {
		changed = append(changed, path)
	}
	slices.Sort(changed)
	return changed, nil
}

func (t *Tree) digests(ignored map[string]bool) (map[string]string, error) {
	digests := map[string]string{}
	err := filepath.WalkDir(t.Root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		rel, err := filepath.Rel(t.Root, path)
		switch {
		case err != nil:
		case ignored[rel] && entry.IsDir():
			return filepath.SkipDir
		case ignored[rel] || entry.IsDir():
		case entry.Type()&fs.ModeSymlink != 0:
			digests[filepath.ToSlash(rel)], err = os.Readlink(path)
		default:
			digests[filepath.ToSlash(rel)], err = Digest(path)
		}
		return err
	})
	return digests, err
}

// Digest returns a hash of the file's content.
func Digest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return string(hash.Sum(nil)), err
}
