package gate

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench/startup"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/programs"
	"github.com/tensorbench/tensorbench/internal/gate/reach"
	"github.com/tensorbench/tensorbench/internal/gate/sample/program"
	"github.com/tensorbench/tensorbench/internal/verdict"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
	"github.com/tensorbench/tensorbench/results"
)

// choosePrograms keeps those that the policy and --bench select.
func (g *gate) choosePrograms() {
	var paths, folders []string
	g.catalog.Programs = slices.DeleteFunc(g.catalog.Programs, func(p *plan.Package) bool {
		t, name := p.Targets[plan.Head], programs.NameOf(p)
		folder := path.Join(".", t.Tree.Slashed(t.Dir+string(filepath.Separator)))
		paths, folders = append(paths, p.Path), append(folders, folder)
		return !g.policy.Measures(p.Path, folder) || !plan.Selects(g.Bench, name) || !g.heeds(p.Path, name)
	})
	if len(g.Packages) == 0 && g.Programs {
		g.log.WarnAlike(g.policy.UnusedPrograms(paths, folders))
	}
	if rule.IsOfProgram(g.Unit) {
		g.catalog.Benchmarks = nil
	}
}

// ownPrograms deals the programs to the shards. The libraries share a binary, so the last shard has them all.
func (g *gate) ownPrograms() (own []*plan.Package) {
	if g.Shard == nil {
		return g.catalog.Programs
	}
	dealt := 0
	for _, p := range g.catalog.Programs {
		shard := g.Shard.Count
		if p.Targets[plan.Head].Name == "main" {
			shard, dealt = 1+dealt%g.Shard.Count, dealt+1
		}
		if shard == g.Shard.Index {
			own = append(own, p)
		}
	}
	return own
}

// measurePrograms leaves half of the run's time to the benchmarks, if the change may reach any.
func (g *gate) measurePrograms(ctx context.Context) ([]*finding, error) {
	if _, limited := ctx.Deadline(); limited && slices.ContainsFunc(g.catalog.Benchmarks, (*plan.Package).Exposed) {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, plan.TimeLeft(ctx)/2)
		defer stop()
	}
	surveyor := &programs.Surveyor{Request: g.Request, Snapshot: g.snapshot, Log: g.log, Compare: reach.Comparer(), All: g.All}
	building, stop := context.WithTimeout(ctx, plan.TimeLeft(ctx)/4*3) // the rest is for timing what was built
	defer stop()
	surveyed, err := surveyor.Survey(building, g.ownPrograms())
	if err != nil {
		return nil, err
	}
	var cases []*plan.Case
	meter, sizes, byCase := &program.Meter{Subjects: map[*plan.Case]*startup.Subject{}}, map[*plan.Case]*plan.Evidence{}, map[*plan.Case]*programs.Program{}
	for _, p := range surveyed {
		cases, byCase[p.Case], meter.Subjects[p.Case], sizes[p.Case] = append(cases, p.Case), p, p.Startup, g.sizeOf(p)
	}
	s := g.newSampling(cases)
	if _, err := s.run(ctx, s.withOvertime(ctx, s.sampler(meter, max(g.Budget/4, 5*time.Second)), ofEarlyMeter)); err != nil {
		return nil, err
	}
	s.evidence = append(s.evidence, sizes)
	findings := s.findings()
	g.Overtime = g.Overtime && !s.fails()
	for _, f := range findings {
		f.startup = byCase[f.Case].Startup
		g.explainProgram(ctx, surveyor, byCase[f.Case], f)
	}
	return findings, nil
}

// sizeOf gives the exact row of a program's size. It stands for the rows of start-up too, where the change does not reach that.
func (g *gate) sizeOf(p *programs.Program) *plan.Evidence {
	base, head := p.Size(plan.Base), p.Size(plan.Head)
	if head == 0 {
		return nil
	}
	size := verdict.Evidence{Unit: rule.Size, Rule: g.ruleFor(p.Case, rule.Size), Added: base == 0, Estimate: stats.Estimate{Base: base, Head: head, N: 1}.Point()}
	if base == head {
		size.Estimate.P = 1
	}
	e := &plan.Evidence{Readings: []plan.Reading{{Evidence: size, Exact: true}}}
	for _, unit := range []string{rule.InitTime, rule.InitBytes} {
		if !p.ReachesStart() {
			e.Readings = append(e.Readings, plan.Reading{Evidence: verdict.Evidence{Unit: unit, Rule: g.ruleFor(p.Case, unit), Skipped: true}})
		}
	}
	return e
}

func (g *gate) explainProgram(ctx context.Context, surveyor *programs.Surveyor, p *programs.Program, f *finding) {
	for i, row := range g.policy.Apply(f.Package.Path, f.Name(), f.rows, false, time.Now()) {
		e := &f.explained[i]
		if row.Unit == rule.Size && row.Head != nil {
			e.Sizes = p.Sizes()
		}
		switch {
		case row.Verdict != results.Regressed || row.Base == nil || *row.Head <= *row.Base:
		case row.Unit == rule.Size:
			e.Reasons = surveyor.WhySize(ctx, p)
		default:
			e.Reasons = surveyor.WhyStart(p, row.Unit)
		}
		var lines []string
		for _, reason := range e.Reasons {
			lines = append(lines, reason.Placed())
		}
		e.Note = strings.Join(lines, "\n")
	}
}
