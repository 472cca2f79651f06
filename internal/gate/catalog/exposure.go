package catalog

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

// exposure says how the changed files could get to a package. Every doubt counts as a way.
func exposure(sides [2]*side, entries [2]*entry, changes []string) plan.Exposure {
	base, head := entries[plan.Base], entries[plan.Head]
	if base == nil || head == nil {
		return plan.Exposure{Total: true}
	}
	if head.inputs == nil {
		return plan.Exposure{} // it is listed for its code alone
	}
	usesC := slices.ContainsFunc(head.inputs, func(l *listed) bool { return sides[plan.Head].owns(l) && len(l.CgoFiles) > 0 })
	e := plan.Exposure{Affected: affected(sides, entries, changes)}
	e.Total = base.Toolchain.Version != head.Toolchain.Version || base.godebug != head.godebug || base.ImportPath != head.ImportPath || !base.Tree.Own.Equal(head.Tree.Own) ||
		slices.ContainsFunc(changes, func(name string) bool {
			// The linker reads libraries, and the compiler a profile, that go list does not name.
			return usesC && plan.IsNative(name) || path.Ext(name) == ".pgo"
		})
	if head.program {
		return e // its initialisation runs in an empty folder
	}
	e.Outside = slices.ContainsFunc(changes, func(name string) bool { return usesC && !isInert(name) || sides[plan.Head].mayUse(head, name) })
	e.Data = slices.ContainsFunc(changes, func(name string) bool { return !isInert(name) && (usesC || sides[plan.Head].mayUse(head, name)) })
	return e
}

// affected returns the packages that differ between the two test binaries, and all that import one or may link to one.
func affected(sides [2]*side, entries [2]*entry, changes []string) map[string]bool {
	var signatures [2]map[string]string
	for i, e := range entries {
		signatures[i] = map[string]string{}
		for n, l := range e.inputs {
			signatures[i][l.path()] += sides[i].signature(l, n == 0 && !e.program)
		}
	}
	mayBeIncluded := slices.ContainsFunc(changes, func(name string) bool { return plan.IsNative(name) || !isInert(name) })
	found := map[string]bool{}
	for grown := true; grown; {
		grown = false
		for i, e := range entries {
			for _, l := range e.inputs {
				switch {
				case found[l.path()]:
				case signatures[plan.Base][l.path()] != signatures[plan.Head][l.path()],
					mayBeIncluded && e.Includers[l.Dir] != "",
					len(found) > 0 && sides[i].links(l),
					slices.ContainsFunc(l.Imports, func(imported string) bool { return found[withoutTest(imported)] }):
					found[l.path()], grown = true, true
				}
			}
		}
	}
	return found
}

func (s *side) links(l *listed) bool {
	return slices.ContainsFunc(s.filesOf(l), func(name string) bool { return s.sources.read(filepath.Join(l.Dir, name)).links })
}

var inert = regexp.MustCompile(`(?i)(\.(go|s|md|rst|adoc)|(^|/)(go\.(mod|sum|work|work\.sum)|vendor/modules\.txt|makefile|dockerfile|` +
	`(readme|licen[cs]e|notice|authors|contributors|changelog|codeowners|maintainers)(\.txt)?|\.(git\w+|golangci\.\w+|editorconfig|tensorbench\.yaml|gitlab-ci\.yml)|\.github/.*))$`)

// isInert reports whether a file is Go source, prose or a tool's settings, which a benchmark seldom opens.
func isInert(name string) bool {
	return inert.MatchString(name) && !strings.Contains("/"+name, "/testdata/")
}

// mayUse reports whether a test binary could open a changed file as it runs, or start a program that depends on it.
// Data counts wherever files are opened at all. An inert file counts if the code could name it, or lists folders and could get to its own.
func (s *side) mayUse(e *entry, changed string) bool {
	data, file := !isInert(changed), filepath.Join(s.Root, changed)
	if data && checkout.Within(e.Dir, file) && !hasPackageBetween(e.Dir, file) {
		return true
	}
	lists, near := false, data || checkout.Within(e.Dir, file)
	for _, l := range e.inputs {
		if isHarness(l) {
			continue
		}
		if slices.Contains(l.Imports, "os/exec") {
			return true
		}
		for _, name := range s.filesOf(l) {
			source := s.sources.read(filepath.Join(l.Dir, name))
			lists, near = lists || source.lists, near || source.climbs
			if source.runs || lists && near || data && source.opens ||
				slices.ContainsFunc(source.paths, func(literal string) bool { return mayName(literal, e.Dir, file, data) }) {
				return true
			}
		}
	}
	return false
}

// hasPackageBetween reports whether a file below dir belongs to another Go package.
func hasPackageBetween(dir, file string) bool {
	rel, _ := filepath.Rel(dir, file)
	top, _, nested := strings.Cut(filepath.ToSlash(rel), "/")
	sources, _ := filepath.Glob(filepath.Join(dir, top, "*.go"))
	return nested && top != "testdata" && len(sources) > 0
}

// mayName reports whether a string, in code that runs in dir, could lead to the file.
func mayName(literal, dir, file string, data bool) bool {
	name, extension := filepath.Base(file), filepath.Ext(file)
	if path.Base(literal) == name || extension != "" && (literal == extension || strings.HasSuffix(literal, extension) && strings.ContainsAny(literal, "*%")) {
		return true
	}
	if data && literal == strings.TrimSuffix(name, extension) {
		return true
	}
	// A folder that holds it. A lone dot or slash is too often something else.
	return strings.Trim(literal, "./") != "" && checkout.Within(filepath.Join(dir, literal), file) && (data || strings.Contains(literal, "/"))
}
