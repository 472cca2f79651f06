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
	"runtime"
	"strconv"
	"testing"
)

// serving is false in a child that TestMain or a benchmark starts from its own binary. That inherits the variable, but has another parent.
var serving = os.Getenv(ServeVariable) == strconv.Itoa(os.Getppid())

// The pipes are taken before TestMain or a benchmark can read or replace them.
var requests, events = bufio.NewReader(takeStdin()), os.Stdout

func takeStdin() *os.File {
	stdin := os.Stdin
	if serving {
		os.Stdin, _ = os.Open(os.DevNull)
	}
	return stdin
}

// Serve answers requests until standard input ends. It is called from a test,
// so TestMain has run, and flags are parsed.
func Serve(benchmarks []testing.InternalBenchmark) error {
	if !serving {
		return nil
	}
	_ = os.Unsetenv(ServeVariable)
	flag.Var(hook{}, HookFlag, "")
	padding := scatterHeap()
	defer runtime.KeepAlive(padding)

	// Setting it keeps the runtime from following the gate's changes of CPU affinity.
	procs := runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	send(Event{Kind: Started, Procs: procs})
	for {
		var req Request
		err := receive(&req)
		if errors.Is(err, io.EOF) {
			// Otherwise package testing would now run every benchmark.
			return flag.Set("test.bench", "")
		}
		if err != nil {
			return err
		}
		done := Event{Kind: Done}
		if err := handle(req, benchmarks); err != nil {
			done.Text = err.Error()
		}
		send(done)
	}
}

func handle(req Request, benchmarks []testing.InternalBenchmark) error {
	if req.Offsets != nil {
		send(Event{Kind: Located, Frames: locate(req.Offsets)})
		return nil
	}
	if req.Function == CanaryBenchmark {
		return run(req, testing.InternalBenchmark{Name: CanaryBenchmark, F: benchmarkCanary}, send)
	}
	for _, benchmark := range benchmarks {
		switch {
		case benchmark.Name != req.Function:
		case req.Memory != "":
			return measureMemory(req, benchmark)
		case req.Profile != "":
			return profile(req, benchmark)
		case req.Count != "":
			return count(req, benchmark)
		default:
			return run(req, benchmark, send)
		}
	}
	return fmt.Errorf("there is no function %s", req.Function)
}

func receive(message any) error {
	line, err := requests.ReadBytes('\n')
	if err != nil {
		return io.EOF
	}
	return json.Unmarshal(line, message)
}

func send(e Event) {
	line, _ := json.Marshal(e)
	fmt.Fprintf(events, "%s%s\n", EventMark, line)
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
