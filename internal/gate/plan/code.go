package plan

import (
	"context"
	"errors"
	"net/url"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// Catalog is the packages of a snapshot, each list in the order of their paths.
type Catalog struct {
	// Benchmarks have a selected benchmark on either side.
	Benchmarks []*Package
	// Tests have tests or examples as their functions. They are listed only for Request.Tests.
	Tests []*Package
	// Code is the named packages and those of the repository that they import. They have no functions.
	Code []*Package
	// Programs are the named main packages, and the named libraries that others can import. They are listed only for Request.Programs.
	Programs []*Package
	// Dependencies are the modules whose version differs.
	Dependencies []*Dependency
	// Helpers maps the folder of each package that only serves tests, from the root, to its import path.
	Helpers map[string]string
}

// Dependency is a module on both sides. A version is empty on a side that lacks it.
type Dependency struct {
	Module, From, To string
	// Packages are its own that the head builds, and Users those of the repository that import one, also through other modules.
	Packages, Users []string
}

// IsSame reports whether both are one change of version.
func (d *Dependency) IsSame(other *Dependency) bool {
	return d.Module == other.Module && d.From == other.From && d.To == other.To
}

// Span is some lines of a file in one side's copy.
type Span struct {
	File        string
	First, Last int
	// Callers, if set, is a name. The lines that call something of that name count too,
	// since a function that returns a constant leaves no instruction of its own where it is inlined.
	Callers string
	// Symbol, if set, names a function of any package instead.
	Symbol string
	// Packages, if set, stand for all of their functions.
	Packages []string
}

// PackageOf returns the import path in a symbol's name, such as net/http in net/http.(*Server).Serve.
func PackageOf(symbol string) string {
	if end := strings.IndexAny(symbol, "[("); end >= 0 {
		symbol = symbol[:end]
	}
	last := strings.LastIndex(symbol, "/") + 1
	name, _, _ := strings.Cut(symbol[last:], ".")
	path, _ := url.PathUnescape(symbol[:last] + name) // what is no path matches no package
	return path
}

// Declaration is a function of the repository that is not a test's, and was not generated.
type Declaration struct {
	Span
	Package *Package
	Name    string // as in a stack, without the package: (*Buffer).Reset
	// Clause and Body are the offsets after its file's package clause, and after its opening brace.
	// Body is 0 if no statement can be added.
	Clause, Body int
	// Before is the base's version of an edited one, or nil.
	Before *Declaration
}

// FullName has the import path in front.
func (d *Declaration) FullName() string { return d.Package.Path + "." + d.Name }

// SpansOf returns the span of each declaration.
func SpansOf(declarations []*Declaration) []Span {
	spans := make([]Span, len(declarations))
	for i, d := range declarations {
		spans[i] = d.Span
	}
	return spans
}

// ErrNoProbes means that a process cannot be followed here.
var ErrNoProbes = errors.New("it takes ptrace, on Linux for amd64 or arm64, and a binary with its symbols")

// A Tracer finds the code that timed parts execute.
type Tracer interface {
	Trace(ctx context.Context, q Query) (map[*Case]*Traced, error)
}

// Query asks which of some spans the cases execute.
type Query struct {
	Cases   []*Case
	Side    int
	Spans   []Span
	Length  time.Duration // of each loop; 0 is one iteration
	Timeout time.Duration
	Env     []string
	// UntilFound leaves out the cases that could only show again what others have.
	UntilFound bool
}

// Traced is one run of one case.
type Traced struct {
	Executed []int   // indices of Query.Spans, in order
	Result   *Result // nil if it gave none
	Problem  string
	TimedOut bool
}

// InParallel uses all cores, for work that is not timed.
func InParallel[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, item)
		})
	}
	return group.Wait()
}
