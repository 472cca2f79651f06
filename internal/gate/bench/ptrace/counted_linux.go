//go:build amd64 || arm64

package ptrace

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/bench/counter"
)

// counted is the observer that reads the processor's counters wherever the timer is switched.
type counted struct{ *counter.Perf }

// StartCounted starts a process whose instructions perf counts.
func StartCounted(args []string, attr os.ProcAttr, perf *counter.Perf) (*os.Process, *Tracer, error) {
	t := &Tracer{observer: counted{perf}}
	process, err := t.start(args, attr, slices.Collect(maps.Keys(perf.Switches)), perf.Switches)
	if err != nil {
		return nil, nil, fmt.Errorf("the processor's counters are read under ptrace, which failed: %w; --counter callgrind needs none", err)
	}
	return process, t, nil
}

func (c counted) entered(function string) { c.Entered(function) }
func (c counted) rearms(_, _ string) bool { return true }
func (c counted) threadStarted(id int)    { c.AddThread(id) }
func (c counted) programStarted()         {}
func (c counted) programReplaced()        {}
