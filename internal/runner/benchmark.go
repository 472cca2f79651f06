package runner

import (
	"fmt"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
)

// benchmark is a benchmark or sub-benchmark on both sides.
type benchmark struct {
	pkg  *pkg
	name string // without the -N suffix

	// oldName is its name in the base, if the policy declares a rename.
	oldName string

	// From discovery.
	first      [2]*benchtext.Benchmark // the result of one iteration, or nil
	skipped    bool                    // in the working tree
	skipReason string
	notRun     bool
	failure    string

	// From sampling: the usual series and, if long samples disagree with it, a series of those.
	short, long *series
	// glanced is one sample of the working tree, where there is nothing to compare.
	glanced *benchtext.Benchmark
	// causes holds what the profiles showed, by unit.
	causes map[string]explanation
	cost   time.Duration // of all its sampling

	memory *memoryTrial // nil without the memory pass
}

func (b *benchmark) nameOn(side int) string {
	if side == base && b.oldName != "" {
		return b.oldName
	}
	return b.name
}

func (b *benchmark) exists() bool {
	return b.first[base] != nil || b.first[head] != nil || b.failure != "" || b.notRun
}

// comparable reports whether it ran on both sides, and has to be measured.
func (b *benchmark) comparable() bool {
	return b.first[base] != nil && b.first[head] != nil && b.failure == "" && b.pkg.failure == ""
}

// added reports whether it ran in the working tree alone.
func (b *benchmark) added() bool {
	return b.first[base] == nil && b.first[head] != nil && b.failure == "" && b.pkg.failure == ""
}

// fail keeps the first failure; the working tree's is seen first.
func (b *benchmark) fail(side int, message string) {
	if b.failure != "" {
		return
	}
	b.failure = fmt.Sprintf("in %s: %s\nto see it: go test -run '^$' -bench %s %s",
		sideName(side), message, shellQuote(exactPattern(b.nameOn(side))), b.pkg.path)
	if side == base {
		b.failure += "\nit cannot be compared: choose a --base where it works, or leave it out with --bench"
	}
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
