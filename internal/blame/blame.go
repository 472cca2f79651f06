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
}

// Cause is a function that grew.
type Cause struct {
	Function string
	File     string
	Line     int64      // the one that grew most, in the head
	Growth   float64    // as a share of the base's total
	Totals   [2]float64 // its cost in the base and in the head
	Edited   bool

	score float64
}

// noiseLevel is the score, in standard deviations, that one of many functions reaches by chance.
const noiseLevel = 3

// cost is what one function spent, by side and by line.
type cost struct {
	Cause
	own   bool
	lines map[string]*lineCost // by text where there is source, since numbers move
}

type lineCost struct {
	number int64
	growth float64
}

// Causes returns up to limit functions, the likeliest cause first.
//
// A sample counts for its innermost function, and for its innermost function in
// the repository: that is where a call into a library can be changed.
func Causes(base, head Side, sampleType string, limit int) ([]Cause, error) {
	costs := map[string]*cost{}
	sources := [2]*sources{newSources(base.Source), newSources(head.Source)}
	var total float64
	for side, p := range []*profile.Profile{base.Profile, head.Profile} {
		index := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == sampleType })
		if index < 0 {
			return nil, fmt.Errorf("the profile has no %s", sampleType)
		}
		for _, sample := range p.Sample {
			frames, value := framesOf(sample), float64(sample.Value[index])
			own := slices.IndexFunc(frames, func(f profile.Line) bool { return sources[side].file(f.Function.Filename) != nil })
			if len(frames) == 0 || own < 0 && isHarness(frames) {
				continue
			}
			if side == 0 {
				total += value
			}
			for _, i := range slices.Compact([]int{0, max(own, 0)}) {
				add(costs, frames[i], side, value, sources)
			}
		}
	}

	var causes []Cause
	for _, c := range costs {
		growth := c.Totals[1] - c.Totals[0]
		if c.Growth = growth / total; total == 0 {
			c.Growth = math.Inf(1)
		}
		if growth <= 0 || c.Growth < 0.002 {
			continue
		}
		// Counts of samples vary by their square root, so a hot function must grow more to stand out.
		c.score = growth / math.Sqrt(c.Totals[0]+c.Totals[1])
		switch {
		case c.Edited:
			c.score *= 8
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
		causes = append(causes, c.Cause)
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
		return !c.Edited && c.score < best.score && (c.score < best.score/8 || c.Growth < best.Growth/5)
	}), nil
}

func add(costs map[string]*cost, frame profile.Line, side int, value float64, sources [2]*sources) {
	name, file := frame.Function.Name, sources[side].file(frame.Function.Filename)
	c := costs[name]
	if c == nil {
		c = &cost{Cause: Cause{Function: name}, lines: map[string]*lineCost{}}
		costs[name] = c
	}
	c.Totals[side] += value
	key := file.lineKey(frame.Line)
	if c.lines[key] == nil {
		c.lines[key] = &lineCost{}
	}
	if side == 0 {
		c.lines[key].growth -= value
		return
	}
	c.lines[key].growth += value
	c.lines[key].number = frame.Line
	if c.File == "" {
		c.File, c.own = frame.Function.Filename, file != nil
		c.Edited = c.own && !sources[0].file(c.File).contains(file.declarationAt(frame.Line))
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
