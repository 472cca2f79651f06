package gate

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/explain"
	"github.com/tensorbench/tensorbench/results"
)

// explain adds its reasons to each regression, and the command that shows it again. Profiles get a fifth of the budget's length.
func (g *gate) explain(ctx context.Context, findings []*finding) error {
	var regressions []explain.Finding
	for _, f := range findings {
		regression := explain.Finding{Case: f.Case, Timing: f.timing, Counts: f.counted}
		for i, row := range f.rows {
			if e := f.readings[i].Estimate; row.Verdict == results.Regressed && f.Test != nil {
				f.explained[i].Note = g.describeTest(f.Test)
			} else if row.Verdict == results.Regressed && f.timing != nil && g.Profiles != "" {
				f.explained[i] = explain.Row{Unit: row.Unit, Ratio: math.Max(e.Head/e.Base, e.Base/e.Head)}
				regression.Rows = append(regression.Rows, &f.explained[i])
			}
		}
		regressions = append(regressions, regression)
	}
	explainer := &explain.Explainer{Request: g.Request, Snapshot: g.snapshot, Compiler: g.builder, Workers: g.pool, Clock: g.clock, Log: g.log, Folder: g.Profiles}
	err := explainer.Explain(ctx, regressions, g.Budget/5)
	for _, f := range findings {
		for i, row := range f.rows {
			if row.Verdict == results.Regressed {
				f.rows[i].Note = joinLines(f.explained[i].Note, row.Note, "to reproduce: "+g.reproduce(f.Case, row.Unit))
			}
		}
	}
	return err
}

func joinLines(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}
