package equalwork

import (
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// declaration is all that a package's test files declare under one name. A type includes its methods.
// Going by names alone can only make a benchmark seem to use more than it does.
type declaration struct {
	file   string
	tokens []string // without comments, so that those and the formatting may change
}

// comparison is the test code of one package, on both sides.
type comparison struct {
	sides [2]map[string]*declaration
	// helper is an edited file of a package that only tests import, and helpers the import paths of all such packages.
	helper  string
	helpers []string
}

func (m *Matcher) compare(p *plan.Package, tests []string) *comparison {
	c := &comparison{}
	for _, name := range tests {
		if p.Affected[m.Catalog.Helpers[path.Dir(name)]] {
			c.helper = name
		}
	}
	for _, importPath := range m.Catalog.Helpers {
		if p.Affected[importPath] {
			c.helpers = append(c.helpers, strconv.Quote(importPath))
		}
	}
	for side, t := range p.Targets {
		if c.sides[side] = map[string]*declaration{}; t == nil {
			continue
		}
		for _, file := range t.TestFiles {
			text, _ := os.ReadFile(file)
			declare(c.sides[side], t.Tree.Slashed(file), text)
		}
	}
	return c
}

// differ returns a file in which something differs that the benchmark uses, or "". It also says whether that embeds files.
func (c *comparison) differ(base, head string) (file string, embeds bool) {
	queue, seen := []string{head, base, "TestMain", "init", "_"}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		before, after := c.sides[plan.Base][queue[0]], c.sides[plan.Head][queue[0]]
		switch {
		case seen[queue[0]] || before == nil && after == nil:
			continue
		case after == nil:
			return before.file, embeds
		case before == nil || !slices.Equal(before.tokens, after.tokens):
			return after.file, embeds
		}
		seen[queue[0]], queue = true, append(queue, after.tokens...)
		for _, word := range after.tokens {
			if c.helper != "" && slices.Contains(c.helpers, word) {
				return c.helper, embeds
			}
			embeds = embeds || strings.HasPrefix(word, "//go:embed")
		}
	}
	return "", embeds
}

// declare adds the declarations of one file. A use of an import is followed by its path.
func declare(all map[string]*declaration, name string, text []byte) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, filepath.Base(name), text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return // it has been built, so it parses
	}
	imports := map[string][]string{}
	for _, spec := range file.Imports {
		// A package is named after one of the last parts of its path, as in yaml.v3 or rand/v2.
		locals := strings.FieldsFunc(spec.Path.Value, func(r rune) bool { return strings.ContainsRune(`"/.-`, r) })
		if locals = locals[max(len(locals)-2, 0):]; spec.Name != nil {
			locals = []string{spec.Name.Name}
		}
		for _, local := range locals {
			imports[local] = append(imports[local], spec.Path.Value)
		}
	}
	add := func(key string, doc *ast.CommentGroup, node ast.Node) {
		if all[key] == nil {
			all[key] = &declaration{file: name}
		}
		start := node.Pos()
		if doc != nil {
			start = doc.Pos()
		}
		all[key].tokens = append(all[key].tokens, imports["."]...)
		for _, word := range tokensOf(text[positions.PositionFor(start, false).Offset:positions.PositionFor(node.End(), false).Offset]) {
			all[key].tokens = append(append(all[key].tokens, word), imports[word]...)
		}
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if add(decl.Name.Name, decl.Doc, decl); decl.Recv != nil {
				add(firstName(decl.Recv.List[0].Type), decl.Doc, decl)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				declareSpec(decl, spec, add)
			}
		}
	}
}

func declareSpec(decl *ast.GenDecl, spec ast.Spec, add func(string, *ast.CommentGroup, ast.Node)) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		add(spec.Name.Name, nil, spec)
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			if decl.Tok == token.CONST || len(decl.Specs) == 1 {
				add(name.Name, decl.Doc, decl) // with iota, a constant depends on its whole group
			} else {
				add(name.Name, spec.Doc, spec)
			}
		}
	}
}

func firstName(expr ast.Expr) string {
	for node := range ast.Preorder(expr) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}

// tokensOf keeps the compiler's directives, and drops the punctuation that gofmt may add.
func tokensOf(text []byte) (words []string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, scanner.ScanComments)
	for {
		switch _, kind, literal := s.Scan(); {
		case kind == token.EOF:
			return words
		case kind == token.SEMICOLON, kind == token.COMMA, kind == token.COMMENT && !strings.HasPrefix(literal, "//go:"):
		case literal != "":
			words = append(words, literal)
		default:
			words = append(words, kind.String())
		}
	}
}
