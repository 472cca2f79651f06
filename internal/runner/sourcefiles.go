package runner

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

func (g *gate) changedSource(side int) (texts []string) {
	for _, name := range g.changes {
		if strings.HasSuffix(name, ".go") {
			text, _ := os.ReadFile(filepath.Join(g.sides[side].tree.Root, name)) // it may be on one side only
			texts = append(texts, string(text))
		}
	}
	return texts
}

// ownSource reads a profiled file from one side's copy.
func (g *gate) ownSource(side int, file string) (string, bool) {
	text, err := os.ReadFile(g.ownPath(side, file))
	return string(text), err == nil
}

// shownPath names a file of the repository from its root.
func (g *gate) shownPath(file string) string {
	return filepath.ToSlash(g.sides[head].relative(cmp.Or(g.ownPath(head, file), file)))
}

// ownPath finds a profiled file in one side's copy, or returns "". The name may be the other side's.
func (g *gate) ownPath(side int, file string) (path string) {
	s := g.sides[side]
	if rel := g.sides[base].relative(g.sides[head].relative(filepath.FromSlash(file))); rel != filepath.FromSlash(file) {
		path = filepath.Join(s.tree.Root, rel)
	}
	// Under -trimpath, a file is named by its module.
	for module, dir := range s.modules {
		if rest, ok := strings.CutPrefix(file, module); ok && (strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, "@")) {
			_, rest, _ = strings.Cut(rest, "/")
			if _, err := os.Stat(filepath.Join(dir, rest)); err == nil {
				path = filepath.Join(dir, rest)
			}
		}
	}
	return path
}
