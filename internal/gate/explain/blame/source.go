package blame

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// sources remembers the files of one side.
type sources struct {
	read  func(file string) (string, bool)
	files map[string]*sourceFile
}

// sourceFile is nil for a file outside the repository.
type sourceFile struct {
	text  string
	lines []string
}

func newSources(read func(string) (string, bool)) *sources {
	return &sources{read, map[string]*sourceFile{}}
}

func (s *sources) file(name string) *sourceFile {
	file, seen := s.files[name]
	if !seen {
		if text, own := s.read(name); own {
			file = &sourceFile{text, strings.Split(text, "\n")}
		}
		s.files[name] = file
	}
	return file
}

func (f *sourceFile) lineKey(number int64) string {
	if f == nil || number < 1 || number > int64(len(f.lines)) {
		return strconv.FormatInt(number, 10)
	}
	return strings.TrimSpace(f.lines[number-1])
}

func (f *sourceFile) contains(text string) bool { return f != nil && strings.Contains(f.text, text) }

// declarationAt returns the source of the top-level declaration around a line, or "".
func (f *sourceFile) declarationAt(line int64) string {
	positions := token.NewFileSet()
	parsed, err := parser.ParseFile(positions, "", f.text, parser.SkipObjectResolution)
	if err != nil {
		return ""
	}
	for _, decl := range parsed.Decls {
		if from, to := positions.Position(decl.Pos()), positions.Position(decl.End()); int64(from.Line) <= line && line <= int64(to.Line) {
			return f.text[from.Offset:to.Offset]
		}
	}
	return ""
}

// redefined returns the names of the top-level constants, variables and types that both sides declare, in other words.
func redefined(before, after []string) map[string]bool {
	old, names := declarations(before), map[string]bool{}
	for name, text := range declarations(after) {
		names[name] = old[name] != "" && old[name] != text
	}
	return names
}

func declarations(files []string) map[string]string {
	texts := map[string]string{}
	for _, text := range files {
		positions := token.NewFileSet()
		parsed, err := parser.ParseFile(positions, "", text, parser.SkipObjectResolution)
		if err != nil {
			continue
		}
		declare := func(name *ast.Ident, node ast.Node) {
			// gofmt realigns a block when a neighbour changes.
			words := strings.Fields(text[positions.Position(node.Pos()).Offset:positions.Position(node.End()).Offset])
			texts[name.Name] += strings.Join(words, " ")
		}
		ast.Inspect(parsed, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.ValueSpec:
				for _, name := range node.Names {
					declare(name, node)
				}
			case *ast.TypeSpec:
				declare(node.Name, node)
			case *ast.File, *ast.GenDecl:
				return true
			}
			return false
		})
	}
	delete(texts, "_")
	return texts
}

var identifier = regexp.MustCompile(`[\pL_][\pL\pN_]*`)

func mentions(text string, names map[string]bool) bool {
	return slices.ContainsFunc(identifier.FindAllString(text, -1), func(word string) bool { return names[word] })
}
