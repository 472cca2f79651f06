package record

import "github.com/tensorbench/tensorbench/results"

// Skipped reports whether the gate did not compare a row, because the change cannot affect it.
// Such a row may stand for all units and sub-benchmarks of its benchmark.
func Skipped(row results.Row) bool {
	return row.Evidence == results.Unreached || row.Evidence == results.Identical
}

// HasMoved reports whether a row has regressed or improved.
func HasMoved(row results.Row) bool {
	return row.Verdict == results.Regressed || row.Verdict == results.Improved
}
