package policy

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (p *parser) readPrograms(top fields) {
	if value := top.values["programs"]; value != nil && value.Kind == yaml.ScalarNode {
		if p.noPrograms = slices.Contains([]string{"off", "false", "no", "none"}, strings.ToLower(value.Value)); !p.noPrograms {
			p.fail(value, "programs is off, or a list of packages such as [./cmd/...]")
		}
		return
	}
	p.eachValue(top, "programs", func(at *yaml.Node, pattern string) {
		p.programs = append(p.programs, selector{pkg: pattern, line: at.Line})
	})
}

// picksPackage takes an import path, or a folder from the repository's root. Either may end in /... or hold *.
func (s selector) picksPackage(importPath, folder string) bool {
	stem, below := strings.CutSuffix(s.pkg, "/...")
	return slices.ContainsFunc([]string{importPath, folder}, func(name string) bool {
		stem := path.Clean(stem)
		return glob(stem, name) || below && (stem == "." || glob(stem+"/*", name))
	})
}

// Measures reports whether a program or a library gets the rows of size and start-up.
func (p *Policy) Measures(importPath, folder string) bool {
	if len(p.programs) == 0 {
		return !p.noPrograms
	}
	return slices.ContainsFunc(p.programs, func(s selector) bool { return s.picksPackage(importPath, folder) })
}

// UnusedPrograms returns a warning for each entry that picks none of the packages, which are given by their paths and their folders.
func (p *Policy) UnusedPrograms(importPaths, folders []string) (warnings []string) {
	for _, s := range p.programs {
		used := false
		for i := range importPaths {
			used = used || s.picksPackage(importPaths[i], folders[i])
		}
		if !used {
			warnings = append(warnings, p.place(s)+": this matches no program or library; write an import path, or a folder from the repository's root")
		}
	}
	return warnings
}
