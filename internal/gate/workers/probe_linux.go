//go:build amd64 || arm64

package workers

import (
	"io"
	"os"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

const runN = "testing.(*B).runN"

// timers are the functions of package testing that tell a benchmark's timed part from its setup.
var timers = []string{runN, plan.ResetTimer, plan.StartTimer, plan.StopTimer}

// mostToggles bounds the traps of a benchmark that stops its timer in each iteration. The rest of its run counts as timed.
const mostToggles = 16

// probe is the observer that reports whether watched functions run, and when.
type probe struct {
	events io.Writer
	seen   map[string]bool // paths
	each   bool
	hit    map[string]bool // under each, since the timer was reset

	timerOn bool
	toggles int
	last    string // the kind of the last hit that was reported
}

// startProbe returns nil if this system does not allow tracing.
func startProbe(args []string, attr os.ProcAttr, watch *plan.Watch, events io.Writer) (*os.Process, *tracer) {
	if slices.ContainsFunc(timers, func(name string) bool { return len(watch.Addresses[name]) == 0 }) {
		return nil, nil
	}
	p := &probe{events: events, seen: map[string]bool{}, each: watch.Each, hit: map[string]bool{}}
	t := &tracer{observer: p}
	if watch.Outside {
		t.systemCall = p.systemCall
	}
	process, err := t.start(args, attr, slices.Concat(timers, watch.Functions), watch.Addresses)
	if err != nil {
		return nil, nil
	}
	return process, t
}

// rearms puts a watched function back when the timer is reset or started.
func (p *probe) rearms(hit, out string) bool {
	if slices.Contains(timers, out) {
		return p.toggles < mostToggles || out == runN || out == plan.ResetTimer
	}
	return hit == plan.ResetTimer || hit == plan.StartTimer
}

func (p *probe) threadStarted(int) {}

func (p *probe) programStarted() { p.report(spawned, "") }

func (p *probe) entered(function string) {
	switch function {
	case runN:
		p.toggles = 0
	case plan.ResetTimer:
		if p.last == hitTimed || len(p.hit) > 0 {
			p.report(timerReset, "")
		}
		p.last = ""
		clear(p.hit)
	case plan.StartTimer:
		p.timerOn = true
		p.toggles++
	case plan.StopTimer:
		p.timerOn = p.toggles >= mostToggles
	default:
		if p.each {
			if p.timerOn && !p.hit[function] {
				p.hit[function] = true
				p.report(executed, function)
			}
			return
		}
		kind := hitUntimed
		if p.timerOn {
			kind = hitTimed
		}
		if p.last != kind && p.last != hitTimed {
			p.last = kind
			p.report(kind, "")
		}
	}
}

func (p *probe) report(kind, text string) {
	writeEvent(p.events, worker.Event{Kind: kind, Text: text})
}
