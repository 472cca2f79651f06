package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/explain/blame"
	"github.com/tensorbench/tensorbench/internal/gate/explain/edits"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// rank orders reasons, so that a cause stands before what follows from it. An edit
// that adds work often costs a function its inlining too, lost inlining makes values
// escape, and any slower code makes other goroutines wait for its locks and results.
type rank int

const (
	newWait rank = iota // a sleep, or a wait at an edited line
	editedLines
	upgrade
	editedEscape
	lostInlining
	lostDevirtualisation
	otherEscape
	boundsCheck
	lockWait
	editedFunction
	minorUpgrade
	minor      // too small a part of its profile to explain the regression
	unseenEdit // the profiles are too short to show its growth
	otherWait
	otherFunction
)

type reason struct {
	record.Reason
	rank   rank
	weight float64 // among those of one rank
}

// inquiry is all that is known about one row.
type inquiry struct {
	*costs
	*build
	diff   *edits.Diff // in its direction
	change *edits.Diff // as it really is
	ratio  float64
	causes []blame.Cause
	heap   *costs // may be nil, as may waits
	waits  *waits

	found []reason
	// explained holds the edits whose cost a decision of the compiler accounts for.
	explained map[edits.Region]bool
}

func (c *inquiry) add(rank rank, weight float64, kind string, at record.Place, format string, args ...any) {
	c.found = append(c.found, reason{record.Reason{Kind: kind, Text: fmt.Sprintf(format, args...), Place: c.shown(at)}, rank, weight})
}

// expected is the growth of the profile that would explain the row. Samples are too few to show a small one.
func (c *inquiry) expected() float64 {
	if base := c.Profiles[plan.Base].Sum(nil); c.Sampled && base >= fewestSamples {
		return min(base*(c.ratio-1), c.Profiles[plan.Head].Sum(nil))
	}
	return c.growth()
}

// reasons returns the likeliest first.
func (c *inquiry) reasons() (list []record.Reason) {
	c.explained = map[edits.Region]bool{}
	c.addEscapes()
	c.addInlining()
	c.addDevirtualisation()
	c.addBoundsChecks()
	c.addGrowth()
	c.addUpgrades()
	c.addWaits()
	slices.SortStableFunc(c.found, func(a, b reason) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.weight, a.weight), cmp.Compare(a.Text, b.Text), cmp.Compare(a.Line, b.Line))
	})
	for i, r := range c.found {
		// That a function grew is no news after its cause.
		follows := i > 0 && (r.rank == editedFunction && c.found[0].rank != boundsCheck || r.rank >= otherWait)
		if !follows && !slices.Contains(list, r.Reason) {
			list = append(list, r.Reason)
		}
	}
	return list
}

func (c *inquiry) addGrowth() {
	if len(c.causes) == 0 {
		return
	}
	if work, ok := c.EditedLines(func(r edits.Region) bool { return c.explained[r] }); ok && work.Growth() >= c.expected()/2 {
		c.addEdit(editedLines, work, "this edit")
		return
	}
	cause := c.causes[0]
	if i := slices.IndexFunc(c.causes, func(other blame.Cause) bool { return other.Edit != nil }); i > 0 && cause.Growth() < c.expected()/2 {
		cause = c.causes[i] // what grew most explains little
	}
	switch {
	case cause.Edit != nil:
		c.addEdit(editedFunction, cause, "the edit here")
	case cause.Own:
		if edit, ok := c.diff.TypeOf(cause.Place); ok {
			c.add(editedFunction, 0, record.Edit, edit.Place, "the type %s has changed, and %s %s where it uses it, at %s: %s", edit.Name, blame.Short(cause.Function), c.costsMore(), c.shown(cause.Place), c.amount(cause.Growth()))
			return
		}
		c.add(otherFunction, 0, record.Growth, cause.Place, "%s %s, though it was not edited: %s", blame.Short(cause.Function), c.costsMore(), c.amount(cause.Growth()))
	default:
		c.add(otherFunction, 0, record.Growth, record.Place{}, "%s %s: %s", cause.Function, c.costsMore(), c.amount(cause.Growth()))
	}
}

func (c *inquiry) costsMore() string { return c.direction.say("costs more", "costs less") }

func (c *inquiry) addEdit(rank rank, cause blame.Cause, edit string) {
	if cause.Edit.Name != "" {
		edit = "the change of " + cause.Edit.Name
	}
	if cause.Growth() <= 0 {
		c.add(unseenEdit, 0, record.Edit, cause.Edit.Place, "%s is costly and has %s, but the profiles are too short to show what that does", blame.Short(cause.Function), edit)
		return
	}
	c.add(rank, 0, record.Edit, cause.Edit.Place, "%s %s after %s: %s", blame.Short(cause.Function), c.costsMore(), edit, c.amount(cause.Growth()))
}

// addUpgrades names a new toolchain, and each dependency of another version whose code the benchmark executes.
func (c *inquiry) addUpgrades() {
	if toolchains := turned(c.direction, c.toolchains); toolchains[plan.Base] != toolchains[plan.Head] {
		c.add(upgrade, 0, record.Toolchain, record.Place{}, "the toolchain went from %s to %s", toolchains[plan.Base], toolchains[plan.Head])
	}
	var versions [2]map[string]string
	for side, modules := range c.modules {
		versions[side] = map[string]string{}
		for module := range maps.Values(modules) {
			versions[side][module.Path] = module.Version
		}
	}
	// Without an edit in the code that runs, nothing else is left to blame.
	unedited := !slices.ContainsFunc(c.causes, func(cause blame.Cause) bool { return cause.Edit != nil })
	for path, version := range versions[plan.Head] {
		before, known := versions[plan.Base][path]
		if !known || before == version {
			continue
		}
		var totals [2]float64
		for side, samples := range c.Profiles {
			totals[side] = samples.Sum(func(f blame.Frame) bool { return c.modules[side][f.Package()].Path == path })
		}
		growth, rank := totals[plan.Head]-totals[plan.Base], minorUpgrade
		if unedited || growth >= c.expected()/2 {
			rank = upgrade
		}
		went := turned(c.direction, [2]string{before, version})
		if totals[plan.Head] > 0 && growth > 0 {
			c.add(rank, growth, record.Dependency, record.Place{}, "%s went from %s to %s, and %s: %s", path, went[plan.Base], went[plan.Head], c.costsMore(), c.amount(growth))
		} else if totals[plan.Head] > 0 {
			c.add(rank, growth, record.Dependency, record.Place{}, "%s went from %s to %s", path, went[plan.Base], went[plan.Head])
		}
	}
}
