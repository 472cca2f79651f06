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
	// mark comes after the path of the user's module.
	mark = "/" + plan.InjectFolder + "/worker.CountMark"
)

// switches are the functions at whose entries a run is cut.
var switches = []string{plan.ResetTimer, plan.StartTimer, plan.StopTimer, resume, mark}

// switchOf returns the switch that a symbol is, or "".
func switchOf(symbol string) string {
	switch {
	case strings.HasSuffix(symbol, mark):
		return mark
	case slices.Contains(switches, symbol):
		return symbol
	}
	return ""
}

// stopwatch follows the timer of package testing, and adds up the pieces in which it ran.
// To enter a switch twice in a row, as a growing stack makes a function do, changes nothing.
type stopwatch struct {
	on, running bool
	count       plan.Count
}

// wants reports whether the piece that ends at this switch counts.
func (s *stopwatch) wants(entered string) bool { return s.running && entered != plan.ResetTimer }

// enter returns the count that the switch ends, or nil.
func (s *stopwatch) enter(entered string) *plan.Count {
	switch entered {
	case plan.ResetTimer:
		s.count, s.running = plan.Count{}, false
	case plan.StartTimer:
		s.on = true
	case resume:
		s.running = s.on
	case plan.StopTimer:
		s.on, s.running = false, false
	case mark:
		ended := s.count
		*s = stopwatch{}
		return &ended
	}
	return nil
}

// check refuses a count that cannot be right: even an empty benchmark reads the clock.
func check(count *plan.Count) error {
	if count.Total <= 0 {
		return errors.New("no instruction was counted while a benchmark's timer ran: try the other --counter, or upgrade tensorbench")
	}
	return nil
}
