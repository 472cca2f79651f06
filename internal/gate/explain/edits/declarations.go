package edits

import (
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// file is the source of one side. Assembly has tokens, and no declarations.
type file struct {
	tokens    map[int][]string // by line
	syntax    *ast.File
	positions *token.FileSet
}

func parse(text []byte) *file {
	f := &file{tokens: map[int][]string{}, positions: token.NewFileSet()}
	f.syntax, _ = parser.ParseFile(f.positions, "", string(text), parser.SkipObjectResolution)
	var s scanner.Scanner
	source := token.NewFileSet().AddFile("", -1, len(text))
	s.Init(source, text, nil, scanner.ScanComments)
	for at, kind, literal := s.Scan(); kind != token.EOF; at, kind, literal = s.Scan() {
		if literal == "" {
			literal = kind.String()
		}
		if line := source.PositionFor(at, false).Line; kind != token.SEMICOLON && (kind != token.COMMENT || strings.HasPrefix(literal, "//go:")) {
			f.tokens[line] = append(f.tokens[line], literal)
		}
	}
	return f
}

func (f *file) code(lines checkout.Lines) string {
	var tokens []string
	for line := range lines.Count {
		tokens = append(tokens, f.tokens[lines.Start+line]...)
	}
	return strings.Join(tokens, " ")
}

func (f *file) linesOf(node ast.Node) checkout.Lines {
	first, last := f.positions.PositionFor(node.Pos(), false).Line, f.positions.PositionFor(node.End(), false).Line
	return checkout.Lines{Start: first, Count: last - first + 1}
}

// declarationAt returns the lines of the top-level declaration around a line, or that line alone.
func (f *file) declarationAt(line int) (first, last int) {
	for _, decl := range f.syntax.Decls {
		if lines := f.linesOf(decl); lines.Start <= line && line < lines.Start+lines.Count {
			return lines.Start, lines.Start + lines.Count - 1
		}
	}
	return line, line
}

// definition is that of a top-level constant, variable or type.
type definition struct {
	record.Place
	name, pkg, code string
	isType          bool
}

func (f *file) definitions(name string) (list []definition) {
	define := func(ident *ast.Ident, spec ast.Spec, isType bool) {
		if lines := f.linesOf(spec); ident.Name != "_" {
			list = append(list, definition{record.Place{File: name, Line: lines.Start}, ident.Name, f.syntax.Name.Name, f.code(lines), isType})
		}
	}
	ast.Inspect(f.syntax, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ValueSpec:
			for _, ident := range node.Names {
				define(ident, node, false)
			}
		case *ast.TypeSpec:
			define(node.Name, node, true)
		case *ast.File, *ast.GenDecl:
			return true
		}
		return false
	})
	return list
}

// findRedefined finds what both sides define, in other words.
func (d *Diff) findRedefined(changes []string) {
	before := map[[2]string][]string{} // several files may define it, for several systems
	for _, name := range changes {
		for _, def := range d.file(plan.Base, name).definitions(name) {
			key := [2]string{path.Dir(name), def.name}
			before[key] = append(before[key], def.code)
		}
	}
	d.redefined = map[string][]definition{}
	for _, name := range changes {
		for _, def := range d.file(plan.Head, name).definitions(name) {
			if old := before[[2]string{path.Dir(name), def.name}]; old != nil && !slices.Contains(old, def.code) {
				d.redefined[def.name] = append(d.redefined[def.name], def)
			}
		}
	}
}
