package counter

import (
	"errors"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

const (
	// resume ends the reading of memory statistics with which package testing starts or resets a timer.
	resume = "runtime.startTheWorld"
	// These come after the path of the user's module. Only a binary of tests has the last two.
	mark      = "/" + plan.InjectFolder + "/worker.CountMark"
	enterMark = "/" + plan.InjectFolder + "/worker.countEnter"
	leaveMark = "/" + plan.InjectFolder + "/worker.countLeave"
)

// switches are the functions that every stopwatch hears of.
var switches = []string{plan.ResetTimer, plan.StartTimer, plan.StopTimer, resume, mark}

// switchOf returns the switch that a symbol is, or "".
func switchOf(symbol string) string {
	for _, own := range []string{mark, enterMark, leaveMark} {
		if strings.HasSuffix(symbol, own) {
			return own
		}
	}
	if slices.Contains(switches, symbol) {
		return symbol
	}
	return ""
}

// stopwatch follows the timer of package testing, and adds up the pieces in which it ran.
// To enter a switch twice in a row, as a growing stack makes a function do, changes nothing.
type stopwatch struct {
	on, running bool
	stopped     bool // since the last mark
	within      bool // it counts only the edited functions of a test
	count       plan.Count
}

// add takes a piece of the run that has no switch inside.
func (s *stopwatch) add(piece plan.Count) {
	if s.running {
		s.count.Add(piece)
	}
}

// enter returns the count that the switch ends, or nil.
func (s *stopwatch) enter(entered string) (*plan.Count, error) {
	switch entered {
	case plan.ResetTimer:
		s.count, s.running, s.within = plan.Count{}, false, false
	case plan.StartTimer:
		s.on = true
	case resume:
		s.running = s.on && (!s.within || s.running)
	case enterMark:
		if !s.within {
			s.count = plan.Count{}
		}
		s.within, s.running = true, true
	case leaveMark:
		s.running, s.stopped = false, true
	case plan.StopTimer:
		s.on, s.running, s.stopped = false, false, s.stopped || s.running
	case mark:
		ended := *s
		if *s = (stopwatch{}); !ended.stopped || ended.on {
			return nil, errors.New("the counter did not see a benchmark's timer start and stop: try the other --counter, or upgrade tensorbench")
		}
		return &ended.count, nil
	}
	return nil, nil
}
