package catalog

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// requirements is the modules that one module of the repository depends on, by their paths.
type requirements map[string]*plan.Dependency

// requirementsOf gives each its version as To. Those that no package comes from are in go.mod alone.
func (s *side) requirementsOf(dir string, all []*listed, byPath map[string]*listed) requirements {
	found := requirements{}
	text, _ := os.ReadFile(filepath.Join(moduleOf(dir), "go.mod")) // the go command has read it
	if file, err := modfile.ParseLax("go.mod", text, nil); err == nil {
		for _, r := range file.Require {
			if s.Modules[r.Mod.Path] == "" {
				found[r.Mod.Path] = &plan.Dependency{Module: r.Mod.Path, To: r.Mod.Version}
			}
		}
	}
	moduleOf := func(l *listed) *plan.Dependency {
		if l == nil || l.Module == nil || s.Modules[l.Module.Path] != "" {
			return nil
		}
		if found[l.Module.Path] == nil {
			found[l.Module.Path] = &plan.Dependency{Module: l.Module.Path}
		}
		return found[l.Module.Path]
	}
	for _, l := range all {
		if d := moduleOf(l); d != nil {
			d.To, d.Packages = l.Module.Resolved().Version, append(d.Packages, l.path())
			continue
		}
		if l.Standard || strings.HasSuffix(l.ImportPath, ".test") {
			continue
		}
		for _, imported := range l.Imports {
			if moduleOf(byPath[imported]) == nil {
				continue
			}
			for _, used := range append([]string{imported}, byPath[imported].Deps...) {
				if d, user := moduleOf(byPath[used]), strings.TrimSuffix(l.path(), "_test"); d != nil && !slices.Contains(d.Users, user) {
					d.Users = append(d.Users, user)
				}
			}
		}
	}
	return found
}

// dependencies returns the modules whose version differs between the sides. Only a module of the repository that both sides have can tell.
func dependencies(sides [2]*side) (changed []*plan.Dependency) {
	for _, dir := range slices.Sorted(maps.Keys(sides[plan.Head].required)) {
		base, head := sides[plan.Base].required[dir], sides[plan.Head].required[dir]
		if base == nil {
			continue
		}
		for path := range base {
			if head[path] == nil {
				head[path] = &plan.Dependency{Module: path}
			}
		}
		for _, path := range slices.Sorted(maps.Keys(head)) {
			d := head[path]
			if base[path] != nil {
				d.From = base[path].To
			}
			switch i := slices.IndexFunc(changed, d.IsSame); {
			case d.From == d.To:
			case i < 0:
				changed = append(changed, d)
			default:
				changed[i].Users, changed[i].Packages = append(changed[i].Users, d.Users...), append(changed[i].Packages, d.Packages...)
			}
		}
	}
	return changed
}
