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
	"strings"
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
	changes []string
	// These are by folder, since a module may be renamed.
	entries, tests, code, programs map[string]*entry
	required                       map[string]requirements

	named   map[string]bool // the folder and the path of each package that the patterns match
	missing []*listed       // patterns that name no package
	broken  map[string]error
	// importers holds the folders whose code, and not only whose tests, import each package.
	importers map[string][]string
}

// entry is a package on one side.
type entry struct {
	*plan.Target
	nested  bool
	program bool // it is built without its tests
	// commands are the programs that its benchmarks name. It may start others if it spawns, or if some are unnamed.
	commands        map[string]*entry
	spawns, unnamed bool
	godebug         string
	inputs          []*listed // the packages of its binary, but for the standard library
}

// Read lists both sides.
func Read(ctx context.Context, s *plan.Snapshot, req plan.Request, log *plan.Log) (*plan.Catalog, error) {
	var sides [2]*side
	var errs [2]error
	var wg sync.WaitGroup
	for i, tree := range s.Trees {
		sides[i] = &side{Tree: tree, req: req, repo: s.Repo, log: log, changes: s.Changes, named: map[string]bool{}, broken: map[string]error{}, importers: map[string][]string{}}
		sides[i].entries, sides[i].tests, sides[i].code = map[string]*entry{}, map[string]*entry{}, map[string]*entry{}
		sides[i].programs, sides[i].required = map[string]*entry{}, map[string]requirements{}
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

	c := &plan.Catalog{
		Benchmarks: join(sides, func(s *side) map[string]*entry { return s.entries }),
		Tests:      join(sides, func(s *side) map[string]*entry { return s.tests }),
		Code:       join(sides, func(s *side) map[string]*entry { return s.code }),
		Programs:   join(sides, func(s *side) map[string]*entry { return s.programs }),
		Helpers:    sides[plan.Head].helpers(),

		Dependencies: dependencies(sides),
	}
	c.Programs = slices.DeleteFunc(c.Programs, func(p *plan.Package) bool {
		head := p.Targets[plan.Head]
		return head == nil || head.Name != "main" && slices.Contains(slices.Collect(maps.Values(c.Helpers)), p.Path)
	})
	for _, p := range c.Programs {
		if p.Program, p.Snapshot = true, s; p.Targets[plan.Base] != nil && p.Targets[plan.Base].Name != p.Targets[plan.Head].Name {
			p.Targets[plan.Base], p.Total = nil, true
		}
	}
	for _, p := range c.Benchmarks {
		p.Snapshot = s
	}
	for _, p := range c.Tests {
		p.Tests = true
	}
	if len(c.Benchmarks)+len(c.Programs) == 0 && !req.Tests {
		return nil, plan.NoMatch(req.Bench, req.Packages)
	}
	return c, nil
}

// join makes packages of the entries that have the same folder.
func join(sides [2]*side, of func(*side) map[string]*entry) (packages []*plan.Package) {
	base, head := of(sides[plan.Base]), of(sides[plan.Head])
	dirs := slices.Concat(slices.Collect(maps.Keys(base)), slices.Collect(maps.Keys(head)))
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		p, entries := &plan.Package{}, [2]*entry{base[dir], head[dir]}
		for i, e := range entries {
			if e != nil {
				p.Path, p.Targets[i], p.Nested, p.Named = e.ImportPath, e.Target, e.nested, sides[i].named[e.ImportPath]
			}
		}
		if p.Exposure = exposure(sides, entries, sides[plan.Head].changes); entries[plan.Head] != nil {
			sides[plan.Head].warnOfIgnoredInputs(entries[plan.Head])
		}
		addCommands(sides, entries, p)
		packages = append(packages, p)
	}
	slices.SortStableFunc(packages, func(a, b *plan.Package) int { return cmp.Compare(a.Path, b.Path) })
	return packages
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
		switch {
		case err == nil:
		case m.optional && ctx.Err() == nil:
			s.log.Warn("the edits of the module in %s are not counted, as it cannot be listed: %s", filepath.ToSlash(s.Relative(m.dir)), plan.FirstLines(err.Error(), 2))
		case !m.nested || ctx.Err() != nil:
			return err
		default:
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
	s.required[s.Relative(m.dir+string(filepath.Separator))] = s.requirementsOf(m.dir, all, byPath)
	newEntry := func(l *listed, functions []plan.Function) *entry {
		e := s.newEntry(l, work, toolchain, m.nested)
		e.Functions = functions
		return e
	}
	for _, l := range all {
		key, own := s.Relative(l.Dir+string(filepath.Separator)), l.Module != nil && s.owns(l)
		if own && l.ForTest == "" && !strings.HasSuffix(l.ImportPath, ".test") && checkout.Within(l.Module.Dir, l.Dir) && s.code[key] == nil {
			s.code[key] = newEntry(l, nil)
			for _, imported := range l.Imports {
				s.importers[imported] = append(s.importers[imported], s.Slashed(l.Dir))
			}
		}
		if l.DepOnly || l.ForTest != "" || len(l.Match) == 0 {
			continue
		}
		if l.Error != nil && l.Name == "" && len(l.GoFiles)+len(l.TestGoFiles)+len(l.XTestGoFiles) == 0 {
			s.missing = append(s.missing, l)
			continue
		}
		s.named[l.ImportPath], s.named[s.Relative(l.Dir)] = true, true
		if own && s.req.Programs && isProgramOrLibrary(l) {
			s.programs[key] = newEntry(l, nil)
			s.programs[key].takeProgram(l, byPath)
		}
		benchmarks, tests, broken := testFunctions(l, s.req.Tests)
		if own && len(tests) > 0 {
			s.tests[key] = newEntry(l, tests)
			err = s.inspect(s.tests[key], l, byPath)
		}
		switch {
		case err != nil, m.optional, !broken && !slices.ContainsFunc(benchmarks, func(f plan.Function) bool { return plan.Narrow(s.req.Bench, f.Name) != "" }):
		case !own:
			err = fmt.Errorf("package %s is not in this repository, so it has no base revision: name packages such as ./... instead", l.ImportPath)
		default:
			s.entries[key] = newEntry(l, benchmarks)
			if err = s.inspect(s.entries[key], l, byPath); err == nil {
				err = s.findCommands(ctx, s.entries[key])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *side) newEntry(l *listed, work plan.Workplace, toolchain plan.Toolchain, nested bool) *entry {
	return &entry{nested: nested, Target: &plan.Target{
		Tree: s.Tree, Toolchain: toolchain, Work: work,
		Files: l.paths(l.GoFiles, l.CgoFiles, l.SFiles), TestFiles: l.paths(l.TestGoFiles, l.XTestGoFiles),
		ImportPath: l.ImportPath, Name: l.Name, Dir: l.Dir, ModulePath: l.Module.Path, ModuleDir: l.Module.Dir,
	}}
}
