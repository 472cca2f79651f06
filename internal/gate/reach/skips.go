package reach

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// skippedIn returns the benchmarks that have begun and left nothing: no result, no failure and no sub-benchmark.
func skippedIn(o *plan.Outcome) (skipped []string) {
	for i, name := range o.Begun {
		isParent := i+1 < len(o.Begun) && strings.HasPrefix(o.Begun[i+1], name+"/")
		if !isParent && o.Results[name] == nil && o.Problem(name) == "" {
			skipped = append(skipped, name)
		}
	}
	return skipped
}

// findSkips asks why the head has left out a benchmark. Only -v says, and it can change what a benchmark does.
func (f *Finder) findSkips(ctx context.Context, probes []*probe) error {
	for _, p := range probes {
		head := p.sides[plan.Head]
		if head == nil || len(head.skipped) == 0 || !p.usable() {
			continue
		}
		job := f.job(p, plan.Head, worker.Request{Verbose: true, Skip: head.names})
		job.Watch = nil
		outcome, err := f.Workers.Run(ctx, job)
		if err != nil {
			return err
		}
		head.skips = outcome.Skips
	}
	return nil
}

// warnOfSkips names, once for each reason, the benchmarks of a package that neither side runs.
func (f *Finder) warnOfSkips(s *survey) {
	const mostNamed = 3
	var reasons []string
	names := map[string][]string{}
	for _, p := range s.probes {
		head, base := p.sides[plan.Head], p.sides[plan.Base]
		for i := 0; head != nil && i < len(head.skipped); i++ {
			name := head.skipped[i]
			reason, skips := head.skips[name]
			ranInBase := base != nil && slices.ContainsFunc(base.names, func(other string) bool { return strings.HasPrefix(other+"/", name+"/") })
			if !skips || ranInBase {
				continue
			}
			if reason = plan.FirstLines(reason, 1); names[reason] == nil {
				reasons = append(reasons, reason)
			}
			names[reason] = append(names[reason], name)
		}
	}
	for _, reason := range reasons {
		named := strings.Join(names[reason][:min(len(names[reason]), mostNamed)], ", ")
		if len(names[reason]) > mostNamed {
			named += " and more"
		}
		f.Log.Warn("skipped on both sides, and so not tested: %s of %s: %s; if it needs a flag, --test-arg passes one", named, s.Path, cmp.Or(reason, "no reason is given"))
	}
}
