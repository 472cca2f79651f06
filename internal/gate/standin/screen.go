package standin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// waits are what runs when a goroutine sleeps, and when a timer fires.
var waits = []plan.Span{{Symbol: "time.Sleep"}, {Symbol: "time.sendTime"}, {Symbol: "time.goFunc"}}

// screen returns why a test cannot stand in for a benchmark, or fills in its first results.
// Only the base says whether it sleeps or is slow: in the head, that may be the regression.
func (f *Finder) screen(ctx context.Context, c *plan.Case, headWall time.Duration) (why string, _ error) {
	traced, err := f.trace(ctx, []*plan.Case{c}, plan.Base, waits)
	if err != nil {
		return "", err
	}
	switch base := traced[c]; {
	case base.TimedOut || base.Result != nil && base.Result.Wall > f.slowest():
		return fmt.Sprintf("it takes over %v; a larger --budget allows more", f.slowest()), nil
	case base.Result == nil:
		return failure(c, plan.Base, base.Problem), nil
	case len(base.Executed) > 0:
		return "it sleeps, or waits for a timer", nil
	}
	const length, mostRuns = 200 * time.Millisecond, 24
	runs := int(min(max(length/max(headWall, traced[c].Result.Wall, 1), 2), mostRuns))
	var results [2]*plan.Result
	for side, t := range c.Package.Targets {
		outcome, err := f.Workers.Run(ctx, plan.Job{
			Target: t, Timeout: 12 * f.slowest(), Env: append(plan.TimingEnv(), worker.TestsVariable+"="+worker.ScreenTests),
			Requests: []worker.Request{{Function: c.Name(), Pattern: plan.ExactPattern(c.Name()), Runs: map[string]worker.Run{c.Name(): {Iterations: runs}}}},
		})
		if err != nil {
			return "", err
		}
		// Its one run alone has passed.
		if results[side] = outcome.Results[c.Name()]; results[side] == nil || outcome.Troubled() {
			return "it cannot run twice in " + t.Tree.Name + ": " + plan.FirstLines(cmp.Or(outcome.Trouble(), "it gave no result"), 1), nil
		}
	}
	if why := unrepeatable(c, results); why != "" {
		return "it does not repeat: " + why, nil
	}
	c.Test.Calls = results[plan.Base].Values[worker.MostCalls]
	for side, r := range results {
		c.First[side] = oneRunOf(r)
	}
	return "", nil
}

func unrepeatable(c *plan.Case, results [2]*plan.Result) string {
	const mostSpread = 2.5
	base, head := results[plan.Base].Values, results[plan.Head].Values
	fewest, most := base[worker.FewestCalls], base[worker.MostCalls]
	switch {
	case most > 2*fewest:
		return fmt.Sprintf("one run makes %.0f calls of the edited code, and another %.0f", fewest, most)
	case most > 0 != (head[worker.FewestCalls] > 0):
		return "only one side calls the edited code in each run"
	case most == 0 && slices.ContainsFunc(c.Test.Executes, hasStopwatch):
		return "only its first run calls the edited code, or the call never returns"
	case min(base[worker.Spread], head[worker.Spread]) > mostSpread:
		return fmt.Sprintf("half of its runs differ in time by a factor of %.1f or more", base[worker.Spread])
	}
	return ""
}

// oneRunOf scales a screen's result to one iteration, without the screen's own units.
func oneRunOf(r *plan.Result) *plan.Result {
	one := *r
	one.Iterations, one.Timed = 1, r.Timed/time.Duration(r.Iterations)
	one.Wall, one.Excess = 2*one.Timed, 0 // another run counts its allocations
	one.Units = slices.DeleteFunc(slices.Clone(r.Units), func(unit string) bool {
		return unit == worker.FewestCalls || unit == worker.MostCalls || unit == worker.Spread
	})
	return &one
}

func failure(c *plan.Case, side int, problem string) string {
	why := "it fails in " + c.Package.Targets[side].Tree.Name
	if side == plan.Head {
		why += ", as the base has written it"
	}
	if problem != "" && !strings.HasSuffix(problem, "it fails") {
		why += ": " + plan.FirstLines(problem, 1)
	}
	return why
}
