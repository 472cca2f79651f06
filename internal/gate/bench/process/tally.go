package process

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// Tally counts how the processes of one top-level benchmark have ended on one side, whatever they were run for.
type Tally struct {
	// Failed counts those in which a benchmark has failed or crashed. Name and Message are of the first.
	Runs, Failed  int
	Name, Message string
	// Exits counts those that ran well to the end of their benchmarks, and BadExits those among them whose TestMain then failed.
	Exits, BadExits int
	ExitMessage     string
}

type tallyKey struct {
	target   *plan.Target
	function string
}

// Tally returns that of a function so far.
func (pool *Pool) Tally(t *plan.Target, function string) Tally {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	return pool.tallies[tallyKey{t, function}]
}

// count leaves out the memory pass, which calls a benchmark as go test never would, and answers for its own failures.
func (pool *Pool) count(job plan.Job, change func(*Tally)) {
	if len(job.Requests) == 0 || job.Requests[0].Memory != "" {
		return
	}
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if pool.tallies == nil {
		pool.tallies = map[tallyKey]Tally{}
	}
	key := tallyKey{job.Target, job.Requests[0].Function}
	tally := pool.tallies[key]
	change(&tally)
	pool.tallies[key] = tally
}

func (pool *Pool) countOutcome(s *session) {
	o := s.outcome
	s.spoilt = s.spoilt || o.Troubled() || !s.ended || s.job.Counter != "" || s.request == 0
	pool.count(s.job, func(t *Tally) {
		t.Runs++
		switch {
		case !o.Troubled():
			return
		case o.Crash == nil && s.crowded: // two jobs may have wanted one port, and it is run again alone
			return
		case o.Crash != nil && o.Crash.TimedOut:
			return
		}
		t.Failed++
		for _, name := range o.Names {
			if o.Problem(name) != "" {
				t.Name = cmp.Or(t.Name, name)
			}
		}
		t.Message = cmp.Or(t.Message, o.Trouble())
	})
}

// stop ends a process, and counts its exit status: a TestMain reports its checks for leaks there.
func (pool *Pool) stop(p *process) {
	if killed := p.stop(); killed || p.spoilt {
		return
	}
	pool.count(p.launch, func(t *Tally) {
		if t.Exits++; p.status.Clean {
			return
		}
		t.BadExits++
		text := p.console.text()
		if _, after, found := strings.Cut(text, "PASS\n"); found {
			text = after
		}
		t.ExitMessage = cmp.Or(t.ExitMessage, p.launch.Target.Tree.Relative(fmt.Sprintf("%s\n%s", p.status.Text, plan.FirstLines(text, 8))))
	})
}
