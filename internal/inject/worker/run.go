package worker

import (
	"bytes"
	"flag"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	innerPart = "tb-inner"
	lastPart  = "tb-last"
)

// namePattern returns a -test.skip pattern that spells out the whole name. Package testing
// calls its matcher at each b.Run, with one part of the name at a time. The pattern's
// nth alternative passes the first n parts, and lets the matcher decide at the last.
func namePattern(req Request) string {
	maxDepth := 64
	for name := range req.Runs {
		if req.Memory != "" || req.Count != "" {
			maxDepth = strings.Count(name, "/") + 8 // the parsed pattern is part of the peak, and slow to parse under valgrind
		}
	}
	var alternatives []string
	for depth := 0; depth < maxDepth; depth++ {
		alternatives = append(alternatives, strings.Repeat(innerPart+"/", depth)+lastPart)
	}
	return strings.Join(alternatives, "|")
}

// driver steers package testing through one request.
type driver struct {
	Request
	send       func(Event)
	patterns   map[string]*regexp.Regexp
	pending    map[string]int // how many selected benchmarks that have not run lie at or below each name
	parts      []string
	began      time.Time
	listed     bool
	current    string        // the benchmark that began last, until it has a result
	switches   int           // of the timer, before current began
	since      time.Duration // the ownTime at which current began
	goroutines int           // when current began
	ramp       ramp
	pacer      *pacer // of current, if it has waited
	err        error
}

// run goes through package testing's own runner, the only way to get to a sub-benchmark.
func run(req Request, benchmark testing.InternalBenchmark, send func(Event)) error {
	for name, value := range map[string]string{
		"test.bench":    req.Pattern,
		"test.skip":     namePattern(req),
		"test.v":        strconv.FormatBool(req.Verbose),
		"test.count":    "1",
		"test.benchmem": "true",
	} {
		if err := flag.Set(name, value); err != nil {
			return err
		}
	}
	d := &driver{Request: req, send: send, began: time.Now(), patterns: map[string]*regexp.Regexp{}, pending: map[string]int{}}
	for name := range req.Runs {
		d.count(name, 1)
	}
	testing.RunBenchmarks(d.match, []testing.InternalBenchmark{benchmark})
	d.awaitPanic()
	d.stopPacing()
	return d.err
}

func (d *driver) count(name string, n int) {
	for i := range name + "/" {
		if i == len(name) || name[i] == '/' {
			d.pending[name[:i]] += n
		}
	}
}

func (d *driver) match(pattern, part string) (bool, error) {
	switch pattern {
	case innerPart:
		d.parts = append(d.parts, part)
		return true, nil
	case lastPart:
		name := stable(strings.Join(append(d.parts, part), "/"))
		d.parts = d.parts[:0]
		return !d.begin(name), nil
	}
	d.parts = d.parts[:0] // the user's pattern comes first at each b.Run
	re := d.patterns[pattern]
	if re == nil {
		var err error
		if re, err = regexp.Compile(pattern); err != nil {
			return false, err
		}
		d.patterns[pattern] = re
	}
	return re.MatchString(part), nil
}

// begin reports whether the benchmark runs. It is also called for each of its ancestors' names.
func (d *driver) begin(name string) bool {
	selected := d.Runs[name]
	switch {
	case name != d.Function && !strings.HasPrefix(name, d.Function+"/"):
		return true // package testing is checking the pattern
	case !d.listed:
		d.listed = true // it lists the top-level benchmarks before it runs them
		return true
	case d.err != nil || slices.Contains(d.Skip, name):
		return false
	case d.Limit > 0 && time.Since(d.began) > d.Limit && d.pending[d.Function] < len(d.Runs):
		d.send(Event{Kind: Omitted})
		return false
	case d.Runs != nil && d.pending[name] <= 0 && (!d.Siblings || d.pending[d.Function] <= 0):
		return false
	}
	parent := receiverOf("Run", "")
	if parent == nil {
		d.err = errUnknownTesting
		return false
	}
	if strings.HasPrefix(stable(parent.Name())+"/", name+"/") {
		return true // an ancestor, which is running
	}
	if !strings.HasPrefix(name, d.current+"/") {
		d.awaitPanic()
	}
	if d.stopPacing(); selected.Wait != 0 && d.pending[name] > 0 {
		d.send(Event{Kind: Waiting, Name: name})
		var release Release
		if receive(&release) != nil || release.Skip {
			return false
		}
		if d.pacer, d.err = startPacing(name, selected, release); d.err != nil {
			return false
		}
	} else {
		d.send(Event{Kind: Began, Name: name})
	}
	if d.current = name; d.Memory == "" {
		d.switches, d.since, d.goroutines = timerSwitches(), ownTime(), runtime.NumGoroutine()
	}
	d.err = steer(parent, selected, d)
	return d.err == nil
}

// stopPacing lets the other side finish. It is also due after a benchmark that has failed, or was skipped.
func (d *driver) stopPacing() {
	if d.pacer != nil {
		d.pacer.finish()
		d.pacer = nil
	}
}

// Write takes what package testing prints, so a benchmark's own prints cannot split a result.
func (d *driver) Write(text []byte) (int, error) {
	selected, isSelected := d.Runs[d.current]
	printed := Event{Kind: Printed, Text: string(text)}
	switch {
	case bytes.HasSuffix(text, []byte("\t")):
		// The name is printed between the first iteration of a b.N loop and the real run.
		b := receiverOf("run", d.current)
		if h := held.Load(); b != nil && h != nil && h.name == d.current {
			h.repeat(b)
		}
		if b == nil || d.Memory != "" {
			break
		}
		if d.ramp = (ramp{first: ownTime() - d.since}); selected.Iterations == 0 {
			d.ramp.length = selected.Length
		} else if selected.Length > 0 {
			pretendRampUp(b, selected)
		}
		if d.ramp.watch(b); d.pacer != nil {
			d.pacer.adopt(b) // RunParallel shows its goroutines no testing.B
		}
	case bytes.HasPrefix(bytes.TrimLeft(text, " "), []byte("0\t")):
		d.awaitPanic() // no iterations
	case bytes.HasPrefix(text, []byte("--- ")):
		if printed.Text = stable(printed.Text); bytes.HasPrefix(text, []byte("--- FAIL")) {
			d.stopPacing()
		}
	case isResult(text):
		if d.pacer != nil {
			whole := endUsage().since(d.pacer.first, 0)
			printed.Whole = &whole
		}
		if isSelected {
			d.count(d.current, -1)
		}
		if b := receiverOf("run", d.current); b != nil && d.Memory == "" {
			printed.Timed, printed.Switches, printed.Excess = b.Elapsed(), timerSwitches()-d.switches, d.ramp.excess()
			printed.TimerStart = timerStart(b)
			if printed.Cut = d.ramp.cut; printed.Cut {
				printed.Timed = d.ramp.timed
			}
		}
		d.awaitPanic() // a single iteration has a result even if it panics
		if p := d.pacer; p != nil {
			d.stopPacing()
			p.report(&printed)
		}
		d.current = ""
	}
	d.send(printed)
	return len(text), nil
}

func isResult(text []byte) bool {
	return bytes.HasSuffix(text, []byte("\n")) && bytes.Contains(text, []byte("\t"))
}

// dump is not on the heap, where it would move the next collection.
var dump [1 << 20]byte

// awaitPanic lets a benchmark that has panicked end the process. Package testing
// first tells its parent to go on, and the next benchmark would often start in time to get the blame.
func (d *driver) awaitPanic() {
	if d.current == "" || d.Memory != "" || d.Count != "" {
		return
	}
	if runtime.NumGoroutine() == d.goroutines {
		return // its own has ended, and a look at all stacks costs more than a quick benchmark
	}
	// A traceback hides the panic itself when that is the innermost call, so a goroutine that is still busy gets a moment.
	for busy, tries := true, 0; busy && tries < 100; tries++ {
		busy = false
		for _, goroutine := range bytes.Split(dump[:runtime.Stack(dump[:], true)], []byte("\n\n")) {
			has := func(text string) bool { return bytes.Contains(goroutine, []byte(text)) }
			if !has("testing.(*B).runN") {
				continue
			}
			if has("\npanic(") {
				time.Sleep(time.Minute)
			}
			busy = busy || !has("testing.(*B).Run(") && (has(" [run") || has(" [preempted"))
		}
		if busy {
			time.Sleep(time.Millisecond)
		}
	}
}
