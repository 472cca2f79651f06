package runner

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

const (
	// memoryRounds is how many pairs of processes, each of another layout, confirm a change.
	memoryRounds = 3
	// fewestLeakOps is about how many operations the cheapest search for leaks runs.
	fewestLeakOps = 64
)

// memoryTrial is what the memory pass has found about one benchmark.
type memoryTrial struct {
	harness bool // package benchmarks measures it, without its setup
	ops     int  // of each search for leaks in a plain benchmark
	rounds  []memoryRound
	rows    []results.Row
}

// memoryRound is a pair of processes. Peak and leaks say what they measured.
type memoryRound struct {
	reports     [2]memprobe.Report
	peak, leaks bool
}

// sampleMemory spends up to half of the budget, and a quarter more to confirm
// changes. The figures barely vary, so one
// round settles a benchmark in which nothing has changed.
func (g *gate) sampleMemory(ctx context.Context) error {
	var queue []*benchmark
	for _, p := range g.packages {
		for _, b := range p.benchmarks {
			if !p.identical && b.measurable() {
				b.memory = &memoryTrial{}
				queue = append(queue, b)
			}
		}
	}
	var confirming time.Duration
	for i, b := range queue {
		g.step("memory of %s (%d of %d)", b.name, i+1, len(queue))
		for round := 0; round < memoryRounds && b.measurable() && (round == 0 || b.comparable() && g.unsettled(b, rule.MemoryPassUnits()...)); round++ {
			allowed := g.Budget*3/4 - g.spent
			if round == 0 {
				allowed = min(allowed, g.Budget/2+confirming-g.spent)
				// One slow benchmark must not starve the rest.
				allowed = min(allowed, 4*allowed/time.Duration(len(queue)-i))
			}
			if allowed <= b.firstCost() {
				break
			}
			if err := g.linkBoth(ctx, b.pkg, round); err != nil {
				return err
			}
			began := time.Now()
			limited, cancel := context.WithTimeout(ctx, allowed)
			err := g.measureRound(limited, b, round, allowed)
			late := limited.Err() != nil
			cancel()
			g.spent += time.Since(began)
			b.cost += time.Since(began)
			if round > 0 {
				confirming += time.Since(began)
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if late && err != nil {
				break
			}
			if err != nil && !errors.Is(err, errBenchmark) {
				return err
			}
		}
		if b.measurable() {
			b.memory.rows = g.judgeMemory(b)
		}
	}
	return nil
}

// measurable includes a new benchmark, whose figures a limit of the policy may need.
func (b *benchmark) measurable() bool { return b.comparable() || b.added() }

// measureRound measures each side in a fresh process. The working tree goes
// first and sets the number of operations, since it is the one that may leak.
func (g *gate) measureRound(ctx context.Context, b *benchmark, layout int, allowed time.Duration) error {
	t, round := b.memory, memoryRound{peak: true, leaks: true}
	sides := []int{head, base}
	if b.added() {
		sides = sides[:1]
	}
	if layout == 0 || t.harness {
		t.harness = true
		for _, side := range sides {
			err := g.probeMemory(ctx, b, side, layout, "on", &round.reports[side], worker.Request{Iterations: 1})
			if errors.Is(err, fs.ErrNotExist) && layout == 0 {
				t.harness, round.leaks = false, fewestLeakOps*b.firstCost() <= allowed
				break
			} else if err != nil {
				return err
			}
		}
	} else {
		round.peak, round.leaks = g.unsettled(b, rule.Peak), g.unsettled(b, rule.LeakUnits()...)
	}
	for _, side := range sides {
		if t.harness {
			break
		}
		var requests []worker.Request
		if round.peak {
			requests = append(requests, worker.Request{Memory: worker.MeasurePeak})
		}
		if round.leaks {
			requests = append(requests, worker.Request{Memory: worker.MeasureLeaks, Iterations: t.ops})
		}
		if err := g.probeMemory(ctx, b, side, layout, "off", &round.reports[side], requests...); err != nil {
			return err
		}
		t.ops = max(t.ops, round.reports[side].Leaks.Ops)
	}
	t.rounds = append(t.rounds, round)
	return nil
}

// probeMemory sends the requests to one new process, and gathers its answers in
// report. The error is fs.ErrNotExist if the process wrote none.
func (g *gate) probeMemory(ctx context.Context, b *benchmark, side, layout int, harnessPass string, report *memprobe.Report, requests ...worker.Request) error {
	blame := func(err error) error {
		if c := (*crash)(nil); errors.As(err, &c) && ctx.Err() == nil {
			b.fail(side, "in the memory pass: "+c.message)
			return errBenchmark
		}
		return err
	}
	build := b.pkg.builds[side]
	file := filepath.Join(build.scratch, "memory.json")
	godebug := memprobe.StopTheWorld
	if own := os.Getenv("GODEBUG"); own != "" {
		godebug = own + "," + godebug
	}
	// On one processor the sampler and the benchmark take strict turns.
	w, err := g.start(ctx, build, layout, "GODEBUG="+godebug, "GOMAXPROCS=1",
		"TENSORBENCH_MEMORY="+harnessPass, "TENSORBENCH_CHECK=off", memprobe.ReportFileVariable+"="+file)
	if err != nil {
		return blame(err)
	}
	defer w.stop()
	w.timeout = max(w.timeout, g.Budget) // a request is many runs, and ctx ends it in time
	for _, req := range requests {
		_ = os.Remove(file)
		req.Pattern = exactPattern(b.nameOn(side))
		r, err := w.request(ctx, req)
		switch {
		case err != nil:
			return blame(err)
		case len(r.Failures) > 0:
			b.fail(side, "in the memory pass: "+w.side.relative(r.Failures[0].Message))
			return errBenchmark
		case len(r.Benchmarks) == 0:
			b.fail(side, "it gave no result in the memory pass: it must not skip at random, and its name must be the same in every run")
			return errBenchmark
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		var answer memprobe.Report
		if err := json.Unmarshal(data, &answer); err != nil {
			return err
		}
		if req.Memory == worker.MeasureLeaks {
			answer.Peak = report.Peak
		}
		*report = answer
	}
	return nil
}
