// Package plan holds the plain types that the stages of the gate hand on.
//
// A Request becomes a Snapshot, which has Packages, whose benchmarks are Cases,
// of which meters gather Evidence. Stages import this package and never
// each other: what one needs of another is an interface here.
package plan

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

// The two sides index every pair of things.
const (
	Base = iota
	Head
)

// Request says what is compared.
type Request struct {
	Dir        string   // where the package patterns apply
	Base       string   // empty means the main branch
	Head       string   // a revision to measure instead of the working tree
	ExactBase  bool     // takes Base itself, and not its merge base with the head
	Packages   []string // empty means every module at or below Dir
	Bench      string   // as for go test -bench
	Short      bool
	CPU        []int    // as for go test -cpu
	TestArgs   []string // for the test binaries
	Tests      bool     // lets tests stand in for missing benchmarks
	Programs   bool     // adds the rows of size and start-up
	BuildFlags []string
	Sides      [2]Settings
	Timeout    time.Duration // for one run of one benchmark
}

// Settings are the build flags and the environment of one side alone.
type Settings struct{ Flags, Env []string }

// Snapshot is a copy of each side, and what differs between them.
type Snapshot struct {
	Repo    *checkout.Repo
	Trees   [2]*Tree
	Changes []string // sorted, from the repository's root, with slashes
	// Copies are further trees, in which one side has the other's tests.
	Copies []*Tree
}

// BuildsDiffer reports whether the same source may behave differently on the two sides.
func (s *Snapshot) BuildsDiffer() bool { return !s.Trees[Base].Own.Equal(s.Trees[Head].Own) }

// Equal reports whether both have the same flags and variables.
func (s Settings) Equal(other Settings) bool {
	return slices.Equal(s.Flags, other.Flags) && slices.Equal(s.Env, other.Env)
}

// Tree is a copy of one revision, with the toolchain that it selects.
type Tree struct {
	*checkout.Tree
	Name    string // as messages call it
	Commit  string // empty for the working tree
	Dir     string // the user's folder, in the copy
	Scratch string
	Own     Settings // Env includes its variables
	Env     []string // for the go command and for benchmarks
	// Modules maps the path of each module in the copy to its folder.
	Modules map[string]string
}

// Relative makes the paths in a message relative to the repository, since the copy will be gone.
func (t *Tree) Relative(message string) string {
	return strings.ReplaceAll(message, t.Root+string(filepath.Separator), "")
}

// Slashed names a file of the copy as git does.
func (t *Tree) Slashed(path string) string { return filepath.ToSlash(t.Relative(path)) }

// Toolchain is what go env says in one module.
type Toolchain struct {
	Root, Version string
	// These two are the user's own -ldflags and -gcflags.
	LinkFlags, CompileFlags string
}

// Package is one package with benchmarks, on both sides.
type Package struct {
	Path     string
	Targets  [2]*Target // nil on a side where it has no benchmarks
	Snapshot *Snapshot  // that holds them
	// Nested says that it is in a module of its own, which the user did not name.
	Nested bool
	// Tests says that its functions are tests and examples.
	Tests bool
	// Program says that its one case is its size and its start-up.
	Program bool
	// Procs is its GOMAXPROCS, if the user has set that.
	Procs int
	// Named says that the user's patterns match it.
	Named bool
	// Commands are the programs that its benchmarks start. OnlyCommands says that they start no others.
	Commands     []*Package
	OnlyCommands bool
	Exposure
}

// Exposure is how the change could get to a package, as far as its files tell.
type Exposure struct {
	// Total says that the compiled code cannot tell what is reached, as after a change of toolchain.
	Total bool
	// Affected holds the packages of its test binary that have changed, or import one that has.
	Affected map[string]bool
	// Outside says that it may open a changed file, or start a program that the change affects.
	Outside bool
	// Data says that such a file is neither Go source nor prose.
	Data bool
}

// Exposed reports whether the package has to be looked at any further.
func (e Exposure) Exposed() bool { return e.Total || e.Outside || len(e.Affected) > 0 }

// Target is a package on one side.
type Target struct {
	Tree                  *Tree
	Toolchain             Toolchain
	ImportPath, Name, Dir string
	ModulePath, ModuleDir string
	Work                  Workplace
	Functions             []Function // all of its benchmarks, selected or not
	Files                 []string   // of Go and assembly, without tests
	TestFiles             []string
	Commands              []*Target // the programs that its benchmarks start
	// Overlay replaces files for its build. An empty text removes one.
	Overlay map[string]string
	// Unshuffled keeps its functions in their order, so that its layouts differ only in their padding.
	Unshuffled bool
	// RunDir, if set, is where it runs instead of Dir. RunEnv is for its processes, and not for its build.
	RunDir string
	RunEnv []string
	// Includers maps a folder to its package's name, for each of the repository's
	// packages in its binary whose C or assembly includes files that the build cache does not know of.
	Includers map[string]string
	// NeedsPaths says that its code finds files through runtime.Caller, which -trimpath breaks.
	NeedsPaths bool
}

// IsCommand reports whether it is built as a program, and not as a test binary.
func (t *Target) IsCommand() bool { return t.Name == "main" && t.TestFiles == nil }

// Workplace is where the go command runs for a package.
type Workplace struct {
	Dir string
	Env []string
}

// Function is a top-level benchmark, test or example.
type Function struct {
	Name, File string
	Line       int
	External   bool // declared in package x_test
	// These two are an example's.
	Output    string
	Unordered bool
}

// Function returns the top-level benchmark of that name, or nil. The target may be nil.
func (t *Target) Function(name string) *Function {
	for i := 0; t != nil && i < len(t.Functions); i++ {
		if t.Functions[i].Name == name {
			return &t.Functions[i]
		}
	}
	return nil
}

// Archive is the compiled form of one package.
type Archive struct{ ImportPath, File string }

// Inspection is what a build says of itself.
type Inspection struct {
	Remarks string            // the compiler's, on its optimisations
	Modules map[string]Module // of each package of a dependency, by its import path
}

// Module is a dependency. The version of a replaced one is that of its replacement.
type Module struct{ Path, Version string }

// ListedModule is a module as go list prints it.
type ListedModule struct {
	Module
	Dir, GoVersion string
	Replace        *Module
}

// Resolved is zero for nil.
func (m *ListedModule) Resolved() Module {
	switch {
	case m == nil:
		return Module{}
	case m.Replace == nil:
		return m.Module
	}
	return Module{m.Path, strings.TrimSpace(strings.TrimPrefix(m.Replace.Path, m.Path) + " " + m.Replace.Version)}
}

// IsNative reports whether a file is C, assembly or the like, or is built from those.
func IsNative(name string) bool {
	return slices.Contains(strings.Fields(".c .cc .cpp .cxx .m .h .hh .hpp .hxx .inc .def .f .f90 .swig .sx .S .a .o .so .dylib .syso"), filepath.Ext(name))
}
