package gate

import (
	"context"
	"fmt"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// withMaxTime leaves a little of the time for ending the processes and removing the copies.
func withMaxTime(ctx context.Context, maxTime time.Duration) (context.Context, context.CancelFunc) {
	if maxTime == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, maxTime-min(maxTime/10, 3*time.Second))
}

// explainLateness words the error of a run whose time was over before it knew its benchmarks.
func explainLateness(ctx context.Context, maxTime time.Duration, err error) error {
	if err != nil && plan.IsLate(ctx) {
		return fmt.Errorf("the --max-time of %v was over before the packages were listed: raise it, or name fewer packages", maxTime)
	}
	return err
}

// notRun stands for each benchmark that the change may reach, when the time is over before that is known.
func (g *gate) notRun() (cases []*plan.Case) {
	for _, p := range g.catalog.Benchmarks {
		for _, t := range p.Targets {
			if t == nil || !p.Exposed() {
				continue
			}
			for _, f := range t.Functions {
				counted := t != p.Targets[plan.Head] && p.Targets[plan.Head].Function(f.Name) != nil
				if !counted && plan.Narrow(g.Bench, f.Name) != "" {
					cases = append(cases, &plan.Case{Package: p, Names: [2]string{f.Name, f.Name}, NotRun: true})
				}
			}
		}
	}
	return cases
}
