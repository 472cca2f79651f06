// Package results reads the output of go test -bench and decides whether a
// change is a regression.
//
// [Read] takes plain, -v and -json output. [Compare] gives each benchmark and
// unit a [Verdict], with an interval that is corrected for the number of rows.
// It fails closed: a benchmark that failed or vanished fails the comparison.
package results
