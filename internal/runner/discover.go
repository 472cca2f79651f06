package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
)

// maxHangs bounds the wait on a benchmark whose sub-benchmarks all hang.
const maxHangs = 3

// discovery runs each benchmark of one package for one iteration. Only that
// finds sub-benchmarks, and it finds most failures before any budget is spent.
type discovery struct {
	*gate
	pkg    *pkg
	byName map[string]*benchmark
	// deadline moves on by the time that is lost to hangs.
	deadline *time.Time
}

func (g *gate) discover(ctx context.Context) error {
	deadline := time.Now().Add(max(g.Budget, 10*time.Second))
	// Where the time runs out, it should be on packages that the change cannot affect.
	for _, identical := range []bool{false, true} {
		for _, p := range g.packages {
			if p.failure != "" || p.identical != identical {
				continue
			}
			g.step("running each benchmark of %s once", p.path)
			d := &discovery{g, p, map[string]*benchmark{}, &deadline}
			if err := d.run(ctx); err != nil {
				return err
			}
		}
	}
	// Whether any shard has a match is for merge to say.
	if g.Shard == nil && !slices.ContainsFunc(g.packages, func(p *pkg) bool { return p.failure != "" || slices.ContainsFunc(p.benchmarks, (*benchmark).exists) }) {
		return noMatch(g.Bench, g.Packages)
	}
	return nil
}

func (d *discovery) run(ctx context.Context) error {
	p := d.pkg
	p.units = map[string]benchtext.Unit{}
	defer p.stopWorkers()
	var reached []string
	for _, side := range []int{head, base} {
		if p.builds[side] == nil || side == base && p.identical {
			continue
		}
		for _, name := range p.builds[side].selected {
			// The base catches up with the working tree, so that neither has a benchmark alone by accident.
			inHead := p.builds[head] != nil && slices.Contains(p.builds[head].selected, name)
			if side == head && time.Now().After(*d.deadline) {
				d.find(name).notRun = true
				continue
			}
			if side == base && inHead && !slices.Contains(reached, name) {
				continue
			}
			reached = append(reached, name)
			if err := d.runFunction(ctx, side, name); err != nil || p.failure != "" {
				return err
			}
		}
		p.stopWorkers()
	}
	return nil
}

func (d *discovery) find(name string) *benchmark {
	if d.byName[name] == nil {
		d.byName[name] = &benchmark{pkg: d.pkg, name: name}
		d.pkg.benchmarks = append(d.pkg.benchmarks, d.byName[name])
	}
	return d.byName[name]
}

// findOn follows a declared rename, unless the working tree still has the old name.
func (d *discovery) findOn(side int, name string) *benchmark {
	renamed := d.policy.Renamed(d.pkg.path, name)
	if side == head || d.byName[name] != nil || d.byName[renamed] == nil {
		return d.find(name)
	}
	d.byName[renamed].oldName = name
	return d.byName[renamed]
}

// runFunction starts again after each crash, without the sub-benchmark that crashed.
func (d *discovery) runFunction(ctx context.Context, side int, name string) error {
	p := d.pkg
	var crashed []string
	for hangs := 0; ; {
		if p.workers[side] == nil {
			w, err := d.start(ctx, p.builds[side], 0, "TENSORBENCH_MEMORY=off")
			if c := (*crash)(nil); errors.As(err, &c) {
				p.failure = fmt.Sprintf("in %s, an init function or TestMain never let the benchmarks start: %s", sideName(side), c.message)
				return nil
			}
			if err != nil {
				return err
			}
			p.workers[side], p.procs = w, w.procs
		}
		w := p.workers[side]
		r, err := w.request(ctx, worker.Request{Pattern: narrow(d.Bench, name), Skip: exactPattern(crashed...), Iterations: 1, Verbose: true})
		var c *crash
		if err != nil && !errors.As(err, &c) {
			return fmt.Errorf("%s in %s: %w", name, sideName(side), err)
		}
		d.record(side, w, r)
		if c == nil {
			return nil
		}

		p.stopWorkers()
		if c.timedOut {
			hangs++
			*d.deadline = d.deadline.Add(d.Timeout)
		}
		culprit := c.running
		if !strings.HasPrefix(culprit, name+"/") || slices.Contains(crashed, culprit) || hangs == maxHangs ||
			r.Find(benchtext.ID{Name: printedName(culprit, w.procs)}) != nil {
			culprit = name
		}
		d.findOn(side, culprit).fail(side, c.message)
		if culprit == name {
			return nil
		}
		crashed = append(crashed, culprit)
	}
}

func (d *discovery) record(side int, w *process, r response) {
	suffix := printedName("", w.procs)
	for _, result := range r.Benchmarks {
		d.findOn(side, strings.TrimSuffix(result.Name, suffix)).first[side] = result
	}
	for _, f := range r.Failures {
		d.findOn(side, f.Name).fail(side, w.side.relative(cmp.Or(w.console.logOf(f.Name), f.Message)))
	}
	for _, skip := range r.Skips {
		if side == head {
			b := d.find(skip.Name)
			b.skipped, b.skipReason = true, w.console.logOf(skip.Name)
		}
	}
	header, err := benchtext.Read(d.pkg.path, bytes.NewReader(w.console.headerLines()))
	if err != nil {
		d.pkg.failure = err.Error()
		return
	}
	// The base runs last, so a change cannot turn a unit's direction in its own favour.
	maps.Copy(d.pkg.units, header.Units)
	if len(r.Config) > len(d.machine) {
		d.machine = r.Config
	}
}
