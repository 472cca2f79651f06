// Package folder reads what the names of a data set's files say: which files there are, and their splits, partitions and classes.
//
// It opens no file. Package dataset chooses among the files, and reads them.
package folder

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

const wildcards = "*?["

// Listing is what a path, a folder or a glob holds. Its names are relative to Root, and have slashes.
type Listing struct {
	Root    string
	Files   []string
	Folders []string
	// Chosen says that the user has named the files, by a path or a glob.
	Chosen bool
}

// Path returns where a file is.
func (l *Listing) Path(name string) string { return filepath.Join(l.Root, filepath.FromSlash(name)) }

// List finds the files that are not hidden, in the order of their names. It follows links, as a download cache is made of them.
func List(ctx context.Context, pattern string) (*Listing, error) {
	info, err := os.Stat(pattern)
	switch {
	case err == nil && info.IsDir():
		l := &Listing{Root: pattern}
		return l, l.walk(ctx, ".", nil)
	case err == nil:
		return &Listing{Root: filepath.Dir(pattern), Files: []string{filepath.Base(pattern)}, Chosen: true}, nil
	case strings.ContainsAny(pattern, wildcards):
		return glob(ctx, pattern)
	}
	return nil, err
}

func glob(ctx context.Context, pattern string) (*Listing, error) {
	l := &Listing{Root: filepath.Dir(pattern[:strings.IndexAny(pattern, wildcards)]), Chosen: true}
	matches, err := filepath.Glob(pattern)
	if err != nil {
		return nil, err
	}
	for _, match := range matches {
		name, err := filepath.Rel(l.Root, match)
		if err == nil {
			err = l.add(ctx, filepath.ToSlash(name), os.ModeSymlink, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (l *Listing) add(ctx context.Context, name string, mode os.FileMode, above []os.FileInfo) error {
	if slices.ContainsFunc(strings.Split(name, "/"), isHidden) {
		return nil
	}
	isDir := mode.IsDir()
	if mode&os.ModeSymlink != 0 {
		info, err := os.Stat(l.Path(name))
		isDir = err == nil && info.IsDir()
	}
	if !isDir {
		l.Files = append(l.Files, name)
		return nil
	}
	l.Folders = append(l.Folders, name)
	return l.walk(ctx, name, above)
}

func (l *Listing) walk(ctx context.Context, dir string, above []os.FileInfo) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	self, err := os.Stat(l.Path(dir))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(above, func(other os.FileInfo) bool { return os.SameFile(self, other) }) {
		return format.Unsupportedf("%s is a link to a folder that holds it", l.Path(dir))
	}
	entries, err := os.ReadDir(l.Path(dir))
	for i := 0; err == nil && i < len(entries); i++ {
		err = l.add(ctx, path.Join(dir, entries[i].Name()), entries[i].Type(), append(above, self))
	}
	return err
}

// isHidden reports whether a file or folder is a tool's own, such as macOS's ._name or Spark's _SUCCESS.
func isHidden(name string) bool {
	tools := []string{"__MACOSX", "__pycache__", "_SUCCESS", "_metadata", "_common_metadata", "_temporary", "_delta_log"}
	return name[0] == '.' || slices.Contains(tools, name)
}

// foldersOf returns the folders in a name, from the outermost.
func foldersOf(name string) []string {
	parts := strings.Split(name, "/")
	return parts[:len(parts)-1]
}
