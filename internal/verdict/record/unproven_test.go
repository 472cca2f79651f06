package record

import (
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

func TestWhichRowsAreUnproven(t *testing.T) {
	const open = results.Inconclusive
	for name, c := range map[string]struct {
		row  results.Row
		run  *Run
		want bool
	}{
		"never sampled":          {results.Row{Gated: true, Verdict: open}, &Run{}, true},
		"a wide bound":           {results.Row{Gated: true, Verdict: open, Bound: new(0.25)}, &Run{}, true},
		"a narrow bound":         {results.Row{Gated: true, Verdict: open, Bound: new(0.15)}, &Run{}, false},
		"its own demand":         {results.Row{Gated: true, Verdict: open, Bound: new(0.25), RuleOut: 0.3}, &Run{}, false},
		"under its floor":        {results.Row{Gated: true, Verdict: results.Unchanged, Bound: new(3.0)}, &Run{}, false},
		"waived":                 {results.Row{Verdict: open, Excuse: results.Waived}, &Run{}, false},
		"accepted, and not sure": {results.Row{Verdict: results.Regressed, Excuse: results.Accepted, Bound: new(0.9), RuleOut: 0.6}, &Run{}, true},
		"off":                    {results.Row{Gated: true, Verdict: open}, &Run{RuleOut: "off"}, false},
		"from compare":           {results.Row{Gated: true, Verdict: open}, nil, false},
	} {
		r := Record{Comparison: Sum([]results.Row{c.row}, nil), Run: c.run}
		if got := len(r.Unproven()) > 0; got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
