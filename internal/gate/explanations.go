package gate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/explain"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

// explain finds the reasons of each regression and improvement. Profiles get a fifth of the budget's length.
func (g *gate) explain(ctx context.Context, findings []*finding) error {
	var snapshots []*plan.Snapshot
	moves := map[*plan.Snapshot][]explain.Finding{}
	for _, f := range findings {
		move := explain.Finding{Case: f.Case, Timing: f.timing, Counts: f.counted}
		for i, row := range f.rows {
			switch e := f.readings[i].Estimate; {
			case !record.HasMoved(row):
			case f.Test != nil:
				f.explained[i].Note = g.describeTest(f.Test)
			case f.timing != nil && g.Profiles != "":
				f.explained[i] = explain.Row{Unit: row.Unit, Improved: row.Verdict == results.Improved, Ratio: math.Max(e.Head/e.Base, e.Base/e.Head), Growth: math.Abs(e.Head - e.Base)}
				move.Rows = append(move.Rows, &f.explained[i])
			}
		}
		if s := f.Package.Snapshot; len(move.Rows) > 0 {
			if moves[s] = append(moves[s], move); !slices.Contains(snapshots, s) {
				snapshots = append(snapshots, s)
			}
		}
	}
	for _, s := range snapshots {
		explainer := &explain.Explainer{Request: g.Request, Snapshot: s, Compiler: g.builder, Workers: g.pool, Clock: g.clock, Log: g.log, Folder: g.Profiles}
		if err := explainer.Explain(ctx, moves[s], g.Budget/5/time.Duration(len(snapshots))); err != nil {
			return err
		}
	}
	return nil
}

// lacksReason reports whether a row has moved, and nothing says why.
func (f *finding) lacksReason(i int) bool {
	return record.HasMoved(f.rows[i]) && f.Test == nil && f.rows[i].Note == "" && len(f.explained[i].Reasons) == 0
}

// nameEdits says for each row without a reason which edited functions it executes. A trace takes far less time than a profile.
func (g *gate) nameEdits(ctx context.Context, findings []*finding, edited []*plan.Declaration) error {
	var cases []*plan.Case
	for _, f := range findings {
		for i := range f.rows {
			if f.lacksReason(i) && !slices.Contains(cases, f.Case) {
				cases = append(cases, f.Case)
			}
		}
	}
	if len(cases) == 0 || len(edited) == 0 {
		return nil
	}
	traced, err := g.trace(ctx, cases, plan.SpansOf(edited), false)
	if errors.Is(err, plan.ErrNoProbes) {
		return nil // the coverage has warned of that
	}
	for _, f := range findings {
		for i := range f.rows {
			if t := traced[f.Case]; t != nil && f.lacksReason(i) {
				g.addEdits(&f.explained[i], edited, t.Executed)
			}
		}
	}
	return err
}

func (g *gate) addEdits(row *explain.Row, edited []*plan.Declaration, executed []int) {
	const most = 8
	var lines []string
	for _, i := range executed {
		row.Executes = append(row.Executes, record.Function{Function: edited[i].FullName(), Place: g.placeOf(edited[i])})
		lines = append(lines, fmt.Sprintf("it executes the edited %s (%s)", edited[i].Name, g.placeOf(edited[i])))
	}
	if more := len(lines) - most; more > 0 {
		lines = append(lines[:most], fmt.Sprintf("and %d more", more))
	}
	row.Note = joinLines(append(lines, row.Note)...)
}

func joinLines(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}
