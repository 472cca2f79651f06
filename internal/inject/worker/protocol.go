// Package worker runs benchmarks on request, inside a user's test binary.
//
// The gate lays these files over the user's module, so they use nothing but the
// standard library of Go 1.23. Package testing is not patched: it runs each
// benchmark as go test would, and the worker steers it from its name matcher.
package worker

import "time"

const (
	// ClockVariable names the file in which the gate keeps how long it has had the
	// process stopped: seconds in the high half of a word, and nanoseconds in the low half.
	ClockVariable = "TENSORBENCH_CLOCK"
	// EventMark starts an Event on standard output, among whatever else is printed.
	EventMark = "\x00tensorbench-event:"
)

// Request asks for one call of a top-level benchmark. It is a line of JSON on standard input.
type Request struct {
	Function string
	Pattern  string // as for -test.bench
	// Runs selects benchmarks by their full names. Nil selects all that Pattern does, for one iteration each.
	Runs map[string]Run
	// Siblings runs the benchmarks that come before a selected one, for one iteration each.
	Siblings bool
	Skip     []string      // names that do not run, nor do their sub-benchmarks
	Limit    time.Duration // if not zero, no benchmark begins after so long
	Verbose  bool          // makes package testing say why a benchmark was skipped

	Memory      string // a pass such as MeasurePeak instead of one call, if set
	Profile     string // CPUProfile, HeapProfile or WaitProfile, if set
	ProfileFile string
	Count       string // CountTogether or CountApart, if set

	// Offsets, if set, asks for the frames at these distances from CountMark, and runs nothing.
	Offsets []int64
}

// Run is how one benchmark runs.
type Run struct {
	// Iterations is b.N. If it is zero, package testing finds the b.N that lasts Length.
	Iterations int
	// Length, beside Iterations, is how long those are expected to take.
	Length time.Duration
	// Wait, if it is not zero, holds the benchmark at its start until the gate sends
	// a Release. It is the same number on both sides, whatever each calls the benchmark.
	Wait int
}

// Release answers a Waiting event.
type Release struct{ Skip bool }

// The kinds of Event.
const (
	Started = "started" // TestMain has reached the worker
	Began   = "began"   // b.Run is about to start Name
	Waiting = "waiting" // the same, once a Release comes
	Printed = "printed" // package testing printed Text
	Located = "located" // the Frames are found
	Omitted = "omitted" // a benchmark came after the Limit
	Done    = "done"    // the request is answered, with its error in Text
)

// Event is what the worker tells the gate.
type Event struct {
	Kind  string
	Name  string `json:",omitempty"`
	Text  string `json:",omitempty"`
	Procs int    `json:",omitempty"` // GOMAXPROCS, the suffix of each name
	// OwnClock says that the time for which the process is stopped does not pass for it.
	OwnClock bool `json:",omitempty"`
	// Timed and Switches come with a result. They are how long the timer ran, whatever
	// the benchmark reports, and how often it was started, stopped or reset.
	Timed    time.Duration `json:",omitempty"`
	Switches int           `json:",omitempty"`
	// TimerStart is when the timer was last started or reset, in Unix nanoseconds of the worker's own clock.
	TimerStart int64 `json:",omitempty"`
	// Excess is how much longer the last run of a loop over b.N took than its first, timed or not.
	Excess time.Duration `json:",omitempty"`
	// Cut says that the search for b.N was ended early, and that the printed figures are not the benchmark's.
	Cut bool `json:",omitempty"`
	// Counted says that the worker has called CountMark for this result.
	Counted bool `json:",omitempty"`
	// Frames answers Request.Offsets.
	Frames [][]Frame `json:",omitempty"`
}

// Frame is a call. A list of them starts with the innermost.
type Frame struct {
	Function, File string
	Line           int
	Inlined        bool `json:",omitempty"`
}
