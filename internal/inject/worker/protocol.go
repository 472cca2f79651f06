// Package worker runs benchmarks on request, inside a user's test binary.
//
// The gate lays these files over the user's module, so they use nothing but the
// standard library of Go 1.23. Package testing is not patched: it runs each
// benchmark as go test would, and the worker steers it from its name matcher.
package worker

import "time"

const (
	// ServeVariable holds the gate's process ID, for the test binaries that it starts.
	ServeVariable = "TENSORBENCH_SERVE"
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
	Limit    time.Duration // if not zero, only the first of Runs begins after so long
	Verbose  bool          // makes package testing say why a benchmark was skipped

	Memory      string // a pass such as MeasurePeak instead of one call, if set
	Once        bool   // keeps the pass within one call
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
	// Method says how it shares the machine with the other side, if it waits.
	Method Method
	// Stride is the iterations of a turn in Lockstep.
	Stride int
	// OneCore says that it keeps one core busy, so that all threads of both sides wake on the same.
	OneCore bool
}

// Method is how the two sides of a pair share the machine.
type Method int

// The methods, from the least precise.
const (
	// Sequential runs one side after the other, each exactly as under go test.
	Sequential Method = iota
	// Sliced stops and continues the sides by the clock. It is right only for code that never waits.
	Sliced
	// Lockstep hands over between two iterations. Loops that were not rewritten run whole.
	Lockstep
)

const (
	// BatonSize is the length of a message between the sides. So many zeros say that the other side is gone.
	BatonSize = 12
	// MostTurns are recorded of one run.
	MostTurns = 4096
)

// Turn is a stretch of a run between two hand-overs.
type Turn struct {
	Timed time.Duration // on the benchmark's timer
	Wall  time.Duration
	CPU   time.Duration // of all threads
	// Lost is how long its threads were ready to run and had no core, in sum.
	Lost time.Duration
}

// Release answers a Waiting event.
type Release struct {
	Skip bool
	// In Lockstep, Baton and Partner name the pipes of this side and of the other, and one side is First.
	Baton, Partner string `json:",omitempty"`
	First          bool   `json:",omitempty"`
}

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
	// Timed and Switches come with a result. They are how long the timer ran, whatever
	// the benchmark reports, and how often it was started, stopped or reset.
	Timed    time.Duration `json:",omitempty"`
	Switches int           `json:",omitempty"`
	// TimerStart is when the timer was last started or reset, in Unix nanoseconds.
	TimerStart int64 `json:",omitempty"`
	// These five come with the result of a benchmark that has waited. Paced is the iterations of all its Turns, and Crew the most
	// goroutines that shared them. Paused is how long it stood still for the other side, and Whole is all of its run as one turn.
	Turns  []Turn        `json:",omitempty"`
	Paced  int           `json:",omitempty"`
	Crew   int           `json:",omitempty"`
	Paused time.Duration `json:",omitempty"`
	Whole  *Turn         `json:",omitempty"`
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
