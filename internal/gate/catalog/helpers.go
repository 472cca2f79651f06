package catalog

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	helperName = regexp.MustCompile(`^((test|bench)(s|ing|utils?|helpers?|data|kit|support|lib|common)?|(fixture|mock|fake)s?)$`)
	helperPart = regexp.MustCompile(`^(test|bench|fixture|mock|fake)|(test|bench|fixture|mock|fake)(s|ing|utils?|helpers?)?$`)
)

// looksLikeHelper goes by the name alone only where that is a usual one. A library may be called faker or attest, so such a one must also be internal or import testing.
func looksLikeHelper(importPath string, importsTesting bool) bool {
	name := path.Base(importPath)
	return helperName.MatchString(name) || helperPart.MatchString(name) && (strings.Contains(importPath, "/internal/") || importsTesting)
}

// helpers returns the packages that are test code in all but their files' names: they have such a name and
// no benchmark, and only tests and other helpers import them. Each folder maps to its import path.
func (s *side) helpers() map[string]string {
	found := map[string]string{}
	for key, e := range s.code {
		folder := strings.TrimSuffix(s.Slashed(key), "/")
		if looksLikeHelper(e.ImportPath, slices.Contains(s.importers["testing"], folder)) && s.entries[key] == nil && e.ImportPath != e.ModulePath {
			found[folder] = e.ImportPath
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
