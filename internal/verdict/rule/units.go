package rule

import (
	"slices"
	"strings"

	"golang.org/x/perf/benchunit"
)

const (
	// Time is the normalised unit of ns/op.
	Time = "sec/op"
	// Instructions is the unit of counts.
	Instructions = "instructions/op"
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

	LeakedNative     = "leaked-native-B/op"
	LeakedBytes      = "leaked-B/op"
	LeakedGoroutines = "leaked-goroutines/op"
	LeakedFiles      = "leaked-fds/op"
)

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
	return strings.HasSuffix(unit, "/op") && !isTimePer(unit) || strings.HasSuffix(unit, "-B")
}

// isTimePer reports whether a unit is time per something, such as sec/row. Normalising converts only ns.
func isTimePer(unit string) bool {
	numerator, _, per := strings.Cut(unit, "/")
	return per && slices.Contains([]string{"sec", "s", "ms", "us", "µs", "μs", "ns"}, numerator)
}
