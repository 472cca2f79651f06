package explain

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/tensorbench/tensorbench/internal/gate/explain/blame"
	"github.com/tensorbench/tensorbench/internal/gate/explain/decisions"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// A Compiler builds a test binary's packages again, and has the compiler explain itself for some of them.
type Compiler interface {
	plan.Instrumenter
	Inspect(ctx context.Context, t *plan.Target, packages map[string]bool) (plan.Inspection, error)
}

// build is what differs in how the two sides of a package were built.
type build struct {
	lost       *decisions.Lost
	modules    [2]map[string]plan.Module // by import path
	toolchains [2]string
}

// buildOf is not paid from the time for profiles, as no compiling is. What fails leaves only the profiles to go by.
func (x *Explainer) buildOf(ctx context.Context, p *plan.Package) (byDirection [2]*build) {
	if known, ok := x.builds[p]; ok {
		return known
	}
	x.Log.Step("asking the compiler what it decided for %s", p.Path)
	b := &build{}
	var found [2]*decisions.Decisions
	var wg sync.WaitGroup
	for side, t := range p.Targets {
		b.toolchains[side] = t.Toolchain.Version
		wg.Go(func() {
			inspection, err := x.Compiler.Inspect(ctx, t, p.Affected)
			if err != nil {
				x.Log.Warn("the compiler's decisions are missing from the explanations of %s: %s", p.Path, plan.FirstLines(err.Error(), 3))
				return
			}
			b.modules[side], found[side] = inspection.Modules, decisions.Parse(inspection.Remarks, func(file string) string {
				if name := x.locate(side)(file); name != "" || filepath.IsAbs(file) {
					return name
				}
				return x.locate(side)(filepath.Join(t.Work.Dir, file)) // without -trimpath
			})
		})
	}
	wg.Wait()
	for _, d := range x.directions {
		byDirection[d] = &build{&decisions.Lost{}, turned(d, b.modules), turned(d, b.toolchains)}
		if sides := turned(d, found); sides[plan.Base] != nil && sides[plan.Head] != nil {
			byDirection[d].lost = decisions.Compare(sides[plan.Base], sides[plan.Head], x.diffs[d])
		}
	}
	x.builds[p] = byDirection
	return byDirection
}

func (x *Explainer) locate(side int) blame.Locate {
	return func(file string) string {
		name, known := x.ownFiles[side][file]
		if !known {
			if path := x.Snapshot.Locate(side, file); path != "" && exists(path) {
				name = filepath.ToSlash(x.Snapshot.Trees[side].Relative(path))
			}
			x.ownFiles[side][file] = name
		}
		return name
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
