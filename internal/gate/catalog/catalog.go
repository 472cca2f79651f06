// Package catalog finds the modules of a snapshot, their packages and their
// benchmark functions, and how the change could get to each package.
//
// It only lists and reads files. A package that it finds unexposed is never built.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

// side is what is known of one tree.
type side struct {
	*plan.Tree
	req     plan.Request
	repo    *checkout.Repo
	log     *plan.Log
	sources sources
	// entries are by folder, since a module may be renamed.
	entries map[string]*entry
	named   map[string]bool // the folder and the path of each package that the patterns match
	missing []*listed       // patterns that name no package
	broken  map[string]error
}

// entry is a package with benchmarks on one side.
type entry struct {
	*plan.Target
	nested  bool
	godebug string
	inputs  []*listed // the packages of its test binary, but for the standard library
}

// Read returns the packages that have a matching benchmark on either side, in the order of their paths.
func Read(ctx context.Context, s *plan.Snapshot, req plan.Request, log *plan.Log) ([]*plan.Package, error) {
	var sides [2]*side
	var errs [2]error
	var wg sync.WaitGroup
	for i, tree := range s.Trees {
		sides[i] = &side{Tree: tree, req: req, repo: s.Repo, log: log, entries: map[string]*entry{}, named: map[string]bool{}, broken: map[string]error{}}
		wg.Go(func() { errs[i] = sides[i].read(ctx) })
	}
	wg.Wait()
	if errors.Is(errs[plan.Base], errNoModule) && errs[plan.Head] == nil {
		log.Warn("the base has no Go module here, so every benchmark is new")
	} else if err := cmp.Or(errs[plan.Head], errs[plan.Base]); err != nil {
		return nil, err
	}
	if err := checkListing(sides, log); err != nil {
		return nil, err
	}

	var packages []*plan.Package
	dirs := slices.Concat(slices.Collect(maps.Keys(sides[plan.Base].entries)), slices.Collect(maps.Keys(sides[plan.Head].entries)))
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		p, entries := &plan.Package{}, [2]*entry{sides[plan.Base].entries[dir], sides[plan.Head].entries[dir]}
		for i, e := range entries {
			if e != nil {
				p.Path, p.Targets[i], p.Nested = e.ImportPath, e.Target, e.nested
			}
		}
		if p.Exposure = exposure(sides, entries, s.Changes); entries[plan.Head] != nil {
			sides[plan.Head].warnOfIgnoredInputs(entries[plan.Head])
		}
		packages = append(packages, p)
	}
	if len(packages) == 0 {
		return nil, plan.NoMatch(req.Bench, req.Packages)
	}
	slices.SortStableFunc(packages, func(a, b *plan.Package) int { return cmp.Compare(a.Path, b.Path) })
	return packages, nil
}

// checkListing lets a change add or delete a named package, and passes over a nested module that was broken before it.
func checkListing(sides [2]*side, log *plan.Log) error {
	base, head := sides[plan.Base], sides[plan.Head]
	for _, l := range head.missing {
		if !base.named[l.ImportPath] && !base.named[head.Relative(l.Dir)] {
			return fmt.Errorf("%s: %s", head.Relative(l.ImportPath), head.Relative(l.Error.Err))
		}
	}
	for _, s := range sides {
		for _, dir := range slices.Sorted(maps.Keys(s.broken)) {
			if base.broken[dir] == nil || head.broken[dir] == nil {
				return s.broken[dir]
			}
			log.Warn("the module in %s is left out, as neither side can list it: %s", dir, plan.FirstLines(head.broken[dir].Error(), 2))
		}
	}
	return nil
}

func (s *side) read(ctx context.Context) error {
	modules, err := s.findModules()
	if err != nil {
		return err
	}
	for _, m := range modules {
		err := s.readModule(ctx, m)
		if err != nil && (!m.nested || ctx.Err() != nil) {
			return err
		}
		if err != nil {
			s.broken[filepath.ToSlash(s.Relative(m.dir))] = err
		}
	}
	return nil
}

func (s *side) readModule(ctx context.Context, m *module) error {
	work, toolchain, err := s.enter(ctx, m.dir)
	if err != nil {
		return fmt.Errorf("in %s: %w", s.Name, err)
	}
	all, err := s.list(ctx, work, m.patterns)
	if err != nil {
		return fmt.Errorf("listing the packages of %s: %w", s.Name, err)
	}
	byPath := map[string]*listed{}
	for _, l := range all {
		if byPath[l.ImportPath] = l; l.Module != nil && checkout.Within(s.Root, l.Module.Dir) {
			s.Modules[l.Module.Path] = l.Module.Dir
		}
	}
	for _, l := range all {
		if l.DepOnly || l.ForTest != "" || len(l.Match) == 0 {
			continue
		}
		if l.Error != nil && l.Name == "" && len(l.GoFiles)+len(l.TestGoFiles)+len(l.XTestGoFiles) == 0 {
			s.missing = append(s.missing, l)
			continue
		}
		s.named[l.ImportPath], s.named[s.Relative(l.Dir)] = true, true
		functions, broken := benchmarkFunctions(l)
		if !broken && !slices.ContainsFunc(functions, func(f plan.Function) bool { return plan.Narrow(s.req.Bench, f.Name) != "" }) {
			continue
		}
		if l.Module == nil || !checkout.Within(s.Root, l.Dir) {
			return fmt.Errorf("package %s is not in this repository, so it has no base revision: name packages such as ./... instead", l.ImportPath)
		}
		e := &entry{nested: m.nested, inputs: []*listed{l}, Target: &plan.Target{
			Tree: s.Tree, Toolchain: toolchain, Work: work, Functions: functions,
			ImportPath: l.ImportPath, Name: l.Name, Dir: l.Dir, ModulePath: l.Module.Path, ModuleDir: l.Module.Dir,
		}}
		if main := byPath[l.ImportPath+".test"]; main != nil {
			e.godebug = main.DefaultGODEBUG
			for _, path := range main.Deps {
				if dep := byPath[path]; dep != nil && !dep.Standard {
					e.inputs = append(e.inputs, dep)
				}
			}
		}
		if err := s.inspect(e); err != nil {
			return err
		}
		s.entries[s.Relative(l.Dir+string(filepath.Separator))] = e
	}
	return nil
}
