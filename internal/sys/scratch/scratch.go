// Package scratch hands out temporary folders that do not outlive their
// process for long: one that a killed process left is removed by the next Open.
//
// A folder is in use while a process holds its lock. Only the holder removes it.
package scratch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// Folder is a private temporary folder.
type Folder struct {
	Path string // absolute, without symbolic links
	lock *os.File
}

// errTaken means that a name belongs to another process or another user.
var errTaken = errors.New("the name is taken")

// Open makes an empty folder under os.TempDir. The same user and key get the
// same path unless it is in use, because Go's build cache keys on paths.
// The name is short, to leave room in the path of a unix socket.
func Open(key string) (*Folder, error) {
	temp, err := filepath.Abs(os.TempDir())
	if err == nil {
		temp, err = filepath.EvalSymlinks(temp)
	}
	if err != nil {
		return nil, fmt.Errorf("finding the temporary folder: %w", err)
	}
	prefix := "tb-" + tag(user())
	sweep(temp, prefix)
	for slot := 0; ; slot++ {
		folder, err := create(filepath.Join(temp, fmt.Sprintf("%s%s-%d", prefix, tag(key), slot)))
		if err == nil {
			return folder, nil
		}
		if !errors.Is(err, errTaken) {
			return nil, fmt.Errorf("making a scratch folder: %w", err)
		}
	}
}

// Close removes the folder. What cannot be removed is left for the next Open.
// A second call does nothing, since the path may by then be another run's.
func (f *Folder) Close() {
	if f == nil || f.lock == nil {
		return
	}
	if removeAliases(f.Path); os.RemoveAll(f.Path) != nil {
		makeWritable(f.Path)
		_ = os.RemoveAll(f.Path)
	}
	_ = f.lock.Close()
	f.lock = nil
}

func tag(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:3])
}

func create(path string) (*Folder, error) {
	if err := os.Mkdir(path, 0o700); errors.Is(err, fs.ErrExist) {
		return nil, errTaken
	} else if err != nil {
		return nil, err
	}
	// Another process's sweep may get the lock first, and then removes the folder.
	lock, err := hold(path)
	if err != nil {
		return nil, err
	}
	return &Folder{path, lock}, nil
}

// sweep removes this user's folders that no process holds.
func sweep(temp, prefix string) {
	ours := regexp.MustCompile(`^` + prefix + `[0-9a-f]{6}-[0-9]+$`)
	entries, _ := os.ReadDir(temp)
	for _, entry := range entries {
		if !entry.IsDir() || !ours.MatchString(entry.Name()) {
			continue
		}
		path := filepath.Join(temp, entry.Name())
		if lock, err := hold(path); err == nil {
			(&Folder{path, lock}).Close()
		}
	}
}

// makeWritable opens up read-only folders, such as those of a module cache. It follows no link.
func makeWritable(root string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
}
