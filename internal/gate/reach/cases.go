package reach

import (
	"cmp"
	"context"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// makeCases joins what both sides have listed. Cases that it made before keep their shard.
func (f *Finder) makeCases(ctx context.Context, s *survey) {
	elsewhere := map[string]bool{}
	for _, c := range s.cases {
		elsewhere[c.Name()] = c.Elsewhere
	}
	if s.cases = nil; !s.usable() {
		if s.failure != "" {
			s.cases = []*plan.Case{{Package: s.Package, Failure: s.failure}}
		}
		return
	}
	byName, owners := map[string]*plan.Case{}, map[*plan.Case][2]*probe{}
	add := func(name string) *plan.Case {
		c := &plan.Case{Package: s.Package, Names: [2]string{name, name}, Elsewhere: elsewhere[name]}
		byName[name], s.cases = c, append(s.cases, c)
		return c
	}
	for _, p := range s.probes {
		switch head := p.sides[plan.Head]; {
		case p.ruledOut:
			c := add(p.name)
			c.Reach, c.RuledOut = s.least, true
		case p.cached:
			for _, name := range s.known.Functions[p.name].Names {
				add(name).Reach = plan.Unreached
			}
		case p.notRun:
			add(p.name).NotRun = true
		case head != nil:
			for _, name := range head.names {
				c := add(name)
				c.First[plan.Head], c.Reach, owners[c] = head.results[name], f.reachOf(p, name), [2]*probe{plan.Head: p}
				c.Late, c.Opens = p.late[name], p.Data && (p.opened || s.watch == nil)
			}
		}
	}
	for _, p := range s.probes {
		if p.sides[plan.Base] == nil {
			continue
		}
		for _, name := range p.sides[plan.Base].names {
			c := byName[name]
			if c == nil {
				// A declared rename holds unless the head still has the old name.
				c = byName[f.Policy.Renamed(s.Path, name)]
			}
			if head := p.sides[plan.Head]; c == nil && head != nil && head.problemAbove(name) != "" {
				continue // it was kept from running by one that has its own row
			} else if c == nil {
				if c = add(name); head != nil && nearest(head.skips, name) != "" {
					c.Skipped, c.SkipReason = true, head.skips[nearest(head.skips, name)]
				}
			}
			c.Names[plan.Base], c.First[plan.Base] = name, p.sides[plan.Base].results[name]
			owners[c] = [2]*probe{p, owners[c][plan.Head]}
		}
	}
	for _, c := range s.cases {
		probes := owners[c]
		if probes[plan.Base] == nil {
			probes[plan.Base] = probes[plan.Head]
		}
		f.judgeProblems(ctx, s, c, probes)
	}
}

// judgeProblems decides whether a failure is the change's to answer for.
func (f *Finder) judgeProblems(ctx context.Context, s *survey, c *plan.Case, probes [2]*probe) {
	var problems [2]*problem
	for side, p := range probes {
		if p != nil && p.sides[side] != nil && c.First[side] == nil {
			if name := p.sides[side].problemAbove(c.Names[side]); name != "" {
				problems[side] = new(p.sides[side].problems[name])
			}
		}
	}
	// A parent can fail after a benchmark of its own name has given a result.
	if p := probes[plan.Head]; p != nil && p.sides[plan.Head].problems[c.Name()].message != "" {
		problems[plan.Head] = new(p.sides[plan.Head].problems[c.Name()])
	}
	base, head := problems[plan.Base], problems[plan.Head]
	slow := func(side int) bool {
		return problems[side] != nil && problems[side].timedOut || c.First[side] != nil && c.First[side].Wall > f.Timeout/2
	}
	switch {
	case base == nil && head == nil:
	case slow(plan.Head) && (slow(plan.Base) || head != nil && head.reach >= plan.Unreached):
		// What it would have executed later is not known.
		c.Slow, c.Reach, c.First = f.Timeout, plan.Timed, [2]*plan.Result{}
	case head != nil && head.timedOut:
		c.Failure, c.Reach, c.Hung = c.Blame(plan.Head, head.message), plan.Timed, true
	case head == nil && c.Reach < plan.Unreached:
		c.Failure, c.Reach = c.Blame(plan.Base, base.message), plan.Timed
	default:
		// What fails before it comes to the change would fail in the base too.
		onBothSides := base != nil || head.reach >= plan.Unreached && c.Package.Targets[plan.Base].Function(c.Function(plan.Base)) != nil
		message := cmp.Or(head, base).message
		if f.failsPlainly(ctx, s, c, onBothSides) {
			c.First = [2]*plan.Result{}
			f.Log.WarnOfBroken(c, message)
			return
		}
		if onBothSides {
			message += plan.OnlyUnderTheGate
		}
		c.Failure, c.Reach = c.Blame(plan.Head, message), plan.Timed
	}
}

// failsPlainly asks go test about the base. If the base has passed its one iteration, that is repeated, in case it fails only now and then.
func (f *Finder) failsPlainly(ctx context.Context, s *survey, c *plan.Case, expected bool) bool {
	const ifExpected, ifNot = 3, 10
	fails, asked := s.failsPlainly[c.Name()]
	if asked || c.Package.Targets[plan.Base].Function(c.Function(plan.Base)) == nil {
		return fails
	}
	if expected {
		fails = f.GoTest.Fails(ctx, c, ifExpected, false, f.Timeout)
	} else {
		fails = f.GoTest.Fails(ctx, c, ifNot, true, f.Timeout/10)
	}
	s.failsPlainly[c.Name()] = fails
	return fails
}
