// Package process runs jobs in processes of the test binaries: alone, as a probe under breakpoints, or paired with the other side's.
package process

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
)

// slowStart is where processes become worth keeping from one pair of jobs to the
// next. Fresh ones are better: no benchmark inherits another's heap or goroutines.
const slowStart = 250 * time.Millisecond

// Pool is the real plan.Workers.
type Pool struct {
	Builder plan.Builder
	Clock   plan.Clock
	Log     *plan.Log
	Args    []string // for each test binary

	idle [2]*process // stopped, and kept because they were slow to start

	entered, running atomic.Int64 // calls of Run

	mu      sync.Mutex
	procs   map[*plan.Target]int
	units   map[*plan.Target]map[string]benchtext.Unit
	machine map[string][]string
	tallies map[tallyKey]Tally
	names   names
}

// NewPool returns one for the repository at root.
func NewPool(root string, args []string, builder plan.Builder, clock plan.Clock, log *plan.Log) *Pool {
	return &Pool{Builder: builder, Clock: clock, Log: log, Args: args, names: names{root: root}}
}

// Run implements plan.Workers.
func (pool *Pool) Run(ctx context.Context, job plan.Job) (*plan.Outcome, error) {
	entered, others := pool.entered.Add(1), pool.running.Add(1) > 1
	defer pool.running.Add(-1)
	pool.Close() // an idle process may hold a port or a lock
	p, err := pool.start(ctx, job)
	if err != nil {
		return nil, err
	}
	defer pool.stop(p)
	s := newSession(p, job)
	for err == nil && !s.ended {
		if err = s.advance(ctx); s.waiting != "" {
			s.release(worker.Release{})
		}
	}
	s.crowded = others || pool.entered.Load() > entered
	pool.learn(s)
	return s.outcome, err
}

// Pair implements plan.Workers.
func (pool *Pool) Pair(ctx context.Context, jobs [2]plan.Job) (outcomes [2]*plan.Outcome, err error) {
	var sessions [2]*session
	processes := pool.takeIdle(jobs)
	for side, job := range jobs {
		if processes[side] == nil {
			if processes[side], err = pool.start(ctx, job); err != nil {
				pool.stopAll(processes)
				return outcomes, err
			}
		}
		sessions[side] = newSession(processes[side], job)
	}
	err = pool.together(ctx, sessions)
	keep := err == nil && max(processes[plan.Base].startup, processes[plan.Head].startup) > slowStart
	for side, s := range sessions {
		pool.learn(s)
		outcomes[side], keep = s.outcome, keep && !s.outcome.Troubled() && s.job.Requests[0].Profile == ""
	}
	if !keep {
		pool.stopAll(processes)
		return outcomes, err
	}
	for _, p := range processes {
		p.pause()
	}
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.idle = processes
	return outcomes, nil
}

// together takes both sessions from one waiting point to the next.
func (pool *Pool) together(ctx context.Context, sessions [2]*session) error {
	base, head := sessions[plan.Base], sessions[plan.Head]
	for !base.ended || !head.ended {
		var errs [2]error
		var wg sync.WaitGroup
		for side, s := range sessions {
			wg.Go(func() { errs[side] = s.advance(ctx) })
		}
		wg.Wait()
		if err := errors.Join(errs[:]...); err != nil {
			return err
		}
		if base.waiting == "" || head.waiting == "" || base.place() != head.place() {
			// One side has failed, or they run their benchmarks in different orders.
			base.release(worker.Release{Skip: true})
			head.release(worker.Release{Skip: true})
		} else if err := runPair(ctx, sessions); err != nil {
			return err
		}
	}
	return nil
}

func (pool *Pool) takeIdle(jobs [2]plan.Job) (processes [2]*process) {
	pool.mu.Lock()
	processes, pool.idle = pool.idle, processes
	pool.mu.Unlock()
	for side, p := range processes {
		if p == nil || !p.serves(jobs[side]) {
			pool.stopAll(processes)
			return [2]*process{}
		}
		p.resume()
	}
	return processes
}

// Close ends the idle processes.
func (pool *Pool) Close() { pool.takeIdle([2]plan.Job{}) }

func (pool *Pool) stopAll(processes [2]*process) {
	var wg sync.WaitGroup
	for _, p := range processes {
		if p != nil {
			wg.Go(func() { pool.stop(p) })
		}
	}
	wg.Wait()
}

// learn keeps what a process has printed about itself and the machine.
func (pool *Pool) learn(s *session) {
	pool.countOutcome(s)
	header := s.console.header()
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if pool.procs == nil {
		pool.procs, pool.units = map[*plan.Target]int{}, map[*plan.Target]map[string]benchtext.Unit{}
	}
	if pool.procs[s.job.Target] == 0 {
		pool.procs[s.job.Target], pool.units[s.job.Target] = s.procs, map[string]benchtext.Unit{}
	}
	maps.Copy(pool.units[s.job.Target], header.Units)
	if len(header.Config) > len(pool.machine) {
		pool.machine = header.Config
	}
}

// Procs returns the GOMAXPROCS of the package's first process, or 0 if it has had none.
func (pool *Pool) Procs(p *plan.Package) int {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if procs := pool.procs[p.Targets[plan.Head]]; procs > 0 {
		return procs
	}
	return pool.procs[p.Targets[plan.Base]]
}

// Units returns what the package's Unit lines have declared. The base has the last
// word, so that a change cannot turn a unit's direction in its own favour.
func (pool *Pool) Units(p *plan.Package) map[string]benchtext.Unit {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	units := map[string]benchtext.Unit{}
	maps.Copy(units, pool.units[p.Targets[plan.Head]])
	maps.Copy(units, pool.units[p.Targets[plan.Base]])
	return units
}

// Machine returns the goos, goarch and cpu lines, if any benchmark has run.
func (pool *Pool) Machine() map[string][]string {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	return pool.machine
}
