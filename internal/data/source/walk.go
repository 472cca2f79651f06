package source

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// IsHidden reports whether a file or folder is a tool's own, such as macOS's ._name or Spark's _SUCCESS.
func IsHidden(path string) bool {
	name := filepath.Base(path)
	return name[0] == '.' || slices.Contains([]string{"__MACOSX", "_SUCCESS", "_metadata", "_common_metadata", "_temporary", "_delta_log"}, name)
}

// Walk visits the files below dir that are not hidden, in the order of their names. It follows links, as a download cache is made of them.
func Walk(dir string, visit func(path string) error) error { return walk(dir, nil, visit) }

func walk(dir string, above []os.FileInfo, visit func(string) error) error {
	self, err := os.Stat(dir)
	if err != nil {
		return err
	}
	for _, other := range above {
		if os.SameFile(self, other) {
			return format.Unsupportedf("%s is a link to a folder that holds it", dir)
		}
	}
	entries, err := os.ReadDir(dir)
	for i := 0; err == nil && i < len(entries); i++ {
		path, isDir := filepath.Join(dir, entries[i].Name()), entries[i].IsDir()
		if entries[i].Type()&os.ModeSymlink != 0 {
			info, err := os.Stat(path)
			isDir = err == nil && info.IsDir()
		}
		switch {
		case IsHidden(path):
		case isDir:
			err = walk(path, append(above, self), visit)
		default:
			err = visit(path)
		}
	}
	return err
}
