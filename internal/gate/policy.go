package gate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/programs"
	"github.com/tensorbench/tensorbench/internal/verdict"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// loadPolicy reads the head's policy, so that a change can declare its own renames, and the trailers of the commits under test.
func (g *gate) loadPolicy(ctx context.Context) error {
	if g.NoPolicy {
		return nil
	}
	if err := g.readPolicyFile(ctx); err != nil {
		return err
	}
	base, head := g.snapshot.Trees[plan.Base].Commit, cmp.Or(g.snapshot.Trees[plan.Head].Commit, "HEAD")
	if base == "" {
		return nil
	}
	commits, err := g.snapshot.Repo.Messages(ctx, base, head)
	var warnings []string
	for _, commit := range commits {
		warnings = append(warnings, g.policy.Accept(commit[0], commit[1])...)
	}
	g.log.WarnAlike(warnings)
	return err
}

func (g *gate) readPolicyFile(ctx context.Context) (err error) {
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
	g.log.WarnAlike(g.policy.Expired(time.Now()))
	return g.takeSettings(ctx, g.policy.Settings, filepath.ToSlash(up))
}

// takeSettings fills in what the user has left open. up leads to the folder from which the packages are named.
func (g *gate) takeSettings(ctx context.Context, s policy.Settings, up string) error {
	if len(g.Packages) == 0 {
		for _, pattern := range s.Packages {
			if strings.HasPrefix(pattern, ".") && up != "." {
				pattern = path.Join(up, pattern)
			}
			g.Packages = append(g.Packages, pattern)
		}
	}
	if g.FromPolicy.Budget && s.Budget > 0 {
		g.Budget, g.Overtime = s.Budget, false
	}
	if len(g.TestArgs) == 0 {
		g.TestArgs = s.TestArgs
	}
	g.Demand = cmp.Or(g.Demand, s.Demand)
	g.Memory = g.Memory || g.FromPolicy.Memory && s.Memory || g.policy.NeedsMemoryPass()
	if g.Tests = g.Tests || g.FromPolicy.Tests && s.Tests; !g.FromPolicy.Counter || !s.Instructions {
		return nil
	}
	g.Counter = AnyCounter
	if err := g.chooseCounter(ctx); err != nil {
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
	if better, named := g.policy.Gates(c.Package.Path, c.Name(), unit); named {
		if c.Package.Program {
			r.Floor = rule.Resolution(unit)
		}
		if r.Gated = true; better != "" {
			r.HigherIsBetter = better == "higher"
		}
	}
	r.Gated = r.Gated && (g.Unit == "" || unit == g.Unit)
	r.Goals = g.goalsFor(c, unit)
	r.RuleOut, r.Ceiling = g.Demand.Of(r.Threshold), g.policy.Ceiling(c.Package.Path, c.Name(), unit, time.Now())
	switch {
	case math.IsInf(r.Ceiling, 1):
		r.RuleOut = 0
	case r.RuleOut > 0:
		r.RuleOut = max(r.RuleOut, r.Ceiling)
	}
	return r
}

// checkDirection keeps a unit from passing that only a threshold gates, and that has fallen, unless it is known which way is better.
func (g *gate) checkDirection(c *plan.Case, e *verdict.Evidence) {
	better, named := g.policy.Gates(c.Package.Path, c.Name(), e.Unit)
	if !named || better != "" || rule.HasDirection(e.Unit, g.pool.Units(c.Package)[e.Unit]) {
		return
	}
	cure := fmt.Sprintf("add better: lower or better: higher to its threshold in %s", g.policy.Path)
	g.log.Warn("it is not known which way %s is better, so it may move neither way: %s", e.Unit, cure)
	reversed := e.Rule
	if reversed.HigherIsBetter = true; e.Estimate.N > 0 && !e.Added && reversed.LooksWorse(e.Estimate) {
		e.Verdict, e.Unbounded, e.Note = rule.Inconclusive, true, "it has fallen past its threshold; "+cure
	}
}

// warnOfEditedRules tells a reviewer when the change could have moved its own goalposts.
func (g *gate) warnOfEditedRules(cases []*plan.Case) {
	repo := g.snapshot.Repo
	inUse, _ := filepath.Abs(g.policy.Path)
	inUse, _ = filepath.EvalSymlinks(inUse)
	for _, name := range g.snapshot.Changes {
		if !g.NoPolicy && (path.Base(name) == policy.FileName || filepath.Join(repo.Root, name) == inUse) {
			g.log.Warn("this change edits the policy, %s; the gate follows the edited one, so review it", name)
		}
	}
	var all, unlisted []benchtext.ID
	for _, c := range cases {
		all = append(all, benchtext.ID{Package: c.Package.Path, Name: c.Name()})
		if c.RuledOut {
			unlisted = append(unlisted, all[len(all)-1])
		}
	}
	for _, p := range g.catalog.Programs {
		all = append(all, benchtext.ID{Package: p.Path, Name: programs.NameOf(p)})
	}
	whole := len(g.Packages) == 0 || slices.Equal(g.Packages, []string{"./..."})
	if g.Shard == nil && g.Bench == "." && whole && filepath.Dir(inUse) == filepath.Join(repo.Root, repo.Dir) {
		var packages []string
		for _, p := range g.catalog.Code {
			packages = append(packages, p.Path)
		}
		g.log.WarnAlike(append(g.policy.Unused(all, unlisted...), g.policy.UnusedCoverage(packages)...))
	}
}
