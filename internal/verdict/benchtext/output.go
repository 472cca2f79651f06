// Package benchtext reads what go test -bench prints, as people really save it.
//
// x/perf's benchfmt parses the result lines. This package finds them first, in
// plain, -v and -json output, under CI prefixes and between stray prints, and
// it notices the failures that benchfmt passes over.
package benchtext

import (
	"slices"
	"strings"
)

// ID names a benchmark. Name is as printed, with its -N suffix.
type ID struct{ Package, Name string }

// Output is everything that one file or stream reported.
type Output struct {
	Source     string
	Benchmarks []*Benchmark // in order of first appearance
	Failures   []Failure
	Skips      []Failure
	Unreached  []ID                // named by a gate run that had no need to measure them
	Units      map[string]Unit     // from Unit lines, by normalised unit
	Config     map[string][]string // the distinct values of the keys that matter to us

	byID map[ID]*Benchmark
}

// PairingKey marks two files whose nth samples were measured as a pair.
const PairingKey = "tensorbench-pairs"

// CounterKey names what has counted the instructions.
const CounterKey = "tensorbench-counter"

// UnreachedMark starts the line that stands for a benchmark which the change does not reach.
const UnreachedMark = "--- UNREACHED: "

// MachineKeys are the configuration lines that describe the machine.
var MachineKeys = []string{"goos", "goarch", "cpu"}

// originKeys are the lines that people add to say where old results came from.
var originKeys = []string{"commit", "commit-time", "toolchain"}

// Benchmark holds the samples of one benchmark.
type Benchmark struct {
	ID
	Series []*Series
}

// Series holds the samples of one benchmark in one normalised unit.
type Series struct {
	Unit      string
	Values    []float64
	NonFinite int // NaN and Inf values, which are not in Values
}

// Unit is what Unit lines said about a unit.
type Unit struct {
	Better string // "higher", "lower" or ""
	Exact  bool
}

// Failure is a benchmark, a test or, without a name, a package that did not finish.
// Go prints the name without its -N suffix when the first iteration fails.
type Failure struct {
	ID
	Message string
	Count   int
}

// Find returns the benchmark, or nil.
func (o *Output) Find(id ID) *Benchmark { return o.byID[id] }

// Find returns the samples in that unit, or nil. The benchmark may be nil.
func (b *Benchmark) Find(unit string) *Series {
	if b == nil {
		return nil
	}
	if i := slices.IndexFunc(b.Series, func(s *Series) bool { return s.Unit == unit }); i >= 0 {
		return b.Series[i]
	}
	return nil
}

// UnitsOf lists the units of the benchmarks, each once. Any of them may be nil.
func UnitsOf(benchmarks ...*Benchmark) (units []string) {
	for _, b := range benchmarks {
		for i := 0; b != nil && i < len(b.Series); i++ {
			if unit := b.Series[i].Unit; !slices.Contains(units, unit) {
				units = append(units, unit)
			}
		}
	}
	return units
}

// Directions returns "higher" or "lower" for each of the units that declares it, or nil if none does.
func Directions(units map[string]Unit) (better map[string]string) {
	for name, unit := range units {
		if unit.Better != "" {
			if better == nil {
				better = map[string]string{}
			}
			better[name] = unit.Better
		}
	}
	return better
}

// SplitProcs splits BenchmarkX-4 into BenchmarkX and -4.
func SplitProcs(name string) (stem, suffix string) {
	stem = strings.TrimRight(name, "0123456789")
	if stem == name || !strings.HasSuffix(stem, "-") {
		return name, ""
	}
	return stem[:len(stem)-1], name[len(stem)-1:]
}
