package plan

import (
	"context"
	"time"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// InjectFolder is where the packages of internal/inject appear in the user's module.
const InjectFolder = "tensorbench_overlay"

// WorkerTest is the test in which a binary serves requests.
const WorkerTest = "TestTensorbenchWorker"

// FullLength is how long go test -bench runs a benchmark by default: it aims a fifth past its one second.
const FullLength = 1200 * time.Millisecond

// A Builder makes test binaries. A layout is a number from 0, and says where code and data land.
type Builder interface {
	// Binary links one, unless it exists.
	Binary(ctx context.Context, t *Target, layout int) (string, error)
	// Link makes sure that each side of the package exists in that layout.
	Link(ctx context.Context, p *Package, layout int) error
}

// An Instrumenter builds the programs that a target's benchmarks start, with some files added or replaced.
// It returns the variable that makes a job use those.
type Instrumenter interface {
	Instrument(ctx context.Context, t *Target, files func(command *Target) map[string]string) (variable string, _ error)
}

// CommandsOf returns the folder of the programs that go with a test binary.
func CommandsOf(binary string) string { return binary + ".programs" }

// Workers run benchmarks in processes of their test binaries.
// A benchmark that fails is part of the Outcome, and no error.
type Workers interface {
	// Run does one job in a fresh process. It may be called from several goroutines.
	Run(ctx context.Context, job Job) (*Outcome, error)
	// Pair does a job on each side. Where both wait at the same benchmark, they run it by its worker.Method.
	Pair(ctx context.Context, jobs [2]Job) ([2]*Outcome, error)
}

// Job is the work of one process.
type Job struct {
	Target   *Target
	Layout   int
	Env      []string
	Requests []worker.Request
	// Timeout is the longest wait for one benchmark, or for the process to start.
	Timeout time.Duration
	// Watch, if set, makes the job a probe.
	Watch *Watch
	// Counter, if set, counts the instructions of the requests that ask for it.
	Counter string
	// More, if set, is called once all requests are answered. It may return a further one.
	More func(*Outcome) *worker.Request
}

// Watch is what a probe looks out for.
type Watch struct {
	Functions []string
	// Addresses holds the link-time entries of the binary's functions, and where the calls of the watched ones return to.
	Addresses map[string][]uint64
	// Each reports every function by its name, in Outcome.Executed.
	Each bool
	// Outside also records the files that are opened, and the programs that are started.
	Outside bool
}

// Outcome is what came of a job.
type Outcome struct {
	// Names lists what has a result, has failed or has crashed, in the order of running.
	Names    []string
	Begun    []string // also the parents, and those that skipped
	Results  map[string]*Result
	Failures map[string]string
	Skips    map[string]string // the reasons, under Request.Verbose
	Crash    *Crash
	Partial  bool               // a request ended at its Limit
	Memory   []*memprobe.Report // one for each request that left one
	Frames   [][]worker.Frame   // for Request.Offsets
	// Executed holds the watched functions of each benchmark's timed part, under Watch.Each.
	Executed map[string]map[string]bool
	// Trace is what a probe saw in all of the process. It is nil if this system cannot probe.
	Trace *Trace
}

// Result is one run of one benchmark.
type Result struct {
	Iterations int
	Units      []string // normalised, in the order printed
	Values     map[string]float64
	// Timed is how long its timer ran, and Switches how often that was started, stopped or reset.
	Timed    time.Duration
	Switches int
	// Excess and Cut are as in worker.Event. A result that is Cut only sizes the next run.
	Excess time.Duration
	Cut    bool
	// Wall is the time of the whole run, with its setup. In a pair, only its own turns count.
	Wall time.Duration
	// Lead is the time since the result before, or since the process began, in which its parents ran.
	Lead time.Duration
	// These five are as in worker.Event.
	Turns       []worker.Turn
	Paced, Crew int
	Whole       *worker.Turn
	TimerStart  time.Time
	// Slices are when it ran, if the gate has stopped and continued it. Its times include the stops.
	Slices []Slice
	// Trace is what a probe had seen by the end of the run.
	Trace Trace
	// Count is set under Request.Count.
	Count *Count
}

// Slice is a stretch for which the gate has let a side run.
type Slice struct {
	Start time.Time
	worker.Turn
}

// Trace is what a probe saw.
type Trace struct {
	Timed   bool     // a watched function ran in the timed part
	Touched bool     // one ran at any time
	Spawned bool     // a program was started
	Opened  []string // the absolute paths that were opened or looked for
}

// Crash is a process that died or hung.
type Crash struct {
	// Name is the benchmark that was running. It is empty if TestMain never got to them.
	Name     string
	Message  string
	TimedOut bool
	Clean    bool // it exited with 0
}

// Problem returns why a benchmark has failed, or "".
func (o *Outcome) Problem(name string) string {
	if o.Crash != nil && o.Crash.Name == name {
		return o.Crash.Message
	}
	return o.Failures[name]
}

// Troubled reports whether anything failed or crashed.
func (o *Outcome) Troubled() bool { return o.Crash != nil || len(o.Failures) > 0 }

// Trouble returns what went wrong first, or "".
func (o *Outcome) Trouble() string {
	for _, name := range append(o.Names[:len(o.Names):len(o.Names)], "") {
		if problem := o.Problem(name); problem != "" {
			return problem
		}
	}
	return ""
}

// TimingEnv turns off the parts of package benchmarks that need not run for each sample.
func TimingEnv() []string { return []string{"TENSORBENCH_MEMORY=off", "TENSORBENCH_CHECK=off"} }
