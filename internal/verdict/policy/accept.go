package policy

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// Trailer is the key of the line in a commit's message that accepts a regression.
const Trailer = "Tensorbench-Accept"

var (
	// It may stand on any line, since a squash puts the trailers of many commits in the middle of one message.
	trailerLine  = regexp.MustCompile(`(?im)^[ \t*-]*` + Trailer + `[ \t]*:(.*)$`)
	trailerValue = regexp.MustCompile(`^((?:Benchmark|Test|Example)\S*)\s+(?:([^\s\d+]\S*)\s+)?\+?(\d+(?:[.,]\d{1,2})?|(?i:inf)) ?%\s+(\S.*)$`)
)

// Accept reads the trailers of one commit under test. It returns a warning for each that it cannot read, which accepts nothing.
func (p *Policy) Accept(commit, message string) (warnings []string) {
	for _, line := range trailerLine.FindAllStringSubmatch(message, -1) {
		value := strings.Join(strings.Fields(line[1]), " ")
		m := trailerValue.FindStringSubmatch(value)
		if m == nil {
			warnings = append(warnings, fmt.Sprintf("commit %.12s: \"%s: %.100s\" accepts nothing: it needs a name, a size and a reason, as in \"%[2]s: BenchmarkEncode +20%% it now checks its input\"",
				commit, Trailer, value))
			continue
		}
		percent, _ := strconv.ParseFloat(strings.Replace(m[3], ",", ".", 1), 64)
		// Names are copied from a report, whose -N suffix is that of one machine.
		for _, name := range []string{m[1], withoutProcs(m[1])} {
			p.waivers = append(p.waivers, waiver{selector: selector{name: name, unit: rule.Normalise(m[2])}, reason: m[4], ceiling: new(percent / 100), commit: commit})
		}
	}
	return warnings
}

func withoutProcs(name string) string {
	stem, _ := benchtext.SplitProcs(name)
	return stem
}

// sizeOf is a row's change for the worse, which is infinite from zero.
func sizeOf(row results.Row) float64 {
	if row.Change == nil {
		return math.Inf(1)
	}
	return math.Abs(*row.Change)
}

// Acceptance returns the trailer's value, without its reason, that would accept one of a benchmark's rows. It is empty if none would.
// It leaves room for the next run to measure a little more.
func (p *Policy) Acceptance(pkg, name string, row results.Row, rows []results.Row) string {
	acceptable := func(r results.Row) bool {
		return r.Gated && r.Verdict == results.Regressed && !p.overLimit(pkg, name, r)
	}
	if !acceptable(row) {
		return ""
	}
	if row.Change == nil {
		return fmt.Sprintf("%s %s +Inf%%", name, row.Unit) // with its unit, or it would accept any slowdown too
	}
	most := 0.0
	for _, r := range rows {
		if size := sizeOf(r); acceptable(r) && r.Change != nil {
			if r.CI != nil {
				size = min(max(math.Abs(r.CI[0]), math.Abs(r.CI[1]), size), 1.5*size)
			}
			most = max(most, size, 1.1*sizeOf(r)+0.01)
		}
	}
	step := max(math.Pow10(int(math.Log10(100*most))-1), 1) // two digits
	return fmt.Sprintf("%s +%.0f%%", name, step*math.Ceil(100*most/step-1e-9))
}
