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
