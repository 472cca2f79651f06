package policy

import (
	"fmt"
	"math"
	"regexp"
	"slices"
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
	trailerLine = regexp.MustCompile(`(?im)^[ \t*-]*` + Trailer + `[ \t]*:(.*)$`)
	// One name with its size, and what follows it.
	trailerValue = regexp.MustCompile(`^((?:Benchmark|Test|Example)\S*) (?:([^\s\d+]\S*) )?\+?(\d+(?:[.,]\d{1,2})?|(?i:inf)) ?%(, ?| )(\S.*)$`)
)

// Placeholder stands for the reason in a trailer that the gate suggests.
const Placeholder = "<why it is worth it>"

// Accept reads the trailers of one commit under test. It returns a warning for each that it cannot read, which accepts nothing.
func (p *Policy) Accept(commit, message string) (warnings []string) {
	for _, line := range trailerLine.FindAllStringSubmatch(message, -1) {
		value := strings.Join(strings.Fields(line[1]), " ")
		waivers, reason := parseTrailer(value)
		if waivers == nil || strings.Contains(reason, Placeholder) {
			warnings = append(warnings, fmt.Sprintf("commit %.12s: \"%s: %.100s\" accepts nothing: it needs a name, a size and a reason of your own, as in \"%[2]s: BenchmarkEncode +20%% it now checks its input\"",
				commit, Trailer, value))
			continue
		}
		for _, w := range waivers {
			w.reason, w.commit = reason, commit
			p.waivers = append(p.waivers, w)
		}
	}
	return warnings
}

// parseTrailer reads names with their sizes, separated by commas, and then one reason. It returns no waivers if it cannot.
func parseTrailer(value string) (waivers []waiver, reason string) {
	for {
		m := trailerValue.FindStringSubmatch(value)
		if m == nil {
			return nil, ""
		}
		percent, _ := strconv.ParseFloat(strings.Replace(m[3], ",", ".", 1), 64)
		// Names are copied from a report, whose -N suffix is that of one machine.
		for _, name := range []string{m[1], withoutProcs(m[1])} {
			waivers = append(waivers, waiver{selector: selector{name: name, unit: rule.Normalise(m[2])}, ceiling: new(percent / 100)})
		}
		if value = m[5]; m[4] == " " {
			return waivers, value
		}
	}
}

// JoinAcceptances returns one trailer's value, without its reason, for many from Acceptance.
// More than a few sub-benchmarks go by their parent's name, with the largest of their sizes.
func JoinAcceptances(values []string) string {
	const few = 3
	var order []string
	siblings := map[string][]string{}
	for _, value := range values {
		name, rest, _ := strings.Cut(value, " ")
		parent, _, _ := strings.Cut(name, "/")
		key := parent + " " + rest[:strings.LastIndex(rest, " ")+1] // with the unit, if it has one
		if siblings[key] == nil {
			order = append(order, key)
		}
		if !slices.Contains(siblings[key], value) {
			siblings[key] = append(siblings[key], value)
		}
	}
	var joined []string
	for _, key := range order {
		if len(siblings[key]) <= few {
			joined = append(joined, siblings[key]...)
			continue
		}
		most := 0.0
		for _, value := range siblings[key] {
			percent, _ := strconv.ParseFloat(strings.TrimSuffix(value[strings.LastIndex(value, " ")+1:], "%"), 64)
			most = max(most, percent)
		}
		joined = append(joined, fmt.Sprintf("%s%+.0f%%", key, most))
	}
	return strings.Join(joined, ", ")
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
