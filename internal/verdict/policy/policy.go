// Package policy reads a repository's rules for the gate: thresholds, absolute
// limits, declared renames and removals, waivers, and the settings of a run.
// A commit's trailer is a waiver with a ceiling, for as long as that commit is under test.
package policy

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// FileName is looked for from the current folder up to the repository's root.
const FileName = ".tensorbench.yaml"

// Policy is one policy file. The zero value has no rules.
type Policy struct {
	Path string
	Settings
	ignored    []selector
	thresholds []threshold
	limits     []limit
	renames    []rename
	removals   []selector
	waivers    []waiver
	coverage   []selector
	programs   []selector // by pkg; empty means all
	noPrograms bool
}

// selector picks rows. An empty field picks all, and * stands for any text.
// A name also picks the benchmark's sub-benchmarks.
type selector struct {
	pkg, name, unit string
	line            int
}

type threshold struct {
	selector
	share  float64
	better string // "higher", "lower" or ""
}

type limit struct {
	selector
	max float64
}

// picksBenchmark keeps a limit from the rows that could never have its unit.
func (l limit) picksBenchmark(pkg, name string) bool {
	function, _, _ := strings.Cut(name, "/")
	switch {
	case l.unit == rule.Size && function != rule.Program:
		return false
	case rule.IsOfProgram(l.unit) != (function == rule.Program || function == rule.Import):
		return false
	}
	return l.selector.picksBenchmark(pkg, name)
}

type rename struct{ pkg, from, to string }

type waiver struct {
	selector
	reason  string
	expires time.Time // the last day on which it holds
	ceiling *float64  // the largest change that it excuses, as a share
	commit  string    // set for a trailer, which does not expire
}

// isTest reports whether a name is that of a test or an example.
func isTest(name string) bool {
	return strings.HasPrefix(name, "Test") || strings.HasPrefix(name, "Example")
}

// picksBenchmark picks a test only by a name that says so, since a rule for all benchmarks is too strict for tests.
func (s selector) picksBenchmark(pkg, name string) bool {
	return isTest(s.name) == isTest(name) && glob(s.pkg, pkg) && (glob(s.name, name) || glob(s.name+"/*", name))
}

func (s selector) mayPickBelow(pkg, name string) bool {
	stem, _, wild := strings.Cut(s.name, "*")
	return glob(s.pkg, pkg) && (strings.HasPrefix(stem, name+"/") || wild && strings.HasPrefix(name, stem))
}

func (s selector) picks(pkg, name, unit string) bool {
	return s.picksBenchmark(pkg, name) && glob(s.unit, unit)
}

func glob(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	if len(parts) == 1 {
		return pattern == "" || pattern == text
	}
	text, ok := strings.CutPrefix(text, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if !ok {
			break
		}
		_, text, ok = strings.Cut(text, part)
	}
	return ok && strings.HasSuffix(text, parts[len(parts)-1])
}

// Threshold returns that of the last rule that picks the row, or else fallback.
// Names here and below are without their -N suffix.
func (p *Policy) Threshold(pkg, name, unit string, fallback float64) float64 {
	for _, t := range slices.Backward(p.thresholds) {
		if t.picks(pkg, name, unit) {
			return t.share
		}
	}
	return fallback
}

// Gates reports whether a threshold names the row's very unit, which gates it, and which way the last such rule calls better.
func (p *Policy) Gates(pkg, name, unit string) (better string, named bool) {
	for _, t := range p.thresholds {
		if t.unit == unit && t.picksBenchmark(pkg, name) {
			better, named = cmp.Or(t.better, better), true
		}
	}
	return better, named
}

// Ceiling returns the largest change of a row that a waiver or a trailer excuses, or 0.
func (p *Policy) Ceiling(pkg, name, unit string, now time.Time) (most float64) {
	for _, w := range p.waivers {
		switch {
		case !w.picks(pkg, name, unit) || w.expired(now):
		case w.ceiling == nil:
			return math.Inf(1)
		default:
			most = max(most, *w.ceiling)
		}
	}
	return most
}

// Renamed returns the name that a benchmark of the base has now.
func (p *Policy) Renamed(pkg, name string) string {
	for _, r := range p.renames {
		if rest, ok := strings.CutPrefix(name, r.from); ok && glob(r.pkg, pkg) && (rest == "" || rest[0] == '/') {
			return r.to + rest
		}
	}
	return name
}

// Limits reports whether a limit is on the benchmark.
func (p *Policy) Limits(pkg, name string) bool {
	return slices.ContainsFunc(p.limits, func(l limit) bool { return l.picksBenchmark(pkg, name) })
}

// MayLimit reports whether a limit could be on the benchmark, or on one below it.
func (p *Policy) MayLimit(pkg, name string) bool {
	return slices.ContainsFunc(p.limits, func(l limit) bool { return l.picksBenchmark(pkg, name) || l.mayPickBelow(pkg, name) })
}

// NeedsMemoryPass reports whether a limit is on a unit that only the memory pass measures.
func (p *Policy) NeedsMemoryPass() bool {
	return slices.ContainsFunc(p.limits, func(l limit) bool { return slices.Contains(rule.MemoryPassUnits(), l.unit) })
}
