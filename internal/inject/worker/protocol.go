// Package worker runs single benchmarks on request, inside a user's test binary.
//
// The runner lays these files over the user's module, so they use nothing but
// the standard library of Go 1.23.
package worker

import "time"

const (
	// OutputVariable names the file that takes what package testing prints.
	// The benchmark's own prints go elsewhere, so they cannot split a result.
	OutputVariable = "TENSORBENCH_OUTPUT"
	// ReplyMark starts a Reply on standard output, among whatever else is printed.
	ReplyMark = "\x00tensorbench-reply:"
)

// Request asks for one run. It is a line of JSON on standard input.
type Request struct {
	Pattern    string // as for -test.bench
	Skip       string // as for -test.skip
	Iterations int
	// Sample is the name of the one benchmark that is timed, if this run is a sample.
	Sample string
	// CPU picks the processor on which a sample starts. Both sides of a pair get the same.
	CPU int
	// Slice asks the sample to wait inside b.Loop after its iterations, if it can.
	// While it waits, each request gives it more iterations, and one with none ends it.
	Slice       bool
	Verbose     bool // prints each name as it starts, and the reason for a skip
	Profile     string
	ProfileFile string
	Memory      string // MeasurePeak or MeasureLeaks instead of one run, if set
}

// Reply follows each Request, and the start of the process.
type Reply struct {
	Error    string
	Procs    int    // GOMAXPROCS, the suffix of each name
	Headroom uint64 // the bytes that can be allocated before the next collection
	// Waiting says that a slice has ended. Timed is then the benchmark's time in all slices so far.
	Waiting bool
	Timed   time.Duration
}
