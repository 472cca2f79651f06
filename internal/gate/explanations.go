package gate

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/explain"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/results"
)

// explain finds the reasons of each regression. Profiles get a fifth of the budget's length.
func (g *gate) explain(ctx context.Context, findings []*finding) error {
	var snapshots []*plan.Snapshot
	regressions := map[*plan.Snapshot][]explain.Finding{}
	for _, f := range findings {
		regression := explain.Finding{Case: f.Case, Timing: f.timing, Counts: f.counted}
		for i, row := range f.rows {
			if e := f.readings[i].Estimate; row.Verdict == results.Regressed && f.Test != nil {
				f.explained[i].Note = g.describeTest(f.Test)
			} else if row.Verdict == results.Regressed && f.timing != nil && g.Profiles != "" {
				f.explained[i] = explain.Row{Unit: row.Unit, Ratio: math.Max(e.Head/e.Base, e.Base/e.Head), Growth: e.Head - e.Base}
				regression.Rows = append(regression.Rows, &f.explained[i])
			}
		}
		if s := f.Package.Snapshot; len(regression.Rows) > 0 {
			if regressions[s] = append(regressions[s], regression); !slices.Contains(snapshots, s) {
				snapshots = append(snapshots, s)
			}
		}
	}
	for _, s := range snapshots {
		explainer := &explain.Explainer{Request: g.Request, Snapshot: s, Compiler: g.builder, Workers: g.pool, Clock: g.clock, Log: g.log, Folder: g.Profiles}
		if err := explainer.Explain(ctx, regressions[s], g.Budget/5/time.Duration(len(snapshots))); err != nil {
			return err
		}
	}
	return nil
}

func joinLines(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}
