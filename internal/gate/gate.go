// Package gate compares the benchmarks of two revisions. It wires these stages, each a package below it:
//
//	snapshot    copies both sides, and lists the files that differ
//	catalog     finds the modules, the packages and their benchmark functions
//	programs    builds the programs that the change reaches, for their size and start-up
//	reach       lists the benchmarks, and finds those that the change gets to
//	equalwork   gives both sides one version of each benchmark that the change edits
//	coverage    finds the edited functions that no benchmark executes
//	standin     finds tests that execute those, if they are asked for
//	sample      measures the benchmarks and tests: counts and memory if they are asked for, and then timing
//	explain     profiles what has regressed or improved
//	production  weighs what was found by a profile from production
//
// They share build, which makes binaries, and bench, which runs them.
// Package verdict turns their evidence into rows.
package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench/process"
	"github.com/tensorbench/tensorbench/internal/gate/build"
	"github.com/tensorbench/tensorbench/internal/gate/catalog"
	"github.com/tensorbench/tensorbench/internal/gate/coverage"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/reach"
	"github.com/tensorbench/tensorbench/internal/gate/snapshot"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/sys/proc"
	"github.com/tensorbench/tensorbench/internal/sys/scratch"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// Options describe one run of the gate. A Timeout of 0 is derived from Budget.
type Options struct {
	plan.Request
	Thresholds rule.Thresholds
	Budget     time.Duration // for all sampling
	Overtime   bool          // goes on after the Budget, unless the policy gives one, for rows that have not met the Demand
	MaxTime    time.Duration // for the whole run; 0 is no limit
	Demand     rule.Demand
	rule.Goals
	All          bool // measures what the change does not reach, too
	AllowRemoved bool
	AsWritten    bool                // compares edited benchmarks as each side has them
	Memory       bool                // adds the peak and leak rows
	Counter      string              // adds the rows of instructions, if set
	PolicyFile   string              // empty means the repository's own, if it has one
	Profiles     string              // the folder for the profiles of regressions; empty takes none
	Production   string              // a CPU profile; empty means each default.pgo
	Cache        string              // the folder for what probes have learnt; empty keeps nothing
	Progress     func(plan.Progress) // may be nil

	Shard     *record.Shard      // nil means the whole run; the gate fills in its Plan
	Durations map[string]float64 // an earlier run's Seconds, which balance the shards

	// NoPolicy leaves out the policy file and the commits' trailers.
	NoPolicy bool
	// FromPolicy says which settings the user has left to the policy. It always names the packages, if the request has none.
	FromPolicy struct{ Budget, Memory, Counter, Tests bool }

	// Unit, if set, is the only one that is gated, so no time is spent on settling others.
	Unit string
}

// Outcome is a verdict and the samples behind it.
type Outcome struct {
	*record.Record
	Text [2][]byte // both sides as benchmark text
}

// gate is what the stages of one run share.
type gate struct {
	Options
	policy      *policy.Policy
	log         *plan.Log
	clock       plan.Clock
	snapshot    *plan.Snapshot
	catalog     *plan.Catalog
	builder     *build.Builder
	tracer      *coverage.Tracer
	pool        *process.Pool
	plain       *process.GoTest
	throttled   time.Duration // before the run
	ignoring    bool          // the policy has left out a benchmark
	narrowed    string        // the arguments that leave out benchmarks
	hasPrograms bool          // it has rows without any benchmark
}

// Run compares the head with its base. A benchmark that fails is
// a row of the outcome; an error means that there is no verdict at all.
func Run(ctx context.Context, opts Options) (*Outcome, error) { return run(ctx, opts, snapshot.Take) }

func run(ctx context.Context, opts Options, take snapshotter) (outcome *Outcome, err error) {
	opts.Programs = opts.Unit == "" || rule.IsOfProgram(opts.Unit)
	err = open(ctx, opts, take, func(ctx context.Context, g *gate) error {
		outcome, err = g.decide(ctx)
		return err
	})
	return outcome, err
}

func (g *gate) decide(ctx context.Context) (*Outcome, error) {
	run, err := g.describeRun(ctx)
	if err != nil {
		return nil, err
	}
	inProduction, err := g.readProduction()
	if err != nil {
		return nil, err
	}
	programs, err := g.measurePrograms(ctx)
	if err != nil {
		return nil, err
	}
	g.hasPrograms = len(programs) > 0 || g.Shard != nil && len(g.catalog.Programs) > 0
	cases, err := g.find(ctx)
	if err == nil {
		cases, err = g.equalise(ctx, cases)
	}
	var coverage covered
	if err == nil {
		coverage, err = g.cover(ctx, cases)
	}
	if plan.IsLate(ctx) {
		cases, coverage, err = g.notRun(), covered{}, nil
	}
	var dependencies []record.Module
	if err == nil {
		dependencies, err = g.dependencies(ctx, cases, programs)
	}
	if err != nil {
		return nil, err
	}
	sampling := g.newSampling(cases)
	if err := sampling.measure(ctx, g.Budget, g.Memory); err != nil {
		return nil, err
	}
	g.pool.Close()
	g.judgeExits(cases)
	findings := sampling.findings()
	tests, err := g.compareTests(ctx, coverage)
	if err != nil && plan.IsLate(ctx) {
		tests, err = g.testsNotRun(coverage), nil
	}
	all := slices.Concat(findings, tests)
	if err == nil {
		err = plan.UnlessLate(ctx, g.explain(ctx, all))
	}
	if err == nil && g.Unit == "" {
		err = plan.UnlessLate(ctx, g.nameEdits(ctx, findings, coverage.edited))
	}
	if err != nil {
		return nil, err
	}
	if plan.IsLate(ctx) {
		g.log.Warn("the run was cut short at its --max-time of %v; raise that, or narrow --bench", g.MaxTime)
	}
	g.warnOfMishaps(all)
	g.warnOfMachine()
	g.warnOfImprecision(findings)
	g.warnOfEditedRules(cases)
	outcome := &Outcome{g.record(run, slices.Concat(all, programs)), g.text(slices.Concat(findings, programs))}
	outcome.Dependencies = dependencies
	g.addCoverage(outcome.Record, coverage, tests)
	inProduction.Weigh(outcome.Record)
	return outcome, fullDisk(outcome.Record)
}

type snapshotter func(context.Context, *checkout.Repo, plan.Request, string, *plan.Log) (*plan.Snapshot, error)

// open copies and lists both sides, does the work, and leaves nothing behind.
func open(ctx context.Context, opts Options, take snapshotter, work func(context.Context, *gate) error) (err error) {
	ctx, stop := withMaxTime(ctx, opts.MaxTime)
	defer stop()
	defer func() { err = explainFullDisk(explainLateness(ctx, opts.MaxTime, err)) }()
	g := &gate{Options: opts, policy: new(policy.Policy), log: &plan.Log{Show: opts.Progress}, clock: proc.StartClock(ctx)}
	g.narrowed = narrowing(opts.Request)
	if err := cmp.Or(plan.CheckPattern(g.Bench), g.chooseCounter(ctx)); err != nil {
		return err
	}
	repo, err := checkout.Open(ctx, g.Dir)
	if err != nil {
		return err
	}
	folder, err := scratch.Open(repo.Root)
	if err != nil {
		return err
	}
	defer folder.Close()
	if g.snapshot, err = take(ctx, repo, g.Request, folder.Path, g.log); err != nil {
		return err
	}
	if err := g.loadPolicy(ctx); err != nil {
		return err
	}
	if err := plan.CheckTestArgs(g.TestArgs); err != nil {
		return err
	}
	g.Timeout = cmp.Or(g.Timeout, max(g.Budget/2, 10*time.Second))
	if g.catalog, err = catalog.Read(ctx, g.snapshot, g.Request, g.log); err != nil {
		return err
	}
	g.catalog.Benchmarks, g.catalog.Tests = keepFunctions(g.catalog.Benchmarks, g.heeds), keepFunctions(g.catalog.Tests, g.heeds)
	g.catalog.Benchmarks = forEachProcs(g.catalog.Benchmarks, g.CPU)
	g.choosePrograms()
	g.builder = build.New(slices.Concat(g.catalog.Benchmarks, g.catalog.Tests), g.BuildFlags, g.snapshot.Changes)
	g.pool = process.NewPool(repo.Root, g.TestFlags(), g.builder, g.clock, g.log)
	g.throttled = proc.Throttled()
	defer g.pool.Close()
	g.tracer = &coverage.Tracer{Snapshot: g.snapshot, Builder: g.builder, Workers: g.pool, Log: g.log, Bench: g.Bench}
	return work(ctx, g)
}

func (g *gate) finder() *reach.Finder {
	return &reach.Finder{
		Request: g.Request, Snapshot: g.snapshot, Compiler: g.builder, Workers: g.pool, GoTest: g.goTest(), Clock: g.clock, Log: g.log,
		Policy: g.policy, All: g.All, Budget: g.Budget, Cache: g.Cache,
	}
}

// find returns all cases, also those of other shards.
func (g *gate) find(ctx context.Context) ([]*plan.Case, error) {
	finder := g.finder()
	if g.Shard != nil {
		finder.Divide = g.divide
	}
	cases, err := finder.Find(ctx, g.catalog.Benchmarks)
	cases = slices.DeleteFunc(cases, func(c *plan.Case) bool { return c.Name() != "" && !g.heeds(c.Package.Path, c.Name()) })
	if err == nil && !g.Tests && !g.hasPrograms && !slices.ContainsFunc(cases, func(c *plan.Case) bool { return !c.Broken }) {
		err = g.nothingRan()
	}
	return cases, err
}
