package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

// listed is what go list says of a package.
type listed struct {
	ImportPath, Name, Dir     string
	GoFiles, CgoFiles         []string
	TestGoFiles, XTestGoFiles []string
	Standard                  bool
	Module                    *struct{ Path, Dir string }
	Error                     *struct{ Err string }
}

// function is a top-level benchmark.
type function struct {
	name     string
	file     string
	line     int
	external bool // declared in package x_test
}

func (g *gate) list(ctx context.Context, s *side, args ...string) ([]listed, error) {
	const fields = "-json=ImportPath,Name,Dir,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,Standard,Module,Error"
	out, err := s.goCommand(ctx, s.dir, slices.Concat([]string{"list", "-e", "-buildvcs=false", fields}, g.BuildFlags, args)...)
	if err != nil {
		return nil, err
	}
	var packages []listed
	for dec := json.NewDecoder(bytes.NewReader(out)); dec.More(); {
		var l listed
		if err := dec.Decode(&l); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		packages = append(packages, l)
	}
	return packages, nil
}

// findPackages finds the packages that have a matching benchmark on either side.
func (g *gate) findPackages(ctx context.Context) error {
	if !g.sides[head].hasModule {
		return fmt.Errorf("there is no go.mod in %s or above it: run this in the folder of the module to test", filepath.Join(g.repo.Root, g.repo.Dir))
	}
	// A module may be renamed, so a package is known by its folder.
	byDir := map[string]*pkg{}
	for index, s := range g.sides {
		if !s.hasModule {
			g.warn("the base has no Go module here, so every benchmark is new")
			continue
		}
		packages, err := g.list(ctx, s, s.patterns(g.Packages)...)
		if err != nil {
			return fmt.Errorf("listing the packages of %s: %w", sideName(index), err)
		}
		for _, l := range packages {
			dir, _ := filepath.Rel(s.tree.Root, l.Dir)
			if l.Error != nil && l.Name == "" && len(l.GoFiles)+len(l.TestGoFiles)+len(l.XTestGoFiles) == 0 {
				if index == head && !slices.ContainsFunc(g.packages, func(p *pkg) bool { return p.path == l.ImportPath || p == byDir[dir] }) {
					return fmt.Errorf("%s: %s", l.ImportPath, s.relative(l.Error.Err))
				}
				continue // added or deleted by the change
			}
			functions, broken := benchmarkFunctions(l, g.Bench)
			if len(functions) == 0 && !broken {
				continue
			}
			if l.Module == nil || !checkout.Within(s.tree.Root, l.Dir) {
				return fmt.Errorf("package %s is not in this repository, so it has no base revision: name packages such as ./... instead", l.ImportPath)
			}
			if byDir[dir] == nil {
				byDir[dir] = &pkg{}
				g.packages = append(g.packages, byDir[dir])
			}
			byDir[dir].path = l.ImportPath
			b := &build{side: s, listed: l, functions: functions}
			for _, fn := range functions {
				b.selected = append(b.selected, fn.name)
			}
			byDir[dir].builds[index] = b
		}
	}
	if len(g.packages) == 0 {
		return noMatch(g.Bench, g.Packages)
	}
	g.takeShard()
	return g.inspectDependencies(ctx)
}

// noMatch is the error for a pattern that selects nothing, where go test would pass.
func noMatch(bench string, packages []string) error {
	return fmt.Errorf("no benchmark in %s matches --bench %q, or all that do were skipped; go test -list Benchmark %[1]s lists them",
		strings.Join(packages, " "), bench)
}

func (s *side) patterns(patterns []string) []string {
	patterns = slices.Clone(patterns)
	for i, pattern := range patterns {
		if filepath.IsAbs(pattern) {
			patterns[i] = s.tree.Mirror(pattern)
		}
	}
	return patterns
}

// benchmarkFunctions reads the test files. One that does not parse may hide a
// benchmark, so broken asks for a build, whose message says what is wrong.
func benchmarkFunctions(l listed, pattern string) (functions []function, broken bool) {
	for i, name := range slices.Concat(l.TestGoFiles, l.XTestGoFiles) {
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, filepath.Join(l.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			broken = true
			continue
		}
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv == nil && isBenchmarkName(fn.Name.Name) && narrow(pattern, fn.Name.Name) != "" {
				functions = append(functions, function{fn.Name.Name, filepath.Join(l.Dir, name), positions.Position(fn.Pos()).Line, i >= len(l.TestGoFiles)})
			}
		}
	}
	return functions, broken
}

func isBenchmarkName(name string) bool {
	rest, ok := strings.CutPrefix(name, "Benchmark")
	first, _ := utf8.DecodeRuneInString(rest)
	return ok && !unicode.IsLower(first)
}

// inspectDependencies looks for code that the copies would not serve faithfully.
func (g *gate) inspectDependencies(ctx context.Context) error {
	for _, s := range g.sides {
		var paths []string
		for _, b := range g.builds() {
			if b.side == s {
				paths = append(paths, b.ImportPath)
			}
		}
		if len(paths) == 0 {
			continue
		}
		deps, err := g.list(ctx, s, append([]string{"-deps", "-test"}, paths...)...)
		if err != nil {
			return err
		}
		for _, l := range deps {
			if err := g.inspect(s, l); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *gate) inspect(s *side, l listed) error {
	if l.Standard || l.Module == nil {
		return nil
	}
	inCopy := checkout.Within(s.tree.Root, l.Dir)
	if !inCopy && checkout.Within(g.repo.Root, l.Dir) && !strings.Contains(l.Dir, "@") {
		return errors.New("module " + l.Module.Path + " is named by an absolute path, so both sides would use the working tree's code: " +
			"make the path relative in go.mod or go.work")
	}
	if !inCopy || strings.HasSuffix(l.ImportPath, ".test") {
		return nil
	}
	if l.Module.Dir != "" {
		s.modules[l.Module.Path] = l.Module.Dir
	}
	for _, name := range slices.Concat(l.GoFiles, l.CgoFiles) {
		path := filepath.Join(l.Dir, name)
		rel, _ := filepath.Rel(s.tree.Root, path)
		for _, ignored := range s.tree.Ignored {
			if checkout.Within(ignored, rel) {
				g.warn("git ignores %s, so both sides use the working tree's copy and a change to it is not tested", filepath.ToSlash(ignored))
			}
		}
		// Code that finds its files through its own source path breaks under -trimpath.
		if source, err := os.ReadFile(path); err == nil && bytes.Contains(source, []byte("runtime.Caller(")) && !strings.Contains(filepath.ToSlash(rel), "vendor/") {
			g.keepPaths = true
		}
	}
	return nil
}
