package counts

import (
	"cmp"
	"context"
	"errors"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// symbols asks each binary where its instructions come from. Only its own runtime knows what was inlined there.
type symbols struct {
	workers plan.Workers
	tables  sync.Map // of *plan.Target to *table
}

// table holds the frames of one binary, by offset.
type table struct {
	mu     sync.Mutex
	frames map[int64][]worker.Frame
}

func (s *symbols) tableOf(t *plan.Target) *table {
	found, _ := s.tables.LoadOrStore(t, &table{frames: map[int64][]worker.Frame{0: nil}})
	return found.(*table)
}

func (s *symbols) of(p *plan.Package) [2]*table {
	return [2]*table{s.tableOf(p.Targets[plan.Base]), s.tableOf(p.Targets[plan.Head])}
}

// learn looks up what is new in the counts of that job.
func (s *symbols) learn(ctx context.Context, counted plan.Job, counts ...*plan.Count) error {
	t := s.tableOf(counted.Target)
	t.mu.Lock()
	defer t.mu.Unlock()
	var offsets []int64
	for _, count := range counts {
		for at := range count.Costs {
			if _, known := t.frames[at.Offset]; !known {
				offsets = append(offsets, at.Offset)
			}
		}
		for call := range count.Calls {
			if _, known := t.frames[call.From.Offset]; !known {
				offsets = append(offsets, call.From.Offset)
			}
		}
	}
	if offsets == nil {
		return nil
	}
	outcome, err := s.workers.Run(ctx, plan.Job{Target: counted.Target, Env: plan.TimingEnv(), Timeout: counted.Timeout, Requests: []worker.Request{{Offsets: offsets}}})
	if err != nil {
		return err
	}
	if len(outcome.Frames) != len(offsets) {
		return errors.New("the test binary did not name the counted functions: " + outcome.Trouble())
	}
	for i, offset := range offsets {
		t.frames[offset] = outcome.Frames[i]
	}
	return nil
}

// framesAt has at least one frame. The caller holds the lock.
func (t *table) framesAt(at plan.Instruction) []worker.Frame {
	frames := t.frames[at.Offset]
	if len(frames) == 0 {
		return []worker.Frame{{Function: at.Function}}
	}
	// The first function of a layout has no name at run time.
	frames[len(frames)-1].Function = cmp.Or(frames[len(frames)-1].Function, at.Function)
	return frames
}

// backgroundFile matches the files of package runtime whose work goes by the clock, or by what ran before:
// the scheduler and its monitor, timers, signals, the collector, the search for free pages, and the growth of stacks.
var backgroundFile = regexp.MustCompile(`^(proc|time|mstats|mprof|histogram|stack|stkframe|symtab\w*|trace\w*|mgc\w*|mpage\w*|mpallocbits|mem|mem_\w+|netpoll\w*|lock\w*|note\w*|os_\w+|sys_\w+|signal\w*|preempt\w*)\.(go|s)$`)

// backgroundFunction matches their helpers in other files. It also matches what a type assertion
// calls until it fills its cache, which it does at a random one of its first thousands of runs.
var backgroundFunction = regexp.MustCompile(`^(gosave_systemstack_switch|gogo)$|^internal/runtime/.*\.EpollWait$|^runtime\.(systemstack|mcall|gogo|\(\*listHeadManual\)\.\w+|morestack\w*|procyield\w*|` +
	`\(\*mcache\)\.(prepareForSweep|releaseAll)|typeAssert|interfaceSwitch|getitab|\(\*itabTableType\)\.find|build(TypeAssert|InterfaceSwitch)Cache)$`)

func (t *table) isBackground(at plan.Instruction) bool {
	if backgroundFunction.MatchString(at.Function) {
		return true
	}
	if !strings.HasPrefix(at.Function, "runtime.") || strings.HasPrefix(at.Function, "runtime.newproc") {
		return false
	}
	frames := t.framesAt(at)
	return backgroundFile.MatchString(path.Base(frames[len(frames)-1].File))
}

// difference returns what one count has beyond another, without the runtime's background work.
func (t *table) difference(many, one *plan.Count) plan.Count {
	if many.Costs == nil {
		return plan.Count{Total: many.Total - one.Total}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	left, background := plan.Count{Costs: map[plan.Instruction]int64{}, Calls: many.Calls}, map[string]bool{}
	for sign, count := range map[int64]*plan.Count{1: many, -1: one} {
		for at, cost := range count.Costs {
			if _, known := background[at.Function]; !known {
				background[at.Function] = t.isBackground(at)
			}
			if !background[at.Function] {
				left.Costs[at] += sign * cost
				left.Total += sign * cost
			}
		}
	}
	return left
}
