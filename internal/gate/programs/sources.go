package programs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// file is one of a package's Go files.
type file struct {
	*ast.File
	path, text string
	positions  *token.FileSet
}

func (f file) offset(at token.Pos) int { return f.positions.PositionFor(at, false).Offset }

func (f file) source(n ast.Node) string { return f.text[f.offset(n.Pos()):f.offset(n.End())] }

func (f file) place(tree *plan.Tree, at token.Pos) record.Place {
	return record.Place{File: tree.Slashed(f.path), Line: f.positions.PositionFor(at, false).Line}
}

// parse leaves out a file that is not there.
func parse(n *node) (files []file) {
	positions := token.NewFileSet()
	for _, name := range n.sources() {
		path := filepath.Join(n.Dir, name)
		text, _ := os.ReadFile(path)
		if syntax, err := parser.ParseFile(positions, path, text, parser.ParseComments|parser.SkipObjectResolution); err == nil {
			files = append(files, file{syntax, path, string(text), positions})
		}
	}
	return files
}

// sources reads a change to the repository's packages.
type sources struct{ trees [2]*plan.Tree }

// before returns the base's version of a package's files, even if the program did not have that package then.
func (s sources) before(n *node) []file {
	old := &node{Dir: filepath.Join(s.trees[plan.Base].Root, s.trees[plan.Head].Relative(n.Dir+string(filepath.Separator)))}
	entries, _ := os.ReadDir(old.Dir) // a new package has none
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			old.GoFiles = append(old.GoFiles, name)
		}
	}
	return parse(old)
}

// importOf finds the line that imports a path.
func importOf(files []file, tree *plan.Tree, path string) (record.Place, bool) {
	for _, f := range files {
		for _, spec := range f.Imports {
			if imported, _ := strconv.Unquote(spec.Path.Value); imported == path {
				return f.place(tree, spec.Pos()), true
			}
		}
	}
	return record.Place{}, false
}

// embedOf finds the directive that embeds a file.
func (s sources) embedOf(n *node, name string) record.Place {
	embeds := func(pattern string) bool {
		pattern = strings.TrimPrefix(strings.Trim(pattern, "\"`"), "all:")
		for part := name; part != "."; part = filepath.Dir(part) {
			if matches, _ := filepath.Match(pattern, part); matches {
				return true
			}
		}
		return false
	}
	for _, f := range parse(n) {
		for _, group := range f.Comments {
			for _, comment := range group.List {
				if patterns, ok := strings.CutPrefix(comment.Text, "//go:embed "); ok && slices.ContainsFunc(strings.Fields(patterns), embeds) {
					return f.place(s.trees[plan.Head], comment.Pos())
				}
			}
		}
	}
	return record.Place{}
}

// edit is a function or a variable that is new, or is written differently.
type edit struct {
	record.Place
	name    string
	atStart bool // it is an init function, or a variable whose value is computed
	size    int
}

func (s sources) edits(n *node) (edits []edit) {
	old := map[string]bool{}
	for _, f := range s.before(n) {
		eachDeclaration(f, func(node ast.Node, _ string, _ bool) { old[f.source(node)] = true })
	}
	for _, f := range parse(n) {
		eachDeclaration(f, func(node ast.Node, name string, atStart bool) {
			if text := f.source(node); !old[text] {
				edits = append(edits, edit{f.place(s.trees[plan.Head], node.Pos()), name, atStart, len(text)})
			}
		})
	}
	return edits
}

func eachDeclaration(f file, visit func(node ast.Node, name string, atStart bool)) {
	for _, decl := range f.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			visit(decl, decl.Name.Name, decl.Name.Name == "init" && decl.Recv == nil)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				if value, ok := spec.(*ast.ValueSpec); ok {
					visit(value, value.Names[0].Name, decl.Tok == token.VAR && isComputed(value))
				}
			}
		}
	}
}

func isComputed(value *ast.ValueSpec) (computed bool) {
	for _, expr := range value.Values {
		for node := range ast.Preorder(expr) {
			switch node.(type) {
			case *ast.CallExpr, *ast.MapType:
				computed = true
			}
		}
	}
	return computed
}

// useIn finds the first line of a function that names one of the words, or else the function itself.
func (s sources) useIn(n *node, function string, words ...string) (place record.Place) {
	parts := strings.FieldsFunc(function, func(r rune) bool { return strings.ContainsRune(".()*[]", r) })
	for _, f := range parse(n) {
		for _, decl := range f.Decls {
			fn, ok := decl.(*ast.FuncDecl)
			if !ok || !slices.Contains(parts, fn.Name.Name) {
				continue
			}
			for node := range ast.Preorder(fn) {
				if selector, ok := node.(*ast.SelectorExpr); ok && slices.Contains(words, selector.Sel.Name) {
					return f.place(s.trees[plan.Head], selector.Pos())
				}
			}
			place = f.place(s.trees[plan.Head], fn.Pos())
		}
	}
	return place
}
