package gate

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// loadPolicy reads the working tree's policy, so that a change can declare its own renames.
func (g *gate) loadPolicy(repo *checkout.Repo) (err error) {
	path := g.PolicyFile
	for dir := repo.Dir; path == ""; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(repo.Root, dir, policy.FileName)); err == nil {
			up, _ := filepath.Rel(repo.Dir, dir)
			path = filepath.Join(g.Dir, up, policy.FileName)
		} else if dir == "." {
			return nil
		}
	}
	if g.policy, err = policy.Load(path); err != nil {
		return err
	}
	g.Memory = g.Memory || g.policy.NeedsMemoryPass()
	for _, warning := range g.policy.Expired(time.Now()) {
		g.log.Warn("%s", warning)
	}
	return nil
}

// ruleFor says how a row is judged.
func (g *gate) ruleFor(c *plan.Case, unit string) rule.Rule {
	threshold := g.Thresholds.Of(unit, !c.Reports(unit))
	if c.Test != nil {
		threshold = max(threshold, rule.TestThreshold)
	}
	r := rule.For(unit, g.pool.Units(c.Package)[unit], c.Reports(rule.Time), g.policy.Threshold(c.Package.Path, c.Name(), unit, threshold))
	if c.Test != nil {
		r = r.InTest(unit, c.Test.Calls)
	}
	r.Gated = r.Gated && (g.Unit == "" || unit == g.Unit)
	return r
}

// warnOfEditedRules tells a reviewer when the change could have moved its own goalposts.
func (g *gate) warnOfEditedRules(cases []*plan.Case) {
	repo := g.snapshot.Repo
	inUse, _ := filepath.Abs(g.policy.Path)
	inUse, _ = filepath.EvalSymlinks(inUse)
	for _, path := range g.snapshot.Changes {
		if filepath.Base(path) == policy.FileName || filepath.Join(repo.Root, path) == inUse {
			g.log.Warn("this change edits the policy, %s; the gate follows the edited one", path)
		}
	}
	var all, unlisted []benchtext.ID
	for _, c := range cases {
		all = append(all, benchtext.ID{Package: c.Package.Path, Name: c.Name()})
		if c.RuledOut {
			unlisted = append(unlisted, all[len(all)-1])
		}
		if base := c.Package.Targets[plan.Base]; c.Reached() && c.Comparable() {
			path := filepath.ToSlash(base.Tree.Relative(base.Function(c.Function(plan.Base)).File))
			if _, edited := slices.BinarySearch(g.snapshot.Changes, path); edited {
				g.log.Warn("this change edits the benchmarks' own source, %s, so the two sides may not do the same work", path)
			}
		}
	}
	whole := len(g.Packages) == 0 || slices.Equal(g.Packages, []string{"./..."})
	if g.Shard == nil && g.Bench == "." && whole && filepath.Dir(inUse) == filepath.Join(repo.Root, repo.Dir) {
		var packages []string
		for _, p := range g.catalog.Code {
			packages = append(packages, p.Path)
		}
		for _, warning := range append(g.policy.Unused(all, unlisted...), g.policy.UnusedCoverage(packages)...) {
			g.log.Warn("%s", warning)
		}
	}
}
