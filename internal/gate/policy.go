package gate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// loadPolicy reads the head's policy, so that a change can declare its own renames, and the trailers of the commits under test.
func (g *gate) loadPolicy(ctx context.Context) error {
	if g.NoPolicy {
		return nil
	}
	if err := g.readPolicyFile(); err != nil {
		return err
	}
	base, head := g.snapshot.Trees[plan.Base].Commit, cmp.Or(g.snapshot.Trees[plan.Head].Commit, "HEAD")
	if base == "" {
		return nil
	}
	commits, err := g.snapshot.Repo.Messages(ctx, base, head)
	for _, commit := range commits {
		for _, warning := range g.policy.Accept(commit[0], commit[1]) {
			g.log.Warn("%s", warning)
		}
	}
	return err
}

func (g *gate) readPolicyFile() (err error) {
	repo, file, shown, up := g.snapshot.Repo, g.PolicyFile, g.PolicyFile, "."
	root := repo.Root
	if g.Head != "" {
		root = g.snapshot.Trees[plan.Head].Root
	}
	for dir := repo.Dir; file == ""; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(root, dir, policy.FileName)); err == nil {
			up, _ = filepath.Rel(repo.Dir, dir)
			file, shown = filepath.Join(root, dir, policy.FileName), filepath.Join(g.Dir, up, policy.FileName)
		} else if dir == "." {
			return nil
		}
	}
	if g.policy, err = policy.LoadAs(file, shown); err != nil {
		return err
	}
	for _, warning := range g.policy.Expired(time.Now()) {
		g.log.Warn("%s", warning)
	}
	return g.takeSettings(g.policy.Settings, filepath.ToSlash(up))
}

// takeSettings fills in what the user has left open. up leads to the folder from which the packages are named.
func (g *gate) takeSettings(s policy.Settings, up string) error {
	if len(g.Packages) == 0 {
		for _, pattern := range s.Packages {
			if strings.HasPrefix(pattern, ".") && up != "." {
				pattern = path.Join(up, pattern)
			}
			g.Packages = append(g.Packages, pattern)
		}
	}
	if g.FromPolicy.Budget {
		g.Budget = cmp.Or(s.Budget, g.Budget)
	}
	g.Memory = g.Memory || g.FromPolicy.Memory && s.Memory || g.policy.NeedsMemoryPass()
	if g.Tests = g.Tests || g.FromPolicy.Tests && s.Tests; !g.FromPolicy.Counter || !s.Instructions {
		return nil
	}
	g.Counter = AnyCounter
	if err := g.chooseCounter(); err != nil {
		return fmt.Errorf("%s asks for instructions, which --instructions=false leaves out: %w", g.policy.Path, err)
	}
	return nil
}

// heeds reports whether the policy leaves a benchmark in the gate.
func (g *gate) heeds(pkg, name string) bool {
	ignored := g.policy.Ignores(pkg, name)
	g.ignoring = g.ignoring || ignored
	return !ignored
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
	for _, name := range g.snapshot.Changes {
		if !g.NoPolicy && (path.Base(name) == policy.FileName || filepath.Join(repo.Root, name) == inUse) {
			g.log.Warn("this change edits the policy, %s; the gate follows the edited one", name)
		}
	}
	var all, unlisted []benchtext.ID
	for _, c := range cases {
		all = append(all, benchtext.ID{Package: c.Package.Path, Name: c.Name()})
		if c.RuledOut {
			unlisted = append(unlisted, all[len(all)-1])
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
