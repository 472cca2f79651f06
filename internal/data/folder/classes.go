package folder

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Classes are the folders that hold images.
type Classes struct {
	Names []string // of all splits, sorted
	depth int
}

// Of returns the class of an image, or "".
func (c Classes) Of(name string) string { return folderAt(name, c.depth) }

// Classes takes the folders just inside the splits, or else the outermost. One without a file is a class too, so that those after it keep their numbers.
func (l *Listing) Classes(images []string, splits Splits) Classes {
	c, levels := Classes{depth: splits.depth + 1}, foldersByDepth(images)
	if splits.depth > 0 && len(levels) == c.depth && len(levels[0]) > 1 {
		c.depth = 0 // each class holds its splits
	}
	found, used := map[string]bool{}, map[string]bool{}
	for _, name := range images {
		if splits.Of == nil || splits.Of(name) != "" {
			found[c.Of(name)] = true
		}
	}
	for _, name := range l.Files {
		for dir := path.Dir(name); dir != "." && !used[dir]; dir = path.Dir(dir) {
			used[dir] = true
		}
	}
	for _, dir := range l.Folders {
		if !used[dir] {
			found[c.Of(dir+"/")] = true
		}
	}
	if c.depth == 0 {
		l.addClassesBeside(found)
	}
	delete(found, "")
	c.Names = slices.Sorted(maps.Keys(found))
	return c
}

// addClassesBeside gives a folder such as val, opened by itself, the classes of train.
func (l *Listing) addClassesBeside(found map[string]bool) {
	root, err := filepath.Abs(l.Root)
	if err != nil || !isKeyword(filepath.Base(root)) {
		return
	}
	for _, split := range subfolders(filepath.Dir(root)) {
		if !isKeyword(split) || split == filepath.Base(root) {
			continue
		}
		classes := subfolders(filepath.Join(filepath.Dir(root), split))
		if !slices.ContainsFunc(classes, func(class string) bool { return found[class] }) {
			continue // another data set
		}
		for _, class := range classes {
			found[class] = true
		}
	}
}

// subfolders gives none for a folder that cannot be read, which the user has not asked for.
func subfolders(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if isHidden(entry.Name()) || entry.Type().IsRegular() {
			continue
		}
		if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil && info.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}
