package worker

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"strings"
	"testing"
	"time"
)

// The pipes are taken before TestMain or a benchmark can read or replace them.
var requests, replies, crashes = takeStdin(), os.Stdout, os.Stderr

func takeStdin() *os.File {
	stdin := os.Stdin
	if os.Getenv(OutputVariable) != "" {
		os.Stdin, _ = os.Open(os.DevNull)
	}
	return stdin
}

// Hooks are variables that the runner adds to package testing. Any may be nil.
type Hooks struct {
	// BeforeRun is called instead of collecting garbage before each run of a benchmark.
	BeforeRun *func(name string)
	// AfterRun is deferred in each run of a benchmark.
	AfterRun *func()
	// LoopEnd, while it is set, is called with the timer stopped when b.Loop would end.
	LoopEnd *func(name string, timed time.Duration) (more int)
}

// Serve answers requests until standard input ends. It is called from a test,
// so TestMain has run, and flags are parsed.
func Serve(hooks Hooks, benchmarks []testing.InternalBenchmark) error {
	output, err := os.OpenFile(os.Getenv(OutputVariable), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	// A benchmark that starts its own binary again must not get a second worker.
	_ = os.Unsetenv(OutputVariable)
	s := &server{hooks: hooks, input: bufio.NewReader(requests), output: output, benchmarks: benchmarks, patterns: map[string]*regexp.Regexp{}}
	if hooks.BeforeRun != nil {
		*hooks.BeforeRun = s.beforeRun
	}
	if hooks.AfterRun != nil {
		*hooks.AfterRun = exitOnPanic
	}
	padding := scatterHeap()
	defer runtime.KeepAlive(padding)

	reply(Reply{}, nil)
	for {
		req, err := s.nextRequest()
		if errors.Is(err, io.EOF) {
			// Otherwise package testing would now run every benchmark.
			return flag.Set("test.bench", "")
		}
		if err != nil {
			return err
		}
		reply(s.handle(req))
	}
}

func (s *server) nextRequest() (req Request, err error) {
	line, err := s.input.ReadBytes('\n')
	if err != nil {
		return req, io.EOF
	}
	err = json.Unmarshal(line, &req)
	return req, err
}

func reply(r Reply, err error) {
	if err != nil {
		r.Error = err.Error()
	}
	r.Procs = runtime.GOMAXPROCS(0)
	line, _ := json.Marshal(r)
	fmt.Fprintf(replies, "\n%s%s\n", ReplyMark, line)
}

// scatterHeap gives each process other heap addresses. Go's allocator is nearly
// deterministic, so one lucky placement would otherwise repeat in every process.
func scatterHeap() [][]byte {
	var padding [][]byte
	for size := 8; size <= 8<<10; size += (size + 7) / 8 {
		for n := rand.Intn(4); n > 0; n-- {
			padding = append(padding, make([]byte, size))
		}
	}
	return padding
}

type server struct {
	hooks       Hooks
	input       *bufio.Reader
	output      *os.File
	benchmarks  []testing.InternalBenchmark
	patterns    map[string]*regexp.Regexp
	current     Request
	profileFile *os.File
	collectAt   uint64 // in bytes allocated
}

const minGarbage = 256 << 10

func (s *server) beforeRun(name string) {
	switch {
	case name == s.current.Sample && name != "":
		// A collection takes as long as a short sample, and is of no use on a heap that has not grown.
		if allocated := readMetric("/gc/heap/allocs:bytes"); allocated >= s.collectAt {
			runtime.GC()
			s.collectAt = allocated + minGarbage
		}
		moveToCPU(s.current.CPU)
	case s.current.Sample == "" || name != "Main" && !strings.HasPrefix(s.current.Sample, name+"/"):
		runtime.GC() // only a sample's ancestors go without
	}
}

func (s *server) handle(req Request) (Reply, error) {
	if req.Memory != "" {
		return Reply{}, s.measureMemory(req)
	}
	if req.Profile != "" {
		return Reply{}, s.profile(req)
	}
	if req.Slice && s.hooks.LoopEnd != nil {
		*s.hooks.LoopEnd = s.slicer(req)
		defer func() { *s.hooks.LoopEnd = nil }()
	}
	err := s.run(req)
	return Reply{Headroom: headroom()}, err
}

// run goes through package testing's own runner, the only way to select a sub-benchmark.
func (s *server) run(req Request) error {
	s.current = req
	for name, value := range map[string]string{
		"test.bench":     req.Pattern,
		"test.skip":      req.Skip,
		"test.benchtime": strconv.Itoa(req.Iterations) + "x",
		"test.v":         strconv.FormatBool(req.Verbose),
		"test.count":     "1",
		"test.benchmem":  "true",
	} {
		if err := flag.Set(name, value); err != nil {
			return err
		}
	}
	// Package testing keeps the os.Stdout that it finds; the benchmark gets the real one back.
	stdout := os.Stdout
	defer func() { os.Stdout = stdout }()
	os.Stdout = s.output
	wrapped := make([]testing.InternalBenchmark, len(s.benchmarks))
	for i, benchmark := range s.benchmarks {
		wrapped[i] = testing.InternalBenchmark{Name: benchmark.Name, F: func(b *testing.B) {
			if s.hooks.AfterRun == nil {
				defer exitOnPanic()
			}
			os.Stdout = stdout
			benchmark.F(b)
		}}
	}
	testing.RunBenchmarks(s.match, wrapped)
	return nil
}

// exitOnPanic ends the process at once. Package testing would first tell the
// parent to go on, and the next benchmark would often start in time to get the blame.
func exitOnPanic() {
	if cause := recover(); cause != nil {
		fmt.Fprintf(crashes, "\npanic: %v\n\n%s", cause, debug.Stack())
		os.Exit(2)
	}
}

func (s *server) match(pattern, name string) (bool, error) {
	re := s.patterns[pattern]
	if re == nil {
		var err error
		if re, err = regexp.Compile(pattern); err != nil {
			return false, err
		}
		s.patterns[pattern] = re
	}
	return re.MatchString(name), nil
}

func headroom() uint64 {
	goal := readMetric("/gc/heap/goal:bytes")
	return goal - min(goal, readMetric("/gc/heap/live:bytes"))
}

func readMetric(name string) uint64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
