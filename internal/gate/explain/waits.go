package explain

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/explain/blame"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// A wait is for one of these. The block profile has the last three.
const (
	sleeping = "asleep"
	network  = "waiting for the network or a pipe"
	system   = "in system calls"
	lock     = "blocked on a lock"
	channel  = "blocked on a channel"
	others   = "waiting for other goroutines"
)

// waits holds the nanoseconds for which goroutines did not run.
type waits struct {
	*costs
	holders blame.Profile // the head's mutex profile
	// needed is the growth that explains half of the slowdown.
	needed    float64
	perSecond bool // an iteration is a window of load
}

// waits returns nil if they cannot be profiled.
func (p *profiler) waits(ctx context.Context, row *Row) *waits {
	blocked, err := p.costs(ctx, delay)
	if err != nil {
		return nil
	}
	w := &waits{costs: blocked, needed: float64(blocked.timed[plan.Head]) * (1 - 1/row.Ratio) / 2}
	if percentile := rule.Percentile(row.Unit); percentile > 0 {
		// So many requests must wait that much longer. A window of benchmarks.Load has at least 200.
		const requests = 200
		w.needed = row.Growth * float64(time.Second) * (1 - percentile/100) * requests * float64(blocked.iterations) / 2
	}
	w.perSecond = p.HasLatency()
	w.holders, _ = p.read(w.files[plan.Head]+worker.MutexSuffix, plan.Head, delay)
	for side, file := range w.files {
		var stays []worker.Stay
		if data, err := os.ReadFile(file + worker.SleepSuffix); err != nil || json.Unmarshal(data, &stays) != nil {
			return nil
		}
		for _, stay := range stays {
			var frames []blame.Frame
			for _, f := range stay.Stack {
				frames = append(frames, p.locate(p.direction.side(side)).FrameAt(f.Function, f.File, f.Line, f.Inlined))
			}
			if kind := kindOfWait(frames); kind == sleeping || kind == network || kind == system {
				w.Profiles[side].Add(frames, float64(stay.Time))
			}
		}
	}
	return w
}

var waitingCalls = []struct {
	function *regexp.Regexp
	kind     string
}{
	{regexp.MustCompile(`^time\.Sleep$`), sleeping},
	{regexp.MustCompile(`^internal/poll\.runtime_pollWait$`), network},
	{regexp.MustCompile(`(^syscall|/unix)\.Syscall\d*$`), system},
	{regexp.MustCompile(`^sync\.\(\*(RW)?Mutex\)\.`), lock},
	{regexp.MustCompile(`^runtime\.(chanrecv|chansend|selectgo)`), channel},
	{regexp.MustCompile(`^sync\.\(\*(WaitGroup|Cond)\)\.Wait$`), others},
}

func kindOfWait(frames []blame.Frame) string {
	for _, f := range frames {
		for _, call := range waitingCalls {
			if call.function.MatchString(f.Function) {
				return call.kind
			}
		}
	}
	return ""
}

// site is where in the repository goroutines wait for one kind of thing.
type site struct {
	blame.Frame // of the head
	callee      string
	kind        string
	totals      [2]float64
	timed       bool // it is a benchmark's own goroutine
}

func (c *inquiry) waitingSites() map[[3]string]*site {
	sites := map[[3]string]*site{}
	for side, samples := range c.waits.Profiles {
		for _, s := range samples {
			own, kind := slices.IndexFunc(s.Frames, func(f blame.Frame) bool { return f.Own }), kindOfWait(s.Frames)
			if own < 1 || kind == "" {
				continue
			}
			key := [3]string{kind, s.Frames[own].Function, s.Frames[own-1].Function}
			if kind == lock {
				key[2] += c.diff.Code(side, s.Frames[own].Place) // a function may take several
			}
			if sites[key] == nil {
				sites[key] = &site{kind: kind, callee: s.Frames[own-1].Function}
			}
			at := sites[key]
			if at.totals[side] += s.Value; side == plan.Head && s.Value >= at.totals[side]/2 {
				at.Frame = s.Frames[own]
			}
			at.timed = at.timed || slices.ContainsFunc(s.Frames, func(f blame.Frame) bool { return strings.HasPrefix(f.Function, "testing.(*B).") })
		}
	}
	return sites
}

// lockShare is how much less than other waits a lock needs. Most of what it costs is spinning and waking, which is not time blocked.
const lockShare = 20

func (c *inquiry) addWaits() {
	if c.waits == nil {
		return
	}
	for _, at := range c.waitingSites() {
		growth := at.totals[plan.Head] - at.totals[plan.Base]
		// An idle goroutine waits for longer only because the run takes longer.
		share := func(side int) float64 { return at.totals[side] / float64(max(c.waits.timed[side], 1)) }
		least := c.waits.needed
		if at.kind == lock {
			least /= lockShare
		}
		if growth < least || growth < at.totals[plan.Base]/4 || !at.timed && share(plan.Head) < 1.5*share(plan.Base) {
			continue
		}
		rank, what := otherWait, at.kind
		_, edited := c.diff.OfLine(plan.Head, at.Place)
		switch {
		case growth < c.waits.needed && !edited:
			rank = minor
		case growth < c.waits.needed:
			rank = lockWait
		case at.kind == sleeping || edited && at.kind != system:
			rank = newWait
		case at.kind == lock || at.kind == system || at.kind == network:
			rank = lockWait
		}
		if at.kind == lock {
			what = c.describeLock(at)
		}
		amount := describeTime(growth/float64(c.waits.iterations)) + c.direction.say(" more", " less") + " an operation"
		if c.waits.perSecond {
			amount = describeTime(growth/c.waits.timed[plan.Head].Seconds()) + c.direction.say(" more", " less") + " in each second"
		}
		c.add(rank, growth, record.Wait, at.Place, "%s spends %s %s", blame.Short(at.Function), amount, what)
	}
}

var locking = regexp.MustCompile(`((?:\w+ \. )*\w+) \. R?Lock \(`)

func (c *inquiry) describeLock(at *site) string {
	text := "blocked on a lock in " + blame.Short(at.callee)
	if m := locking.FindStringSubmatch(c.diff.Code(plan.Head, at.Place)); m != nil && strings.HasPrefix(at.callee, "sync.") {
		text = "blocked on the lock " + strings.ReplaceAll(m[1], " ", "")
	}
	if holder := c.waits.holders.Find(func(f blame.Frame) bool { return f.Own }); holder.Own && c.direction == forward {
		text += fmt.Sprintf(", which is held until %s", holder.Place)
	}
	return text
}

func describeTime(nanoseconds float64) string {
	step := time.Duration(1)
	for float64(step)*1000 < nanoseconds {
		step *= 10
	}
	return max(time.Duration(nanoseconds).Round(step), 1).String()
}
