package reach

import (
	"context"
	"slices"
	"sync"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/reach/symbols"
)

// An Exporter compiles a package without its tests.
type Exporter interface {
	Export(ctx context.Context, t *plan.Target) (plan.Archive, error)
}

// Comparer returns a function that says whether compiled packages differ, and whether start-up can get to that. It reads each archive once.
func Comparer() func(archives [2][]plan.Archive) (differs, atStart bool) {
	reader := new(symbols.Reader)
	return func(archives [2][]plan.Archive) (differs, atStart bool) {
		var sides [2][]symbols.Archive
		for side, all := range archives {
			for _, a := range all {
				sides[side] = append(sides[side], symbols.Archive(a))
			}
		}
		diff, err := reader.Compare(sides[plan.Base], sides[plan.Head])
		if err != nil {
			return true, true
		}
		return !diff.Empty(), diff.Native || diff.Startup || diff.ReachesAtStart()
	}
}

// Recompiled leaves out the edited functions that compile to the same code as before. One in doubt stays.
func Recompiled(ctx context.Context, compiler Exporter, edited []*plan.Declaration) ([]*plan.Declaration, error) {
	var packages []*plan.Package
	for _, d := range edited {
		if d.Before != nil && !slices.Contains(packages, d.Package) {
			packages = append(packages, d.Package)
		}
	}
	var diffs sync.Map
	err := plan.InParallel(ctx, packages, func(ctx context.Context, p *plan.Package) error {
		var archives [2][]symbols.Archive
		for side, t := range p.Targets {
			archive, err := compiler.Export(ctx, t)
			if err != nil {
				return ctx.Err()
			}
			archives[side] = []symbols.Archive{symbols.Archive(archive)}
		}
		if diff, err := new(symbols.Reader).Compare(archives[plan.Base], archives[plan.Head]); err == nil {
			diffs.Store(p, diff)
		}
		return nil
	})
	return slices.DeleteFunc(slices.Clone(edited), func(d *plan.Declaration) bool {
		diff, compared := diffs.Load(d.Package)
		path := d.Package.Path
		if d.Package.Targets[plan.Head].Name == "main" {
			path = "main"
		}
		return compared && diff.(*symbols.Diff).Same(path, d.Name)
	}), err
}
