// Package startup runs a program whose main function returns at once, and reads what the runtime says of each package's initialisation.
package startup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/proc"
)

// Reached is what such a main function prints before it returns.
const Reached = "tensorbench: initialised"

// Probe is such a program on one side.
type Probe struct {
	Binary, Dir string
	Tree        *plan.Tree
	Timeout     time.Duration
	// Least is the least that each package has cost so far, and Took how long the last run has lasted.
	Least Trace
	Took  time.Duration
}

// Cost is that of an initialisation.
type Cost struct{ Seconds, Bytes float64 }

// Trace has the cost of each package that has work to do.
type Trace map[string]Cost

// Sum adds up some packages, or all if that is nil.
func (t Trace) Sum(packages map[string]bool) (sum Cost) {
	for path, cost := range t {
		if packages == nil || packages[path] {
			sum = Cost{sum.Seconds + cost.Seconds, sum.Bytes + cost.Bytes}
		}
	}
	return sum
}

var traced = regexp.MustCompile(`init (\S+) @[\d.]+ ms, ([\d.]+) ms clock, (\d+) bytes, \d+ allocs\n`)

// Run starts the program once. Its error says why initialisation did not end.
func (p *Probe) Run(ctx context.Context) (Trace, error) {
	limited, stop := context.WithTimeout(ctx, p.Timeout)
	defer stop()
	cmd := proc.Command(limited, p.Binary)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = p.Dir, &stderr
	cmd.Env = append(append(cmd.Environ(), p.Tree.Env...), p.Tree.Debug("inittrace=1"))
	began := time.Now()
	err := cmd.Run()
	if p.Took = time.Since(began); cmd.Process != nil {
		proc.Kill(cmd.Process) // what init has started
	}
	text, _, ended := strings.Cut(stderr.String(), Reached)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case ended:
		return p.read(text)
	case limited.Err() != nil:
		return nil, fmt.Errorf("its initialisation does not end within %v", p.Timeout)
	case err == nil:
		err = errors.New("exit status 0")
	}
	return nil, fmt.Errorf("it ends before main, with %w\n%s", err, plan.FirstLines(p.Tree.Relative(traced.ReplaceAllString(text, "")), 12))
}

func (p *Probe) read(text string) (Trace, error) {
	trace := Trace{}
	for _, match := range traced.FindAllStringSubmatch(text, -1) {
		path, _ := url.PathUnescape(match[1]) // the linker has escaped it
		milliseconds, _ := strconv.ParseFloat(match[2], 64)
		size, _ := strconv.ParseFloat(match[3], 64)
		trace[path] = Cost{trace[path].Seconds + milliseconds/1000, trace[path].Bytes + size}
	}
	if len(trace) == 0 {
		return nil, errors.New("its runtime does not trace initialisation as the tested versions of Go do")
	}
	if p.Least == nil {
		p.Least = Trace{}
	}
	for path, cost := range trace {
		if least, known := p.Least[path]; known {
			cost = Cost{min(cost.Seconds, least.Seconds), min(cost.Bytes, least.Bytes)}
		}
		p.Least[path] = cost
	}
	return trace, nil
}

// Subject is a program, or a library, on both sides. Libraries share their probes.
type Subject struct {
	Probes [2]*Probe // nil in the base for a new one
	// Packages are those that a library imports, and nil for a program.
	Packages [2]map[string]bool
}
