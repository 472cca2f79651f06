package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// splitPattern cuts a -bench pattern as package testing does: into alternatives
// at |, and each into levels at /, except inside brackets and parentheses.
func splitPattern(pattern string) [][]string {
	alternatives := [][]string{nil}
	brackets, parens, start := 0, 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[':
			brackets++
		case c == ']':
			brackets = max(brackets-1, 0)
		case brackets > 0:
		case c == '(':
			parens++
		case c == ')':
			parens--
		case parens == 0 && (c == '/' || c == '|'):
			last := len(alternatives) - 1
			alternatives[last], start = append(alternatives[last], pattern[start:i]), i+1
			if c == '|' {
				alternatives = append(alternatives, nil)
			}
		}
	}
	last := len(alternatives) - 1
	alternatives[last] = append(alternatives[last], pattern[start:])
	return alternatives
}

// CheckPattern refuses a -bench pattern that package testing would refuse.
func CheckPattern(pattern string) error {
	for _, levels := range splitPattern(pattern) {
		for _, level := range levels {
			if _, err := regexp.Compile(level); err != nil {
				return fmt.Errorf("--bench %q: %w", pattern, err)
			}
		}
	}
	return nil
}

// Narrow returns the pattern for what pattern selects within one top-level benchmark, or "" if nothing.
func Narrow(pattern, function string) string {
	var narrowed []string
	for _, levels := range splitPattern(pattern) {
		if ok, _ := regexp.MatchString(levels[0], function); ok {
			levels[0] = ExactPattern(function)
			narrowed = append(narrowed, strings.Join(levels, "/"))
		}
	}
	return strings.Join(narrowed, "|")
}

// Selects reports whether pattern selects a benchmark that has none below it.
func Selects(pattern, name string) bool {
	parts := strings.Split(name, "/")
	return slices.ContainsFunc(splitPattern(pattern), func(levels []string) bool {
		for i, level := range levels {
			if i >= len(parts) {
				return false
			}
			if ok, _ := regexp.MatchString(level, parts[i]); !ok {
				return false
			}
		}
		return true
	})
}

// PatternFor selects the benchmark of a row that was measured with that GOMAXPROCS.
func PatternFor(printed string, procs int) string {
	return ExactPattern(strings.TrimSuffix(printed, PrintedName("", procs)))
}

// ExactPattern selects the named benchmarks and nothing beside them.
func ExactPattern(names ...string) string {
	patterns := make([]string, len(names))
	for i, name := range names {
		patterns[i] = "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
	}
	return strings.Join(patterns, "|")
}

// PrintedName adds the suffix that package testing gives a benchmark's name.
func PrintedName(name string, procs int) string {
	if procs <= 1 {
		return name
	}
	return fmt.Sprintf("%s-%d", name, procs)
}

// NoMatch is the error for a pattern that selects nothing, where go test would pass.
func NoMatch(bench string, packages []string) error {
	if len(packages) == 0 {
		packages = []string{"./..."}
	}
	return fmt.Errorf("no benchmark in %s matches --bench %q, or all that do were skipped; go test -list Benchmark %[1]s lists them. "+
		"For code without benchmarks, gate --tests compares the tests that execute the change",
		strings.Join(packages, " "), bench)
}
