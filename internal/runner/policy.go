package runner

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
)

// loadPolicy reads the working tree's policy, so that a change can declare its own renames.
func (g *gate) loadPolicy() (err error) {
	path := g.PolicyFile
	for dir := g.repo.Dir; path == ""; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(g.repo.Root, dir, policy.FileName)); err == nil {
			up, _ := filepath.Rel(g.repo.Dir, dir)
			path = filepath.Join(g.Dir, up, policy.FileName)
		} else if dir == "." {
			return nil
		}
	}
	if g.policy, err = policy.Load(path); err != nil {
		return err
	}
	g.Memory = g.Memory || g.policy.NeedsMemoryPass()
	g.warnings = append(g.warnings, g.policy.Expired(time.Now())...)
	return nil
}

// warnOfEditedRules tells a reviewer when the change could have moved its own goalposts.
func (g *gate) warnOfEditedRules() {
	inUse, _ := filepath.Abs(g.policy.Path)
	inUse, _ = filepath.EvalSymlinks(inUse)
	for _, path := range g.changes {
		if filepath.Base(path) == policy.FileName || filepath.Join(g.repo.Root, path) == inUse {
			g.warn("this change edits the policy, %s; the gate follows the edited one", path)
		}
	}
	var all []benchtext.ID
	for _, p := range g.packages {
		for _, b := range p.benchmarks {
			all = append(all, benchtext.ID{Package: p.path, Name: b.name})
		}
		if p.identical || p.builds[base] == nil || p.builds[head] == nil {
			continue
		}
		for _, fn := range p.builds[base].functions {
			path := filepath.ToSlash(g.sides[base].relative(fn.file))
			if _, edited := slices.BinarySearch(g.changes, path); edited {
				g.warn("this change edits the benchmarks' own source, %s, so the two sides may not do the same work", path)
			}
		}
	}
	if g.Shard == nil && g.Bench == "." && slices.Equal(g.Packages, []string{"./..."}) && filepath.Dir(inUse) == filepath.Join(g.repo.Root, g.repo.Dir) {
		g.warnings = append(g.warnings, g.policy.Unused(all)...)
	}
}
