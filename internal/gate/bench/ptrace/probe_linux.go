//go:build amd64 || arm64

package ptrace

import (
	"os"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

const runN = "testing.(*B).runN"

// timers are the functions of package testing that tell a benchmark's timed part from its setup.
var timers = []string{runN, plan.ResetTimer, plan.StartTimer, plan.StopTimer}

// mostToggles bounds the traps of a benchmark that stops its timer in each iteration. The rest of its run counts as timed.
const mostToggles = 16

// probe is the observer that reports whether watched functions run, and when.
type probe struct {
	report func(kind, text string)
	seen   map[string]bool // paths
	each   bool
	hit    map[string]bool // under each, since the timer was reset

	timerOn bool
	toggles int
	last    string // the kind of the last hit that was reported
}

// StartProbe returns nil if this system does not allow tracing.
func StartProbe(args []string, attr os.ProcAttr, watch *plan.Watch, report func(kind, text string)) (*os.Process, *Tracer) {
	if slices.ContainsFunc(timers, func(name string) bool { return len(watch.Addresses[name]) == 0 }) {
		return nil, nil
	}
	p := &probe{report: report, seen: map[string]bool{}, each: watch.Each, hit: map[string]bool{}}
	t := &Tracer{observer: p}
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

func (p *probe) programStarted() { p.report(Spawned, "") }

func (p *probe) programReplaced() { p.report(Replaced, "") }

func (p *probe) entered(function string) {
	switch function {
	case runN:
		p.toggles = 0
	case plan.ResetTimer:
		if p.last == HitTimed || len(p.hit) > 0 {
			p.report(TimerReset, "")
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
				p.report(Executed, function)
			}
			return
		}
		kind := HitUntimed
		if p.timerOn {
			kind = HitTimed
		}
		if p.last != kind && p.last != HitTimed {
			p.last = kind
			p.report(kind, "")
		}
	}
}
