package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

var errNoModule = errors.New("run this in the folder of the module to test")

// module is a folder in which go list is given some of the patterns.
type module struct {
	dir      string
	patterns []string
	nested   bool
	optional bool // it has no benchmarks, and is listed only for its edits
}

// findModules gives each pattern to its module. Without patterns, it takes each module that has benchmarks.
func (s *side) findModules() (modules []*module, err error) {
	add := func(dir, pattern string, nested bool) {
		i := slices.IndexFunc(modules, func(m *module) bool { return m.dir == dir })
		if i < 0 {
			i, modules = len(modules), append(modules, &module{dir: dir, nested: nested})
		}
		modules[i].patterns = append(modules[i].patterns, pattern)
	}
	own, all := moduleOf(s.Dir), s.modulesWithBenchmarks()
	if len(s.req.Packages) == 0 {
		if own != "" {
			add(s.Dir, "./...", false)
		}
		for _, dir := range all {
			if dir != own && checkout.Within(s.Dir, dir) {
				add(dir, "./...", own != "")
			}
		}
		for _, dir := range s.editedModules() {
			if dir != own && checkout.Within(s.Dir, dir) && !slices.Contains(all, dir) {
				modules = append(modules, &module{dir: dir, patterns: []string{"./..."}, nested: true, optional: true})
			}
		}
	}
	for _, pattern := range s.req.Packages {
		dir, rewritten := s.place(pattern, all)
		if dir != "" {
			add(dir, rewritten, false)
		}
		// As for the go command, ./... stops at a nested module, unless there is none above it.
		stem, wide := strings.CutSuffix(filepath.ToSlash(pattern), "/...")
		for _, other := range all {
			if !wide || !build.IsLocalImport(stem) || other == moduleOf(filepath.Join(s.Dir, stem)) || !checkout.Within(filepath.Join(s.Dir, stem), other) {
				continue
			}
			if dir == "" {
				add(other, "./...", false)
			} else if name, _ := filepath.Rel(s.Dir, other); !slices.Contains(s.req.Packages, "./"+filepath.ToSlash(name)+"/...") {
				s.log.Warn("%s leaves out the nested module in %s: name it too, or name no packages", pattern, filepath.ToSlash(name))
			}
		}
	}
	if len(modules) == 0 {
		return nil, fmt.Errorf("there is no go.mod in %s or above it: %w", filepath.Join(s.repo.Root, s.repo.Dir), errNoModule)
	}
	return modules, nil
}

// place returns the folder in which the go command understands a pattern, and the pattern as it is written there.
func (s *side) place(pattern string, modules []string) (dir, rewritten string) {
	path := filepath.Join(s.Dir, pattern)
	if filepath.IsAbs(pattern) {
		path = s.Mirror(pattern)
	} else if !build.IsLocalImport(filepath.ToSlash(pattern)) {
		longest := ""
		for _, m := range modules {
			text, _ := os.ReadFile(filepath.Join(m, "go.mod"))
			if name := modfile.ModulePath(text); len(name) > len(longest) && strings.HasPrefix(pattern+"/", name+"/") {
				dir, longest = m, name
			}
		}
		if dir == "" {
			dir = moduleOf(s.Dir)
		}
		return dir, pattern
	}
	if dir = moduleOf(path); dir == "" {
		return "", ""
	}
	rel, _ := filepath.Rel(dir, path)
	return dir, "./" + filepath.ToSlash(rel)
}

// moduleOf returns the nearest folder at or above path that has a go.mod, or "".
func moduleOf(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(filepath.Join(path, "go.mod")); err == nil && !info.IsDir() {
			return path
		}
	}
	return ""
}

// modulesWithBenchmarks spares the go command the modules of tools and examples, whose dependencies it would download.
func (s *side) modulesWithBenchmarks() (dirs []string) {
	_ = filepath.WalkDir(s.Root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && !checkout.Within(path, s.Dir):
			if isPassedOver(entry.Name()) || slices.Contains(s.Ignored, s.Relative(path)) {
				return filepath.SkipDir
			}
		case strings.HasSuffix(path, "_test.go"):
			if dir := moduleOf(path); dir != "" && !slices.Contains(dirs, dir) {
				if text, _ := os.ReadFile(path); bytes.Contains(text, []byte("func Benchmark")) {
					dirs = append(dirs, dir)
				}
			}
		}
		return nil
	})
	return dirs
}

// isPassedOver reports whether ./... leaves out a folder of that name.
func isPassedOver(name string) bool {
	return name == "vendor" || name == "testdata" || name[0] == '.' || name[0] == '_'
}

func (s *side) editedModules() (dirs []string) {
	for _, name := range s.changes {
		if !strings.HasSuffix(name, ".go") && filepath.Base(name) != "go.mod" || slices.ContainsFunc(strings.Split(name, "/"), isPassedOver) {
			continue
		}
		if dir := moduleOf(filepath.Join(s.Root, name)); dir != "" && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
