package gate

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/production"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// goalsFor asks for precision only of a benchmark's times.
func (g *gate) goalsFor(c *plan.Case, unit string) rule.Goals {
	goals := g.Goals
	if !rule.IsTime(unit) || c.Package.Program || c.Test != nil {
		goals.Precision = 0
	}
	return goals
}

// warnOfImprecision names the rows whose time ran out before they had the precision.
func (g *gate) warnOfImprecision(findings []*finding) {
	cure := plan.MoreBudget
	if g.Overtime {
		cure = "; it varies too much on this machine, so ask for less"
	}
	imprecise := func(r plan.Reading) bool {
		return r.Rule.Gated && len(r.Groups) > 0 && !r.Added && !r.Rule.IsPrecise(r.Estimate)
	}
	for _, f := range findings {
		if slices.ContainsFunc(f.readings, imprecise) {
			g.log.Warn("%s is not known to within %.6g%% each way%s", f.Name(), 100*g.Precision, cure)
		}
	}
}

// readProduction reads the profile that the user has named, or else each default.pgo, which a build may do without.
func (g *gate) readProduction() (production.Profiles, error) {
	var mains []string
	head := g.snapshot.Trees[plan.Head]
	folders := []string{filepath.Join(head.Root, g.snapshot.Repo.Dir)}
	for _, p := range slices.Concat(g.catalog.Programs, g.catalog.Code) {
		if t := p.Targets[plan.Head]; t != nil && t.Name == "main" {
			mains, folders = append(mains, p.Path), append(folders, t.Dir)
		}
	}
	if g.Production != "" {
		p, err := production.Read(g.Production, g.Production, mains)
		return production.Profiles{p}, err
	}
	var profiles production.Profiles
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		file := filepath.Join(folder, "default.pgo")
		if info, err := os.Stat(file); err != nil || info.Size() == 0 {
			continue
		}
		if p, err := production.Read(file, head.Slashed(file), mains); err != nil {
			g.log.Warn("%v; replace it, or name another with --profile", err)
		} else {
			profiles = append(profiles, p)
		}
	}
	return profiles, nil
}
