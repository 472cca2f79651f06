package gate

import (
	"testing"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
	"github.com/tensorbench/tensorbench/results"
)

func TestAChangeUnderTheFloorNeedsNoRulingOut(t *testing.T) {
	row := results.Row{Gated: true, Verdict: results.Inconclusive}
	for base, want := range map[float64]float64{0: 0.2, 40: 0.4, 4000: 0.2} {
		e := verdict.Evidence{Rule: rule.Rule{RuleOut: 0.2, Floor: 16}, Estimate: stats.Estimate{Base: base}}
		if got := demandOn(row, plan.Reading{Evidence: e}); got != want {
			t.Errorf("from %v B/op, it must rule out %v, want %v", base, got, want)
		}
	}
}
