package reach

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// mostHangs bounds the wait on a benchmark whose sub-benchmarks all hang.
const mostHangs = 2

// listing is one iteration of each benchmark of a function, on one side.
type listing struct {
	names    []string // with a result or a problem, in the order of running
	results  map[string]*plan.Result
	problems map[string]problem
	skipped  []string          // those that began, and gave nothing
	skips    map[string]string // the reasons, once they were asked for
	// reach is the nearest that the change came in the whole process.
	reach plan.Reach
	// start is set if the process never got to its benchmarks.
	start *plan.Crash
}

type problem struct {
	message  string
	timedOut bool
	reach    plan.Reach
}

func (l *listing) add(name string) {
	if _, failed := l.problems[name]; !failed && l.results[name] == nil {
		l.names = append(l.names, name)
	}
}

// failed reports whether something went wrong that another process could have caused.
func (l *listing) failed() bool {
	for _, p := range l.problems {
		if !p.timedOut {
			return true
		}
	}
	return l.start != nil
}

func (f *Finder) job(p *probe, side int, req worker.Request) plan.Job {
	req.Function, req.Pattern = p.name, plan.Narrow(f.Bench, p.name)
	job := plan.Job{Target: p.Targets[side], Timeout: f.Timeout, Requests: []worker.Request{req}, Env: plan.TimingEnv()}
	if side == plan.Head {
		job.Watch = p.watch
	}
	return job
}

// list starts again after each crash, without the sub-benchmark that crashed.
func (f *Finder) list(ctx context.Context, p *probe, side int) (*listing, error) {
	l := &listing{results: map[string]*plan.Result{}, problems: map[string]problem{}, reach: p.least}
	var crashed []string
	for hangs := 0; ; {
		job := f.job(p, side, worker.Request{Skip: crashed})
		job.Env = []string{"TENSORBENCH_MEMORY=off"} // package benchmarks checks its answers this once
		outcome, err := f.Workers.Run(ctx, job)
		if err != nil {
			return nil, err
		}
		l.reach = min(l.reach, f.classify(p, outcome, outcome.Trace))
		for _, name := range outcome.Names {
			if l.add(name); outcome.Problem(name) != "" {
				l.problems[name] = problem{outcome.Problem(name), outcome.Crash != nil && outcome.Crash.Name == name && outcome.Crash.TimedOut, f.classify(p, outcome, outcome.Trace)}
			} else if result := outcome.Results[name]; l.results[name] == nil {
				if l.results[name] = result; side == plan.Head {
					p.reach[name] = f.classify(p, outcome, &result.Trace)
					l.reach = min(l.reach, p.reach[name])
				}
			}
		}
		l.skipped = skippedIn(outcome)
		c := outcome.Crash
		if c != nil && c.TimedOut {
			hangs++
		}
		switch {
		case c == nil || c.Name == p.name:
			return l, nil
		case c.Name == "":
			l.start = c
			return l, nil
		case hangs == mostHangs || slices.Contains(crashed, c.Name):
			l.add(p.name) // for those that are left
			l.problems[p.name] = l.problems[c.Name]
			return l, nil
		}
		crashed = append(crashed, c.Name)
	}
}

func (f *Finder) listHead(ctx context.Context, probes []*probe) error {
	probes = slices.DeleteFunc(slices.Clone(probes), func(p *probe) bool { return p.Targets[plan.Head].Function(p.name) == nil })
	if len(probes) > 0 {
		f.Log.Step("running %d top-level benchmarks once, to see which of them the change reaches", len(probes))
	}
	return eachProbe(ctx, probes, func(ctx context.Context, p *probe, alone bool) (_ bool, err error) {
		// Shards must agree on what there is, however fast each one's machine is.
		if p.notRun = f.Divide == nil && p.sides[plan.Head] == nil && f.Clock.Now() > f.deadline; p.notRun {
			return false, nil
		}
		f.Log.Tick("running %s once", p.name)
		clear(p.reach)
		if p.sides[plan.Head], err = f.list(ctx, p, plan.Head); err != nil {
			return false, err
		}
		if l := p.sides[plan.Head]; l.start != nil {
			if p.crowded.Store(true); alone {
				return false, f.judgeStart(ctx, p)
			}
		}
		return p.sides[plan.Head].failed(), nil
	})
}

// judgeStart fails a package whose head does not get to its benchmarks, unless the base does no better.
func (f *Finder) judgeStart(ctx context.Context, p *probe) error {
	head := p.sides[plan.Head]
	p.failure = describeStart(p, plan.Head)
	unrelated := head.reach >= plan.Unreached
	if !unrelated && head.start.Clean && p.Targets[plan.Base] != nil && len(p.Targets[plan.Base].Functions) > 0 {
		if _, err := f.Compiler.Binary(ctx, p.Targets[plan.Base], 0); err != nil {
			return ctx.Err()
		}
		base, err := f.list(ctx, &probe{survey: p.survey, name: p.Targets[plan.Base].Functions[0].Name}, plan.Base)
		if err != nil {
			return err
		}
		unrelated = base.start != nil && base.start.Clean
	}
	if unrelated {
		p.failure, p.dropped = "", true
		f.Log.Warn("%s is not tested: on both sides an init function or TestMain ends it before its benchmarks start: %s", p.Path, plan.FirstLines(head.start.Message, 3))
	}
	return nil
}

func describeStart(p *probe, side int) string {
	return fmt.Sprintf("in %s, an init function or TestMain never let the benchmarks start: %s", p.Targets[side].Tree.Name, p.sides[side].start.Message)
}

// needsBase reports whether the base may differ from what the head has shown.
func (f *Finder) needsBase(p *probe) bool {
	head := p.sides[plan.Head]
	switch {
	case p.sides[plan.Base] != nil || p.notRun || !p.usable() || p.Targets[plan.Base].Function(p.name) == nil:
		return false
	case head == nil || head.reach < plan.Unreached:
		return true
	}
	return slices.ContainsFunc(head.names, func(name string) bool { return f.reachOf(p, name) < plan.Unreached })
}

func (f *Finder) listBase(ctx context.Context, probes []*probe) error {
	probes = slices.DeleteFunc(slices.Clone(probes), func(p *probe) bool { return !f.needsBase(p) })
	var surveys []*survey
	for _, p := range probes {
		if !slices.Contains(surveys, p.survey) {
			surveys = append(surveys, p.survey)
		}
	}
	err := plan.InParallel(ctx, surveys, func(ctx context.Context, s *survey) error {
		if _, err := f.Compiler.Binary(ctx, s.Targets[plan.Base], 0); err != nil {
			s.failure = err.Error()
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	return eachProbe(ctx, probes, func(ctx context.Context, p *probe, alone bool) (_ bool, err error) {
		f.Log.Tick("running %s once in the base", p.name)
		if p.sides[plan.Base], err = f.list(ctx, p, plan.Base); err != nil {
			return false, err
		}
		if p.sides[plan.Base].start != nil {
			if p.crowded.Store(true); alone {
				p.failure = describeStart(p, plan.Base)
			}
		}
		return p.sides[plan.Base].failed(), nil
	})
}

func (l *listing) broken() []string {
	return slices.DeleteFunc(slices.Clone(l.names), func(name string) bool { return l.results[name] != nil })
}

// problemAbove returns the name of the benchmark or of its nearest ancestor that has a problem, or "".
func (l *listing) problemAbove(name string) string {
	return nearest(l.problems, name)
}

func nearest[T any](byName map[string]T, name string) string {
	for ; name != ""; name = name[:max(strings.LastIndexByte(name, '/'), 0)] {
		if _, ok := byName[name]; ok {
			break
		}
	}
	return name
}

// wall is how long the listing's benchmarks took, with their parents.
func (l *listing) wall() (total time.Duration) {
	for _, r := range l.results {
		total += r.Wall + r.Lead
	}
	return total
}
