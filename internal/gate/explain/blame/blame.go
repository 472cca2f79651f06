// Package blame finds the functions and lines that grew between two profiles.
package blame

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// Side is a profile of a fixed amount of work, and the source that it ran.
type Side struct {
	Profile *profile.Profile
	// Source returns a profiled file's text, if it belongs to the repository under test.
	Source func(file string) (text string, own bool)
	// Changed is the text of each Go file that differs from the other side's.
	Changed []string
}

// Cause is a function that grew, or a costly one that was edited.
type Cause struct {
	Function string
	File     string
	Line     int64      // the one that grew most, in the head
	Growth   float64    // as a share of the base's total
	Totals   [2]float64 // its cost in the base and in the head
	// Edited says that its text changed, or that of a constant, variable or type that it names.
	Edited bool

	score float64
}

const (
	// noiseLevel is the score, in standard deviations, that one of many functions reaches by chance.
	noiseLevel = 3
	// An edited function with this share of the profile is named even if noise hides its growth.
	costlyShare = 0.05
	leastGrowth = 0.002
)

// cost is what one function spent, by side and by line.
type cost struct {
	Cause
	own   bool                 // in the repository, and not in a test file
	lines map[string]*lineCost // by text where there is source, since numbers move
}

type lineCost struct {
	number int64
	growth float64
}

// ledger adds up two profiles by function.
type ledger struct {
	sources   [2]*sources
	redefined map[string]bool
	costs     map[string]*cost
	total     float64 // of the base
}

// Causes returns up to limit functions, the likeliest cause first.
//
// A sample counts for its innermost function, for its innermost function in the
// repository, where a call into a library can be changed, and for its innermost edited one.
func Causes(base, head Side, sampleType string, limit int) ([]Cause, error) {
	l := &ledger{
		sources:   [2]*sources{newSources(base.Source), newSources(head.Source)},
		redefined: redefined(base.Changed, head.Changed),
		costs:     map[string]*cost{},
	}
	// The head goes first, since it tells what was edited.
	if err := cmp.Or(l.read(head.Profile, 1, sampleType), l.read(base.Profile, 0, sampleType)); err != nil {
		return nil, err
	}
	var causes []Cause
	for _, c := range l.costs {
		if c.judge(l.total); c.score > 0 {
			causes = append(causes, c.Cause)
		}
	}
	slices.SortFunc(causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.Function, b.Function))
	})
	// Some functions grow by chance in any two profiles, and would only bury the cause.
	causes = causes[:min(len(causes), limit)]
	var best Cause
	for _, c := range causes {
		best.score, best.Growth = max(best.score, c.score), max(best.Growth, c.Growth)
	}
	return slices.DeleteFunc(causes, func(c Cause) bool {
		return !c.Edited && c.score < best.score && (c.score < best.score/5 || c.Growth < best.Growth/5)
	}), nil
}

func (l *ledger) read(p *profile.Profile, side int, sampleType string) error {
	index := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == sampleType })
	if index < 0 {
		return fmt.Errorf("the profile has no %s", sampleType)
	}
	for _, sample := range p.Sample {
		frames, value := framesOf(sample), float64(sample.Value[index])
		own := slices.IndexFunc(frames, func(f profile.Line) bool { return l.sources[side].file(f.Function.Filename) != nil })
		if len(frames) == 0 || own < 0 && isHarness(frames) {
			continue
		}
		if side == 0 {
			l.total += value
		}
		var counted []*cost // once each, also in a recursion
		for i, frame := range frames {
			c := l.costOf(frame, side)
			if (i == 0 || i == own || c.Edited) && !slices.Contains(counted, c) {
				c.add(l.sources[side].file(frame.Function.Filename).lineKey(frame.Line), frame.Line, side, value)
				counted = append(counted, c)
			}
			if c.Edited {
				break
			}
		}
	}
	return nil
}

func (l *ledger) costOf(frame profile.Line, side int) *cost {
	name, path := frame.Function.Name, frame.Function.Filename
	if l.costs[name] == nil {
		c := &cost{Cause: Cause{Function: name, File: path}, lines: map[string]*lineCost{}}
		if file := l.sources[side].file(path); file != nil && side == 1 {
			text := file.declarationAt(frame.Line)
			c.own = !strings.HasSuffix(path, "_test.go")
			c.Edited = !l.sources[0].file(path).contains(text) || mentions(text, l.redefined)
		}
		l.costs[name] = c
	}
	return l.costs[name]
}

func (c *cost) add(lineKey string, number int64, side int, value float64) {
	c.Totals[side] += value
	if c.lines[lineKey] == nil {
		c.lines[lineKey] = &lineCost{}
	}
	if side == 0 {
		c.lines[lineKey].growth -= value
		return
	}
	c.lines[lineKey].growth += value
	c.lines[lineKey].number = number
}

// judge sets the growth, the line and the score, which stays 0 for a function that is no cause.
func (c *cost) judge(total float64) {
	growth := c.Totals[1] - c.Totals[0]
	if c.Growth = growth / total; total == 0 {
		c.Growth = math.Inf(1)
	}
	if (growth <= 0 || c.Growth < leastGrowth) && (!c.Edited || c.Totals[1] <= costlyShare*total) {
		return
	}
	// Counts of samples vary by their square root, so a hot function must grow more to stand out.
	c.score = growth / math.Sqrt(c.Totals[0]+c.Totals[1])
	switch {
	case c.Edited:
		c.score = max(8*c.score, noiseLevel)
	case c.own:
		c.score *= 2
	case c.score < noiseLevel:
		c.score /= 4
	}
	best := math.Inf(-1)
	for _, line := range c.lines {
		if line.number > 0 && (line.growth > best || line.growth == best && line.number < c.Line) {
			best, c.Line = line.growth, line.number
		}
	}
}

// framesOf lists a sample's calls, innermost first, inlined ones included.
func framesOf(sample *profile.Sample) []profile.Line {
	var frames []profile.Line
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if line.Function != nil {
				frames = append(frames, line)
			}
		}
	}
	return frames
}

// isHarness reports whether a sample is the work of running benchmarks, rather than theirs.
func isHarness(frames []profile.Line) bool {
	return slices.ContainsFunc(frames, func(f profile.Line) bool {
		name := f.Function.Name
		return strings.HasPrefix(name, "testing.") || strings.HasPrefix(name, "runtime/pprof.") || name == "runtime.main"
	})
}
