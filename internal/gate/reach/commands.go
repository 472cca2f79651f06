package reach

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/launch"
)

// compareCommands finds which of the programs that a package's benchmarks start have changed. One in doubt has.
func (f *Finder) compareCommands(ctx context.Context, s *survey) {
	for _, c := range s.Commands {
		differs := c.Exposed()
		if differs && !c.Total {
			var archives [2][]plan.Archive
			for _, side := range []int{plan.Head, plan.Base} {
				all, _ := f.Compiler.Compile(ctx, c.Targets[side]) // the benchmark says why it does not build
				archives[side] = slices.DeleteFunc(all, func(a plan.Archive) bool { return !c.Affected[a.ImportPath] })
			}
			if len(archives[plan.Base]) > 0 && len(archives[plan.Head]) > 0 {
				differs, _ = Comparer()(archives)
			}
		}
		if differs {
			s.changedCommands = append(s.changedCommands, c.Path)
		}
	}
}

// isChangedCommand reports whether a path is the binary of one of those.
func (s *survey) isChangedCommand(path string) bool {
	folder := filepath.Dir(filepath.Dir(path))
	return slices.ContainsFunc(s.changedCommands, func(importPath string) bool { return launch.Binary(folder, importPath) == path })
}
