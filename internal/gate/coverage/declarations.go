package coverage

import (
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// declared is a function with its code, less comments and layout.
type declared struct {
	*plan.Declaration
	code string
}

// Declarations returns all functions of a package in the head.
func Declarations(p *plan.Package) (list []*plan.Declaration) {
	for _, d := range declaredIn(p, plan.Head, func(string) bool { return true }) {
		list = append(list, d.Declaration)
	}
	return list
}

// Edited returns the head's functions whose source is new or differs. One that has only moved within its package does not.
func Edited(s *plan.Snapshot, packages []*plan.Package) (list []*plan.Declaration) {
	for _, p := range packages {
		var sides [2][]declared
		for side, tree := range s.Trees {
			sides[side] = declaredIn(p, side, func(file string) bool {
				_, changed := slices.BinarySearch(s.Changes, tree.Slashed(file))
				return changed
			})
		}
		for _, d := range sides[plan.Head] {
			// Several may have one name, such as init.
			namesakes := slices.DeleteFunc(slices.Clone(sides[plan.Base]), func(old declared) bool { return old.Name != d.Name })
			if slices.ContainsFunc(namesakes, func(old declared) bool { return old.code == d.code }) {
				continue
			}
			if list = append(list, d.Declaration); len(namesakes) == 1 {
				d.Before = namesakes[0].Declaration
			}
		}
	}
	return list
}

func declaredIn(p *plan.Package, side int, wanted func(file string) bool) (list []declared) {
	if p.Targets[side] == nil {
		return nil
	}
	for _, file := range p.Targets[side].Files {
		if !wanted(file) {
			continue
		}
		text, _ := os.ReadFile(file) // what cannot be read is for the build to report
		if filepath.Ext(file) == ".go" {
			list = append(list, goFunctions(text)...)
		} else {
			list = append(list, assemblyFunctions(string(text))...)
		}
		for i := len(list) - 1; i >= 0 && list[i].File == ""; i-- {
			list[i].File, list[i].Package = file, p
		}
	}
	return list
}

func goFunctions(text []byte) (list []declared) {
	positions := token.NewFileSet()
	file, _ := parser.ParseFile(positions, "", string(text), parser.ParseComments|parser.SkipObjectResolution)
	if !file.Package.IsValid() || ast.IsGenerated(file) {
		return nil
	}
	source := positions.File(file.Package)
	add := func(name string, node ast.Node, body *ast.BlockStmt, directives string) {
		d := &plan.Declaration{Name: name, Clause: source.Offset(file.Name.End()), Body: source.Offset(body.Lbrace) + 1}
		d.First, d.Last = source.PositionFor(node.Pos(), false).Line, source.PositionFor(node.End(), false).Line
		if strings.ReplaceAll(directives, "//go:noinline", "") != "" {
			d.Body = 0 // it may not be allowed to grow its stack
		}
		if returnsConstants(body) && directives == "" {
			d.Callers = name[strings.LastIndexByte(name, '.')+1:]
		}
		list = append(list, declared{d, directives + tokensOf(text[source.Offset(node.Pos()):source.Offset(node.End())])})
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Body != nil && node.Name.Name != "_" {
				add(nameOf(node), node, node.Body, directivesOf(node.Doc))
			}
		case *ast.ValueSpec:
			ast.Inspect(node, func(inner ast.Node) bool {
				literal, ok := inner.(*ast.FuncLit)
				if ok {
					add(node.Names[0].Name, literal, literal.Body, "")
				}
				return !ok
			})
		case *ast.File, *ast.GenDecl:
			return true
		}
		return false
	})
	return list
}

func nameOf(fn *ast.FuncDecl) string {
	if fn.Recv == nil || len(fn.Recv.List) == 0 {
		return fn.Name.Name
	}
	receiver, _, _ := strings.Cut(strings.Trim(types.ExprString(fn.Recv.List[0].Type), "()"), "[")
	if strings.HasPrefix(receiver, "*") {
		receiver = "(" + receiver + ")"
	}
	return receiver + "." + fn.Name.Name
}

func directivesOf(doc *ast.CommentGroup) (directives string) {
	for i := 0; doc != nil && i < len(doc.List); i++ {
		if text := doc.List[i].Text; strings.HasPrefix(text, "//go:") && !strings.HasPrefix(text, "//go:generate") && !strings.HasPrefix(text, "//go:fix") {
			directives += text
		}
	}
	return directives
}

// returnsConstants reports whether a body is empty, or at most computes a result from names and literals.
func returnsConstants(body *ast.BlockStmt) (constant bool) {
	constant = true
	ast.Inspect(body, func(node ast.Node) bool {
		switch node.(type) {
		case nil, *ast.BlockStmt, *ast.ReturnStmt, *ast.BasicLit, *ast.Ident, *ast.BinaryExpr, *ast.ParenExpr:
		default:
			constant = false
		}
		return constant
	})
	return constant
}

func tokensOf(text []byte) string {
	var out strings.Builder
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, 0)
	for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
		if kind != token.SEMICOLON {
			out.WriteString(kind.String() + literal + " ")
		}
	}
	return out.String()
}

var (
	assemblyText      = regexp.MustCompile(`^\s*TEXT\s+[^\s·]*·(\w+)`)
	assemblyGenerated = regexp.MustCompile(`(?m)^// Code generated .* DO NOT EDIT\.`)
)

func assemblyFunctions(text string) (list []declared) {
	if assemblyGenerated.MatchString(text) {
		return nil
	}
	for i, line := range strings.Split(text, "\n") {
		if match := assemblyText.FindStringSubmatch(line); match != nil {
			list = append(list, declared{Declaration: &plan.Declaration{Name: match[1], Span: plan.Span{First: i + 1}}})
		}
		if last := len(list) - 1; last >= 0 {
			list[last].Last, list[last].code = i+1, list[last].code+tokensOf([]byte(line))
		}
	}
	return list
}
