package reach

import (
	"context"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/reach/symbols"
)

// compare compiles a package, rules out what it can, and prepares the probes of the rest.
func (f *Finder) compare(ctx context.Context, s *survey) error {
	for _, side := range []int{plan.Head, plan.Base} {
		for i := 0; s.Targets[side] != nil && i < len(s.Targets[side].Functions); i++ {
			name := s.Targets[side].Functions[i].Name
			if plan.Narrow(f.Bench, name) != "" && (side == plan.Head || s.Targets[plan.Head].Function(name) == nil) {
				s.probes = append(s.probes, &probe{survey: s, name: name, reach: map[string]plan.Reach{}, late: map[string]int{}})
			}
		}
	}
	s.least = plan.Identical
	f.compareCommands(ctx, s)
	var base []plan.Archive
	// A package without probes has test files that do not parse, and its build says why.
	if len(s.Affected) > 0 || s.Total || f.All || len(s.probes) == 0 {
		f.Log.Tick("compiling %s", s.Path)
		archives, err := f.compile(ctx, s)
		if err != nil || !s.usable() {
			return err
		}
		base, s.canary = archives[plan.Base], canaryOf(archives[plan.Head])
		f.diff(s, archives)
	}
	for _, p := range s.probes {
		p.ruledOut = f.rulesOut(p)
		near := s.diff != nil && (p.affected() && s.diff.SharesWithStart(s.Path, p.name) || f.Policy.MayLimit(s.Path, p.name))
		p.remote = s.least >= plan.Unreached && !s.Data && !near
	}
	if s.diff != nil && !s.Outside && s.least == plan.Unreached {
		f.recall(s, base)
	}
	if !slices.ContainsFunc(s.probes, func(p *probe) bool { return !p.ruledOut && !p.cached }) || s.Targets[plan.Head] == nil {
		return nil
	}
	f.Log.Tick("linking %s", s.Path)
	binary, err := f.Compiler.Binary(ctx, s.Targets[plan.Head], 0)
	if err != nil {
		s.failure = err.Error()
		return ctx.Err()
	}
	if s.least != plan.Timed {
		s.watch = s.newWatch(binary)
	}
	return nil
}

// newWatch returns nil if not every changed function can have a breakpoint. All that has a path to one then counts as reached.
func (s *survey) newWatch(binary string) *plan.Watch {
	addresses, err := symbols.Addresses(binary)
	if err != nil {
		return nil
	}
	returns, err := symbols.Returns(binary, s.watched())
	if err != nil {
		return nil
	}
	for function, places := range returns {
		addresses[function] = append(addresses[function], places...)
	}
	// The linker drops a function that is inlined everywhere or never called. If a linked one calls it, its name was not understood.
	linked := func(function string) bool { return len(addresses[function]) > 0 }
	if slices.ContainsFunc(s.watched(), func(function string) bool {
		return !linked(function) && slices.ContainsFunc(s.diff.Callers(function), linked)
	}) {
		return nil
	}
	return &plan.Watch{Functions: s.watched(), Addresses: addresses, Outside: s.Outside}
}

func (s *survey) watched() []string {
	if s.diff == nil {
		return nil
	}
	return slices.Concat(s.diff.Changed, s.diff.Touched)
}

func (f *Finder) compile(ctx context.Context, s *survey) (archives [2][]plan.Archive, _ error) {
	var errs [2]error
	// One after the other, so that the base finds most of its packages in the build cache.
	for _, side := range []int{plan.Head, plan.Base} {
		if t := s.Targets[side]; t != nil {
			archives[side], errs[side] = f.Compiler.Compile(ctx, t)
		}
	}
	switch {
	case errs[plan.Head] != nil && errs[plan.Base] != nil && s.Nested:
		s.dropped = true
		f.Log.Warn("%s, of a nested module, is left out, as it builds on neither side: %s", s.Path, plan.FirstLines(errs[plan.Head].Error(), 3))
	case errs[plan.Head] != nil:
		s.failure = errs[plan.Head].Error()
	case errs[plan.Base] != nil:
		s.failure = errs[plan.Base].Error()
	}
	return archives, ctx.Err()
}

func (f *Finder) diff(s *survey, archives [2][]plan.Archive) {
	if s.least = plan.Timed; s.Total || f.All {
		return
	}
	var affected [2][]symbols.Archive
	for side, all := range archives {
		for _, a := range all {
			if s.Affected[a.ImportPath] {
				affected[side] = append(affected[side], symbols.Archive(a))
			}
		}
	}
	diff, err := f.archives.Compare(affected[plan.Base], affected[plan.Head])
	switch {
	case err != nil:
		f.Log.Warn("all benchmarks of %s count as reached, as its compiled code cannot be compared: %v", s.Path, err)
	case diff.Native:
	case diff.Empty():
		s.least = plan.Identical
	case diff.Startup:
		s.diff, s.least = diff, plan.Setup
	default:
		s.diff, s.least = diff, plan.Unreached
	}
}

// rulesOut reports whether a benchmark need not run at all.
func (f *Finder) rulesOut(p *probe) bool {
	switch {
	case p.least < plan.Unreached || p.Outside || p.Targets[plan.Base].Function(p.name) == nil || p.Targets[plan.Head].Function(p.name) == nil:
		return false
	case strings.Contains(plan.Narrow(f.Bench, p.name), "/"):
		return false // only a run shows whether the pattern selects any of it
	case p.diff == nil:
		return true
	}
	return !p.diff.ReachesAtStart() && !p.hasPath() && !f.Policy.MayLimit(p.Path, p.name)
}

// affected is false for a benchmark of the package itself where only its external tests import what changed.
func (p *probe) affected() bool {
	fn := p.Targets[plan.Head].Function(p.name)
	return fn == nil || fn.External || p.Affected[p.Path]
}

// hasPath reports whether its own references lead to a change.
func (p *probe) hasPath() bool { return p.affected() && p.diff.Reaches(p.Path, p.name) }
