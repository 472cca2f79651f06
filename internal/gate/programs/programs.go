// Package programs builds the main packages that a change reaches, and the libraries whose initialisation it reaches.
//
// It finds each program's size, prepares the probes that package sample/program times, and says why either has grown.
// It never runs a main function: a probe's returns at once.
package programs

import (
	"context"
	"path"
	"slices"
	"sync/atomic"

	"github.com/tensorbench/tensorbench/internal/gate/bench/startup"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// Surveyor holds what the stage needs.
type Surveyor struct {
	plan.Request
	Snapshot *plan.Snapshot
	Log      *plan.Log
	// Compare says whether compiled code differs, and whether initialisation can get to that.
	Compare func(archives [2][]plan.Archive) (differs, atStart bool)
	All     bool

	files atomic.Int64
}

// Program is a main package or a library. Its case is NotRun until all is known of it.
type Program struct {
	*plan.Case
	// Startup is nil unless the change reaches its initialisation.
	Startup *startup.Subject

	graphs  [2]graph
	weights [2]*weights // nil for a library
	starts  bool        // the change reaches its initialisation
	errs    [2]error    // of its builds
}

// NameOf returns the name that a package's rows have.
func NameOf(p *plan.Package) string {
	if p.Targets[plan.Head].Name == "main" {
		return rule.Program + "/" + path.Base(p.Path)
	}
	return rule.Import + "/" + path.Base(p.Path)
}

func (p *Program) isMain() bool { return p.Package.Targets[plan.Head].Name == "main" }

// sides returns those that it exists on, the head first.
func (p *Program) sides() []int {
	if p.graphs[plan.Base] == nil {
		return []int{plan.Head}
	}
	return []int{plan.Head, plan.Base}
}

// ReachesStart reports whether the change can get to its initialisation.
func (p *Program) ReachesStart() bool { return p.starts }

// Size returns that of the binary on one side, or 0 if none was built.
func (p *Program) Size(side int) float64 {
	if p.weights[side] == nil {
		return 0
	}
	return float64(p.weights[side].file)
}

// Survey returns the packages that get rows. When its time ends, it returns what it has.
func (s *Surveyor) Survey(ctx context.Context, packages []*plan.Package) ([]*Program, error) {
	var all, exposed []*Program
	for _, pkg := range packages {
		p := &Program{Case: &plan.Case{Package: pkg, Names: [2]string{NameOf(pkg), NameOf(pkg)}, Reach: plan.Identical}}
		if !p.isMain() && pkg.Targets[plan.Base] == nil {
			continue // nobody pays for a new library yet
		}
		if all = append(all, p); pkg.Exposed() || s.All {
			p.Reach, p.NotRun, exposed = plan.Timed, true, append(exposed, p)
		}
	}
	err := plan.UnlessLate(ctx, s.survey(ctx, exposed))
	return slices.DeleteFunc(all, func(p *Program) bool { return !p.isMain() && !p.NotRun && p.Startup == nil && p.Failure == "" }), err
}

func (s *Surveyor) survey(ctx context.Context, exposed []*Program) error {
	var mains []*Program
	var libraries [][]*Program
	for _, same := range byModule(exposed) {
		if err := s.compile(ctx, same); err != nil {
			return err
		}
		var starting []*Program
		for _, p := range same {
			switch s.compare(p); {
			case !p.NotRun:
			case p.isMain():
				mains = append(mains, p)
			default:
				starting = append(starting, p)
			}
		}
		libraries = append(libraries, starting)
	}
	// Each is finished before the next begins, so that a deadline leaves whole ones.
	for _, p := range mains {
		if err := s.buildProgram(ctx, p); err != nil {
			return err
		}
	}
	for _, same := range libraries {
		if err := s.buildLibraries(ctx, same); err != nil {
			return err
		}
	}
	return nil
}

func byModule(programs []*Program) (groups [][]*Program) {
	index := map[string]int{}
	for _, p := range programs {
		dir := p.Package.Targets[plan.Head].Work.Dir
		if _, known := index[dir]; !known {
			index[dir], groups = len(groups), append(groups, nil)
		}
		groups[index[dir]] = append(groups[index[dir]], p)
	}
	return groups
}

// compare settles one that does not compile, or that the change does not reach.
func (s *Surveyor) compare(p *Program) {
	if !s.builds(p) {
		return
	}
	differs := true
	if p.starts = true; !p.Package.Total && !s.All && p.graphs[plan.Base] != nil {
		differs, p.starts = s.Compare([2][]plan.Archive{p.graphs[plan.Base].archives(p.Package.Affected), p.graphs[plan.Head].archives(p.Package.Affected)})
	}
	if !differs || !p.starts && !p.isMain() {
		p.Reach, p.NotRun = plan.Identical, false
	}
}

// builds settles one whose build has failed. What did not build before is new.
func (s *Surveyor) builds(p *Program) bool {
	base, head := p.errs[plan.Base], p.errs[plan.Head]
	switch {
	case head == nil && base != nil:
		p.graphs[plan.Base], p.weights[plan.Base], p.errs[plan.Base] = nil, nil, nil
		p.NotRun = p.isMain()
		return p.NotRun
	case head == nil:
		return true
	case !p.isMain(): // it is the business of its benchmarks and its programs
	case base == nil && p.graphs[plan.Base] != nil:
		p.Failure = "the build failed in " + s.Snapshot.Trees[plan.Head].Name + "\n" + plan.FirstLines(head.Error(), 20)
	default:
		p.Broken = true
		s.Log.Warn("the program %s is left out, as it builds on neither side: %s", p.Package.Path, plan.FirstLines(head.Error(), 2))
	}
	p.NotRun = false
	return false
}
