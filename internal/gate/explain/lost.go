package explain

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/explain/blame"
	"github.com/tensorbench/tensorbench/internal/gate/explain/decisions"
	"github.com/tensorbench/tensorbench/internal/gate/explain/edits"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// This file keeps those of the compiler's lost optimisations that lie in code that the benchmark executes.

// within returns the test for a frame of the head in a region.
func (c *inquiry) within(r edits.Region) func(blame.Frame) bool {
	return func(f blame.Frame) bool { return f.Own && c.diff.Region(plan.Head, f.Place) == r }
}

// rankBy lowers the rank of a decision whose code costs too little to explain much.
func (c *inquiry) rankBy(cost float64, usual rank) rank {
	if cost < c.expected()/5 {
		return minor
	}
	return usual
}

// allocationGrowth returns how many more objects an operation allocates in each region.
func (c *inquiry) allocationGrowth() map[edits.Region]float64 {
	growth := map[edits.Region]float64{}
	for side := 0; c.heap != nil && side < len(c.heap.Profiles); side++ {
		for _, s := range c.heap.Profiles[side] {
			// The compiler speaks of the line that it has inlined the allocation into.
			for _, f := range s.Frames {
				if !f.Inlined && !strings.HasPrefix(f.Function, "runtime.") {
					growth[c.diff.Region(side, f.Place)] += float64(2*side-1) * s.Value / float64(c.heap.iterations)
					break
				}
			}
		}
	}
	return growth
}

func (c *inquiry) addEscapes() {
	// Allocations of a few bytes share a block, of which the profile sees only the first.
	const least = 1.0 / 20
	growth := c.allocationGrowth()
	for _, e := range c.lost.Escapes {
		r := c.diff.Region(plan.Head, e.Place)
		if e.Parameter || growth[r] < least {
			continue
		}
		c.explained[r] = true
		origin, rank := c.lost.Origin(e), otherEscape
		if _, edited := c.diff.OfLine(plan.Head, origin.Through.Place); edited || c.diff.Follows(origin.Through.Place) {
			rank = editedEscape
		}
		if call, lost := c.lost.Devirtualised[c.diff.Region(plan.Head, origin.Through.Place)]; lost {
			rank = otherEscape
			c.addDevirtualised(lostDevirtualisation, 0, call, origin.Through.Place)
		}
		switch {
		case c.direction == backward:
			c.add(rank, growth[r], record.Escape, e.Place, "%s no longer escapes to the heap", describeValue(e.Subject))
		case origin == e:
			c.add(rank, growth[r], record.Escape, e.Place, "%s now escapes to the heap%s", describeValue(e.Subject), describeWay(e))
		default:
			c.add(rank, growth[r], record.Escape, origin.Through.Place, "%s now escapes to the heap%s, so %s allocates", origin.Subject, describeWay(origin), e.Place)
		}
	}
}

func describeValue(subject string) string {
	const longest = 60
	if subject == "... argument" {
		return "the slice of variadic arguments"
	}
	if runes := []rune(subject); len(runes) > longest {
		return string(runes[:longest]) + "..."
	}
	return subject
}

func describeWay(e *decisions.Escape) string {
	switch way := e.Through; {
	case way.IsCall() && way.File != "":
		return ", through the call at " + way.String()
	case strings.HasPrefix(way.Why, "assign") && way.File != "":
		return ", through the assignment at " + way.String()
	case way.Why == "interface-converted" && way.File != "":
		return ", through the conversion to an interface at " + way.String()
	case way.Place == e.Place || way.File == "":
		return ": " + way.Why
	default:
		return ": " + way.Why + " at " + way.String()
	}
}

var tooComplex = regexp.MustCompile(`^function too complex: cost (\d+) exceeds budget (\d+)$`)

func (c *inquiry) addInlining() {
	for function, now := range c.lost.Inlining {
		called := func(f blame.Frame) bool {
			return f.Own && !f.Inlined && path.Dir(f.File) == function.Folder && strings.HasSuffix(decisions.Plain(f.Function), "."+function.Name) &&
				strings.Count(blame.Short(decisions.Plain(f.Function)), ".") == 1+strings.Count(function.Name, ".")
		}
		// One that was always called through an interface or a variable has lost nothing.
		cost := c.Profiles[plan.Head].Sum(called)
		if cost == 0 || c.Profiles[plan.Base].Sum(called) > cost/2 {
			continue
		}
		at := now.Place
		if edit, ok := c.diff.OfFunction(at); ok && edit.Name == "" {
			at = edit.Place
		}
		// A call costs the function itself, and the runtime for what now escapes. It does not slow the functions below.
		own := 0.0
		for _, s := range c.Profiles[plan.Head] {
			if i := slices.IndexFunc(s.Frames, func(f blame.Frame) bool { return !f.Inlined && !strings.HasPrefix(f.Function, "runtime.") }); i >= 0 && called(s.Frames[i]) {
				own += s.Value
			}
		}
		obstacle := tooComplex.ReplaceAllString(now.Obstacle, "cost $1, the limit is $2")
		c.add(c.rankBy(own, lostInlining), cost, record.Inlining, at, "%s is %s", function.Name, c.direction.say("no longer inlined: "+obstacle, "now inlined"))
	}
}

func (c *inquiry) addDevirtualisation() {
	for r, call := range c.lost.Devirtualised {
		if cost := c.Profiles[plan.Head].Sum(c.within(r)); cost > 0 {
			c.explained[r] = true
			c.addDevirtualised(c.rankBy(cost, lostDevirtualisation), cost, call, c.callOf(call, r))
		}
	}
}

// callOf returns the line that calls a method, which lies in another function if that was inlined into the region.
func (c *inquiry) callOf(call string, r edits.Region) record.Place {
	for _, s := range c.Profiles[plan.Head] {
		i := slices.IndexFunc(s.Frames, c.within(r))
		for i > 0 && s.Frames[i-1].Inlined {
			i--
		}
		if i > 0 && s.Frames[i].Own && strings.HasSuffix(s.Frames[i-1].Function, path.Ext(call)) {
			return s.Frames[i].Place
		}
	}
	return c.Profiles[plan.Head].Find(c.within(r)).Place
}

func (c *inquiry) addDevirtualised(rank rank, cost float64, call string, at record.Place) {
	c.add(rank, cost, record.Devirtualisation, at, "the call of %s is %s devirtualised", call, c.direction.say("no longer", "now"))
}

func (c *inquiry) addBoundsChecks() {
	// A check is a compare and a branch, which cannot make a loop many times slower.
	const mostRatio = 2.5
	if c.sampleType != cpuSamples && c.sampleType != plan.InstructionSamples {
		return
	}
	type checks struct {
		at          record.Place
		count       int
		cost, worst float64
	}
	functions := map[string]*checks{}
	for r, more := range c.lost.BoundsChecks {
		cost, frame := c.Profiles[plan.Head].Sum(c.within(r)), c.Profiles[plan.Head].Find(c.within(r))
		if cost == 0 {
			continue
		}
		if functions[frame.Function] == nil {
			functions[frame.Function] = &checks{}
		}
		f := functions[frame.Function]
		if f.count, f.cost = f.count+more, f.cost+cost; cost > f.worst || cost == f.worst && frame.Line < f.at.Line {
			f.at, f.worst = frame.Place, cost
		}
		c.explained[r] = c.ratio <= mostRatio
	}
	for name, f := range functions {
		rank := c.rankBy(f.cost, boundsCheck)
		if c.ratio > mostRatio {
			rank = minor
		}
		if f.count == 1 {
			c.add(rank, f.cost, record.BoundsCheck, f.at, "%s has %s bounds check here", blame.Short(name), c.direction.say("a new", "lost a"))
		} else {
			c.add(rank, f.cost, record.BoundsCheck, f.at, "%s has %d %s bounds checks, the costliest here", blame.Short(name), f.count, c.direction.say("new", "fewer"))
		}
	}
}
