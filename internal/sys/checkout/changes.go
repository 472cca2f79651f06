package checkout

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// IsSource reports whether the go command builds from a file, or keeps it for tests. The name has slashes.
func IsSource(name string) bool {
	built := []string{".go", ".s", ".S", ".c", ".cc", ".cpp", ".h", ".hpp", ".syso", ".mod", ".sum", ".work", ".pgo"}
	return slices.Contains(built, filepath.Ext(name)) || IsTestData(name)
}

// IsTestData reports whether a file lies in a folder named testdata. The name has slashes.
func IsTestData(name string) bool { return strings.Contains("/"+name, "/testdata/") }

// Changes lists the files that differ between two copies, relative to their
// roots and with slashes. Unlike git diff, it cannot touch the user's index.
func Changes(a, b *Tree) ([]string, error) {
	trees := [2]*Tree{a, b}
	var listings [2]listing
	err := inParallel(context.Background(), len(trees), func(i int) (err error) {
		listings[i], err = trees[i].list()
		return err
	})
	if err != nil {
		return nil, err
	}
	paths := slices.AppendSeq(slices.Collect(maps.Keys(listings[0].files)), maps.Keys(listings[1].files))
	slices.Sort(paths)
	paths = slices.Compact(paths)
	same := make([]bool, len(paths))
	err = inParallel(context.Background(), len(paths), func(i int) (err error) {
		same[i], err = sameEntry(listings[0], listings[1], paths[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	var changed []string
	for i, path := range paths {
		if !same[i] {
			changed = append(changed, filepath.ToSlash(path))
		}
	}
	slices.Sort(changed)
	return changed, nil
}

// listing is a copy's own files: all but what it shares, and .git.
type listing struct {
	root    string
	files   map[string]fs.FileMode // the type of each
	ignored map[string]bool
}

func (t *Tree) list() (listing, error) {
	l := listing{t.Root, map[string]fs.FileMode{}, map[string]bool{}}
	for _, path := range t.Ignored {
		l.ignored[path] = true
	}
	return l, l.add(".")
}

func (l listing) add(dir string) error {
	entries, err := os.ReadDir(filepath.Join(l.root, dir))
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case l.ignored[path] || entry.Name() == ".git":
		case entry.IsDir():
			if err := l.add(path); err != nil {
				return err
			}
		default:
			l.files[path] = entry.Type()
		}
	}
	return err
}

// find also looks among the ignored files: one that a change stops tracking may differ from the base's.
func (l listing) find(path string) (kind fs.FileMode, found bool) {
	if kind, found = l.files[path]; found {
		return kind, true
	}
	for dir := path; dir != "."; dir = filepath.Dir(dir) {
		if l.ignored[dir] {
			info, err := os.Stat(filepath.Join(l.root, path))
			return 0, err == nil && info.Mode().IsRegular()
		}
	}
	return 0, false
}

func sameEntry(a, b listing, path string) (bool, error) {
	kindA, inA := a.find(path)
	kindB, inB := b.find(path)
	pathA, pathB := filepath.Join(a.root, path), filepath.Join(b.root, path)
	switch {
	case !inA || !inB || kindA != kindB:
		return false, nil
	case kindA == fs.ModeSymlink:
		targetA, errA := os.Readlink(pathA)
		targetB, errB := os.Readlink(pathB)
		return targetA == targetB, errors.Join(errA, errB)
	case !kindA.IsRegular():
		return true, nil
	}
	return sameContent(pathA, pathB)
}

// sameContent compares bytes, which is several times faster than hashing both files.
func sameContent(pathA, pathB string) (bool, error) {
	a, err := os.Open(pathA)
	if err != nil {
		return false, err
	}
	defer a.Close()
	b, err := os.Open(pathB)
	if err != nil {
		return false, err
	}
	defer b.Close()
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	if err := errors.Join(errA, errB); err != nil || infoA.Size() != infoB.Size() {
		return false, err
	}
	chunk := min(infoA.Size(), 32<<10)
	bufferA, bufferB := make([]byte, chunk), make([]byte, chunk)
	for left := infoA.Size(); left > 0; left -= chunk {
		n := min(left, chunk)
		_, errA := io.ReadFull(a, bufferA[:n])
		_, errB := io.ReadFull(b, bufferB[:n])
		if err := errors.Join(errA, errB); err != nil || !bytes.Equal(bufferA[:n], bufferB[:n]) {
			return false, err
		}
	}
	return true, nil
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
