// Package reach finds the benchmarks of each package, and how near the change comes to each.
//
// It takes the cheapest evidence first:
//
//  1. A package that the catalog found unexposed is not built.
//  2. The compiled code of the others is compared. A benchmark that has no
//     path to a changed symbol is ruled out (compare.go).
//  3. The rest run once in the head, with a breakpoint at each changed function.
//     That lists their sub-benchmarks, and finds most failures (list.go).
//  4. Those that hit none in their timed part run again, for longer (deepen.go).
//
// Until a benchmark hits a breakpoint, it does exactly what it does in the base.
// So only the head is probed, and the base runs only what is reached.
// A wrong skip is a silent pass: whatever is in doubt counts as reached.
package reach

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/reach/symbols"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
)

// A Compiler is a plan.Builder that can also stop before the link.
type Compiler interface {
	plan.Builder
	Compile(ctx context.Context, t *plan.Target) ([]plan.Archive, error)
}

// Finder holds what the stage needs.
type Finder struct {
	plan.Request
	Snapshot *plan.Snapshot
	Compiler Compiler
	Workers  plan.Workers
	GoTest   plan.GoTest
	Clock    plan.Clock
	Log      *plan.Log
	Policy   *policy.Policy
	// All counts every benchmark as reached.
	All bool
	// Budget is that of the sampling. Probes take their length from it, but do not spend it.
	Budget time.Duration
	// Cache is a folder for what probes learn about a base, or "".
	Cache string
	// Divide, if set, marks the cases of other shards. It sees the same names in every shard.
	Divide func([]*plan.Case)

	archives symbols.Reader
	deadline time.Duration
}

// survey is the work on one package.
type survey struct {
	*plan.Package
	probes []*probe
	cases  []*plan.Case

	diff  *symbols.Diff // nil if the compiled code tells nothing
	watch *plan.Watch   // nil if there are no probes
	// least is the reach of a benchmark in which a probe sees nothing.
	least  plan.Reach
	known  *knowledge
	canary *plan.Archive // nil if nothing was compiled
	// changedCommands are the import paths of the programs that its benchmarks start, and that differ.
	changedCommands []string
	// failsPlainly holds what go test has shown of the base, by name.
	failsPlainly map[string]bool

	failure string
	dropped bool        // a warning says why
	crowded atomic.Bool // a process did not start, maybe because another was running
}

// probe is the work on one top-level benchmark.
type probe struct {
	*survey
	name     string
	ruledOut bool
	// remote says that it has no path to changed code, nor to a variable that changed start-up code can fill.
	// Only another package's state or a child process could carry the change to it, so its probe is a short one.
	remote bool
	notRun bool
	cached bool
	opened bool        // a changed file, as far as is known
	sides  [2]*listing // nil where it has not run
	// reach is by the head's names. It lacks those that gave no result.
	reach map[string]plan.Reach
	// late holds the iterations of the longer probes that came to the change.
	late map[string]int
	// length is how long its unreached benchmarks were probed.
	length time.Duration
}

func (s *survey) usable() bool { return s.failure == "" && !s.dropped }

// Find returns the cases of all packages, in the order of running.
func (f *Finder) Find(ctx context.Context, packages []*plan.Package) ([]*plan.Case, error) {
	surveys := make([]*survey, len(packages))
	for i, p := range packages {
		surveys[i] = &survey{Package: p, failsPlainly: map[string]bool{}}
	}
	if err := plan.InParallel(ctx, surveys, f.compare); err != nil {
		return nil, err
	}
	f.checkToolchains(ctx, surveys)
	var probes []*probe
	for _, s := range surveys {
		probes = append(probes, slices.DeleteFunc(slices.Clone(s.probes), func(p *probe) bool { return p.ruledOut || p.cached })...)
	}
	f.deadline = f.Clock.Now() + plan.TimeLeft(ctx)/2
	if err := f.listHead(ctx, probes); err != nil {
		return nil, err
	}
	if err := f.findSkips(ctx, probes); err != nil {
		return nil, err
	}
	if err := f.listBase(ctx, probes); err != nil {
		return nil, err
	}
	var cases []*plan.Case
	for _, s := range surveys {
		f.makeCases(ctx, s)
		cases = append(cases, s.cases...)
	}
	if f.Divide != nil {
		f.Divide(cases)
	}
	if err := f.deepen(ctx, probes); err != nil {
		return nil, err
	}
	// The longer probes have found more that is reached. A shard keeps the cases that it had.
	if err := f.listBase(ctx, probes); err != nil {
		return nil, err
	}
	cases = nil
	for _, s := range surveys {
		f.makeCases(ctx, s)
		f.warnOfSkips(s)
		f.remember(s)
		cases = append(cases, s.cases...)
	}
	return cases, ctx.Err()
}

// eachProbe does the work for all at once, and again alone for each that had trouble:
// two processes may have wanted one port, lock or file.
func eachProbe(ctx context.Context, probes []*probe, do func(ctx context.Context, p *probe, alone bool) (troubled bool, err error)) error {
	again := make([]bool, len(probes))
	err := plan.InParallel(ctx, probes, func(ctx context.Context, p *probe) (err error) {
		i := slices.Index(probes, p)
		if again[i] = p.crowded.Load(); !again[i] && p.usable() {
			again[i], err = do(ctx, p, false)
		}
		return err
	})
	for i, p := range probes {
		if again[i] && err == nil && p.usable() {
			_, err = do(ctx, p, true)
		}
	}
	return err
}
