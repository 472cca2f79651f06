package catalog

import (
	"context"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

const harnessModule = "github.com/tensorbench/tensorbench"

// isHarness reports whether a package is ours, and starts only the programs that a benchmark names.
func isHarness(l *listed) bool {
	path, ours := strings.CutPrefix(l.path(), harnessModule+"/")
	return ours && slices.Contains([]string{"benchmarks", "benchmarks/server", "internal/sys/launch", "internal/sys/proc"}, path)
}

// commandFolders returns the main packages that the strings of a test binary name, if it has a benchmarks.Program.
// It also notes whether the binary may start any other program.
func (s *side) commandFolders(e *entry) []string {
	usesHarness, dirs := slices.ContainsFunc(e.inputs, isHarness), map[string]bool{}
	for _, l := range slices.DeleteFunc(slices.Clone(e.inputs), isHarness) {
		e.spawns = e.spawns || slices.Contains(l.Imports, "os/exec")
		for _, name := range s.filesOf(l) {
			source := s.sources.read(filepath.Join(l.Dir, name))
			if e.spawns = e.spawns || source.runs; !usesHarness || !source.program {
				continue
			}
			e.unnamed = e.unnamed || source.computesPackage
			for _, literal := range append(source.paths, ".") {
				dirs[s.folderOf(literal, e.Dir)] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(dirs)), func(dir string) bool { return !checkout.Within(s.Root, dir) || !isMain(dir) })
}

// folderOf takes a string for an import path of the repository, or else for a path from dir.
func (s *side) folderOf(literal, dir string) string {
	folder, longest := filepath.Join(dir, literal), ""
	for module, root := range s.Modules {
		if rest, ok := strings.CutPrefix(literal+"/", module+"/"); ok && len(module) > len(longest) {
			folder, longest = filepath.Join(root, rest), module
		}
	}
	return folder
}

func isMain(dir string) bool {
	files, _ := filepath.Glob(filepath.Join(dir, "*.go")) // a string that is no pattern names no folder
	return slices.ContainsFunc(files, func(file string) bool {
		syntax, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.PackageClauseOnly)
		return err == nil && syntax.Name.Name == "main" && !strings.HasSuffix(file, "_test.go")
	})
}

// findCommands lists the programs that a package's benchmarks start, which the user's patterns need not match.
func (s *side) findCommands(ctx context.Context, e *entry) error {
	dirs := s.commandFolders(e)
	if len(dirs) == 0 {
		return nil
	}
	all, err := s.list(ctx, e.Work, dirs)
	byPath := map[string]*listed{}
	for _, l := range all {
		byPath[l.ImportPath] = l
	}
	e.commands = map[string]*entry{}
	for _, l := range all {
		if l.Module == nil || l.ForTest != "" || strings.HasSuffix(l.ImportPath, ".test") || !s.owns(l) {
			continue
		}
		key := s.Relative(l.Dir + string(filepath.Separator))
		if s.code[key] == nil && checkout.Within(l.Module.Dir, l.Dir) && l.Module.Dir != "" {
			s.code[key] = s.newEntry(l, e.Work, e.Toolchain, e.nested)
		}
		if slices.Contains(dirs, l.Dir) {
			command := s.newEntry(l, e.Work, e.Toolchain, e.nested)
			command.takeProgram(l, byPath)
			command.TestFiles, e.commands[key], e.Commands = nil, command, append(e.Commands, command.Target)
		}
	}
	return err
}

// addCommands exposes a package to whatever may change one of its programs.
func addCommands(sides [2]*side, entries [2]*entry, p *plan.Package) {
	head := entries[plan.Head]
	if head == nil || entries[plan.Base] == nil {
		return
	}
	p.Commands = join(sides, func(s *side) map[string]*entry { return entries[slices.Index(sides[:], s)].commands })
	p.Commands = slices.DeleteFunc(p.Commands, func(c *plan.Package) bool { return c.Targets[plan.Head] == nil })
	p.OnlyCommands = len(p.Commands) > 0 && !head.spawns && !head.unnamed
	p.Outside = p.Outside || slices.ContainsFunc(p.Commands, (*plan.Package).Exposed) || head.unnamed && len(sides[plan.Head].changes) > 0
}
