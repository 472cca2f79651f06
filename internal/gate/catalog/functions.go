package catalog

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// testFunctions reads the test files. One that does not parse may hide a
// benchmark, so broken asks for a build, whose message says what is wrong.
func testFunctions(l *listed, withTests bool) (benchmarks, tests []plan.Function, broken bool) {
	for i, name := range slices.Concat(l.TestGoFiles, l.XTestGoFiles) {
		positions, path := token.NewFileSet(), filepath.Join(l.Dir, name)
		file, err := parser.ParseFile(positions, path, nil, parser.ParseComments)
		if err != nil {
			broken = true
			continue
		}
		var examples []*doc.Example
		if withTests {
			examples = doc.Examples(file)
		}
		for _, decl := range file.Decls {
			fn, ok := decl.(*ast.FuncDecl)
			if !ok || fn.Recv != nil {
				continue
			}
			f := plan.Function{Name: fn.Name.Name, File: path, Line: positions.Position(fn.Pos()).Line, External: i >= len(l.TestGoFiles)}
			// As under go test, an example runs only if it says what it prints.
			example := slices.IndexFunc(examples, func(e *doc.Example) bool { return "Example"+e.Name == f.Name && (e.Output != "" || e.EmptyOutput) })
			switch {
			case isNamed(f.Name, "Benchmark"):
				benchmarks = append(benchmarks, f)
			case withTests && isNamed(f.Name, "Test") && f.Name != "TestMain":
				tests = append(tests, f)
			case example >= 0:
				f.Output, f.Unordered = examples[example].Output, examples[example].Unordered
				tests = append(tests, f)
			}
		}
	}
	return benchmarks, tests, broken
}

func isNamed(name, prefix string) bool {
	rest, ok := strings.CutPrefix(name, prefix)
	first, _ := utf8.DecodeRuneInString(rest)
	return ok && !unicode.IsLower(first)
}
