package catalog

import (
	"path"
	"regexp"
	"strings"
)

var helperName = regexp.MustCompile(`test|bench|fixture|mock|fake`)

// helpers returns the packages that are test code in all but their files' names: they have such a name and
// no benchmark, and only tests and other helpers import them. Each folder maps to its import path.
func (s *side) helpers() map[string]string {
	found := map[string]string{}
	for key, e := range s.code {
		if helperName.MatchString(path.Base(e.ImportPath)) && s.entries[key] == nil && e.ImportPath != e.ModulePath {
			found[strings.TrimSuffix(s.Slashed(key), "/")] = e.ImportPath
		}
	}
	for shrunk := true; shrunk; {
		shrunk = false
		for folder, importPath := range found {
			for _, importer := range s.importers[importPath] {
				if found[importer] == "" {
					delete(found, folder)
					shrunk = true
				}
			}
		}
	}
	return found
}
