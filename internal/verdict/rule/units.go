package rule

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchunit"
)

const (
	// Time is the normalised unit of ns/op.
	Time = "sec/op"
	// Instructions is the unit of counts.
	Instructions = "instructions/op"
	// CPU is the time on all cores that a program or a request takes.
	CPU = "cpu-sec/op"
	// CurvePrefix starts the units in which benchmarks.Load gives the gate more percentiles, which it only draws.
	CurvePrefix = "latency@"
	// Coverage is that of the row of an edited function that the policy wants measured.
	Coverage = "coverage"
	// Peak is the most live heap during one operation.
	Peak = "peak-B"
	// PeakResolution is the measured resolution of Peak, and so its floor.
	PeakResolution = "peak-resolution"

	// PeakNative is the most memory outside Go's runtime during one operation.
	PeakNative = "peak-native-B"
	// ProcessPeak is the most memory of a program and its children.
	ProcessPeak = "peak-process-B"

	// Size is that of a program's file. InitTime and InitBytes are what the initialisation of its packages takes and allocates.
	Size      = "binary-B"
	InitTime  = "init-sec"
	InitBytes = "init-B"

	LeakedNative     = "leaked-native-B/op"
	LeakedBytes      = "leaked-B/op"
	LeakedGoroutines = "leaked-goroutines/op"
	LeakedFiles      = "leaked-fds/op"
)

// The rows of a program, and those of importing a library, have the name of a benchmark below one of these.
const (
	Program = "BenchmarkProgram"
	Import  = "BenchmarkImport"
)

// IsOfProgram reports whether a unit is one of size or start-up.
func IsOfProgram(unit string) bool { return unit == Size || unit == InitTime || unit == InitBytes }

// Resolution is the floor of such a unit where the policy gives it a threshold: the least change that can be told from none.
func Resolution(unit string) float64 {
	return map[string]float64{Size: 1, InitTime: 0.2e-3, InitBytes: 16 << 10}[unit]
}

// LeakUnits lists the kinds of leak.
func LeakUnits() []string { return []string{LeakedBytes, LeakedGoroutines, LeakedFiles, LeakedNative} }

// MemoryPassUnits are the gated units that only the memory pass measures.
func MemoryPassUnits() []string {
	return slices.Concat([]string{Peak}, LeakUnits(), []string{PeakNative})
}

// Normalise turns a unit as Go prints it, such as ns/op or MB/s, into that of a row.
func Normalise(unit string) string {
	_, unit = benchunit.Tidy(1, unit)
	return unit
}

// IsCount reports whether a unit counts things or bytes, and so holds no time.
func IsCount(unit string) bool {
	return strings.HasSuffix(unit, "/op") && !IsTime(unit) || strings.HasSuffix(unit, "-B")
}

var percentileUnit = regexp.MustCompile(`(?i)(?:^|[-_])p(\d\d)\.?(\d*)[-_]`)

// Percentile returns that of a time such as p50-sec, p99.9-sec or p999-ms, and 0 for any other unit.
func Percentile(unit string) float64 {
	match := percentileUnit.FindStringSubmatch(unit)
	if match == nil || !IsTime(unit) {
		return 0
	}
	percentile, _ := strconv.ParseFloat(match[1]+"."+match[2], 64)
	return percentile
}

// IsTime reports whether a unit is a time, such as ms, p99-sec or sec/row. Normalising converts only ns.
func IsTime(unit string) bool {
	numerator, _, _ := strings.Cut(unit, "/")
	last := numerator[strings.LastIndexAny(numerator, "-_")+1:]
	return slices.Contains([]string{"sec", "s", "ms", "us", "µs", "μs", "ns"}, last)
}
