package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench/process"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// describeRun notes what is compared, before any benchmark can write to the copies.
func (g *gate) describeRun(ctx context.Context) (run *record.Run, err error) {
	trees := g.snapshot.Trees
	run = &record.Run{Base: trees[plan.Base].Commit, Head: trees[plan.Head].Commit, Time: time.Now().UTC().Truncate(time.Second), Shard: g.Shard, Counter: g.Counter, RuleOut: g.Demand.String()}
	run.WantImprovement, run.Narrowed = g.Gain, g.narrowed
	for _, p := range slices.Concat(g.catalog.Programs, g.catalog.Benchmarks, g.catalog.Tests) {
		for side, version := range [2]*string{&run.BaseToolchain, &run.Toolchain} {
			if t := p.Targets[side]; t != nil && (*version == "" || !p.Nested) {
				*version = t.Toolchain.Version
			}
		}
	}
	run.Toolchain, run.BaseToolchain = cmp.Or(run.Toolchain, run.BaseToolchain), cmp.Or(run.BaseToolchain, run.Toolchain)
	named := g.Packages
	if len(named) == 0 {
		named = []string{"./..."}
	}
	run.Settings = strings.Join(slices.Concat([]string{"--bench", plan.ShellQuote(g.Bench)}, g.judgingFlags(g.Memory, g.Counter != ""), named), " ")
	if g.AllowRemoved {
		run.Settings = "--allow-removed " + run.Settings
	}
	digest := sha256.New()
	for _, name := range g.snapshot.Changes {
		if affectsVerdict(name) {
			content, _ := checkout.Digest(filepath.Join(trees[plan.Head].Root, name)) // a deleted file has none
			fmt.Fprintf(digest, "%q %x\n", name, content)
		}
	}
	if run.Source = fmt.Sprintf("%.8x", digest.Sum(nil)); g.Head != "" {
		return run, nil
	}
	if run.Head, err = g.snapshot.Repo.Commit(ctx, "HEAD"); err != nil {
		return nil, err
	}
	edited, untracked, err := g.snapshot.Repo.Status(ctx)
	run.Dirty = len(edited) > 0 || slices.ContainsFunc(untracked, affectsVerdict)
	return run, err
}

// affectsVerdict leaves out the logs and results that a CI job writes into the tree, which differ from shard to shard.
func affectsVerdict(name string) bool {
	return checkout.IsSource(name) || path.Base(name) == policy.FileName
}

// record applies the policy, and adds what only measuring has shown.
func (g *gate) record(run *record.Run, findings []*finding) *record.Record {
	var (
		rows       []results.Row
		details    []record.Detail
		unfinished []*finding
	)
	procs, units := 0, map[string]benchtext.Unit{}
	run.Seconds = map[string]float64{}
	for _, f := range findings {
		if f.Test == nil && !f.Package.Program {
			procs = max(procs, g.procs(f.Package))
		}
		maps.Copy(units, g.pool.Units(f.Package))
		if key := f.Package.Path + "." + f.Function(plan.Head); f.spent > 0 {
			run.Seconds[key] = math.Round(1000*(run.Seconds[key]+f.spent.Seconds())) / 1000
		}
		own := g.policy.Apply(f.Package.Path, f.Name(), f.rows, f.Reached(), time.Now())
		for i := range own {
			if own[i].Evidence = cmp.Or(own[i].Evidence, results.Measured); i >= len(f.readings) {
				continue
			}
			own[i].RuleOut = demandOn(own[i], f.readings[i])
			d := g.detail(f, i, own[i])
			if own[i].Verdict == results.Regressed {
				d.Accept, d.Remark = g.policy.Acceptance(f.Package.Path, f.Name(), own[i], own), own[i].Note
				own[i].Note = joinLines(f.explained[i].Note, own[i].Note, "to reproduce: "+g.reproduce(f.Case, own[i].Unit))
			}
			if own[i].Verdict == results.Improved {
				own[i].Note = joinLines(f.explained[i].Note, own[i].Note)
			}
			if d.Samples != nil || d.Executes != nil || d.Heap != nil || d.Causes != nil || d.Reasons != nil || d.Declared != nil || d.Sizes != nil || d.Latency != nil {
				details = append(details, d)
			}
		}
		if f.Unequal == "" && slices.ContainsFunc(own, func(row results.Row) bool { return row.Gated && row.Verdict == results.Inconclusive }) {
			unfinished = append(unfinished, f)
		}
		rows = append(rows, own...)
	}
	run.Machine, run.Better = record.MachineOf(g.machine(), cmp.Or(procs, runtime.GOMAXPROCS(0))), benchtext.Directions(units)
	if len(unfinished) > 0 {
		run.Unfinished = &record.Unfinished{Benchmarks: len(unfinished), Command: g.finish(unfinished)}
	}
	return &record.Record{Comparison: record.Sum(rows, g.log.Warnings()), Run: run, Details: details}
}

// demandOn returns what a row's bound must be below, or 0 if its verdict is enough.
func demandOn(row results.Row, r plan.Reading) float64 {
	switch {
	case row.Gated && row.Verdict == results.Inconclusive:
		if base := math.Abs(r.Estimate.Base); r.Rule.RuleOut > 0 && base > 0 {
			return max(r.Rule.RuleOut, r.Rule.Floor/base) // a change under the floor needs no ruling out
		}
		return r.Rule.RuleOut
	case row.Excuse == results.Accepted && (r.Unbounded || !r.Rule.Proves(r.Estimate)):
		return r.Rule.RuleOut
	}
	return 0
}

// procs returns the suffix of a package's names. One that has not run would have had the gate's own.
func (g *gate) procs(p *plan.Package) int {
	return cmp.Or(g.pool.Procs(p), p.Procs, runtime.GOMAXPROCS(0))
}

func (g *gate) machine() map[string][]string {
	if printed := g.pool.Machine(); printed != nil {
		return printed
	}
	return process.ThisMachine()
}

// detail returns the evidence behind one of the rows.
func (g *gate) detail(f *finding, i int, row results.Row) record.Detail {
	reading := f.readings[i]
	d := record.Detail{Key: record.KeyOf(row), Explanation: f.explained[i].Explanation, Heap: reading.Heap}
	if rule.Percentile(row.Unit) == 99 {
		d.Latency = f.latency
	}
	if reading.Rule.Gated {
		var bases, heads []float64
		for _, pair := range slices.Concat(reading.Groups...) {
			bases, heads = append(bases, pair.Base), append(heads, pair.Head)
		}
		d.Samples = record.SamplesOf(bases, heads)
	}
	head := f.Package.Targets[plan.Head]
	switch fn := head.Function(f.Function(plan.Head)); {
	case fn == nil || row.Verdict != results.Regressed && row.Verdict != results.Failed:
	case f.Test != nil:
		d.Declared = new(g.placeOf(f.Test.Executes[0]))
	default:
		d.Declared = &record.Place{File: head.Tree.Slashed(fn.File), Line: fn.Line}
	}
	return d
}
