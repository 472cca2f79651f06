package report

import (
	"fmt"

	"github.com/tensorbench/tensorbench/internal/analysis/scaling"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/view/table"
)

// growthTable shows the fits of time, and those of memory that changed. It is nil if there are none.
func growthTable(sweeps []record.Sweep, compared bool) *table.Table {
	t := &table.Table{Header: []string{"sweep", "unit", "sizes", "growth", "residual"}, Right: []int{4}}
	if compared {
		t.Header = append(t.Header, "in the base")
	}
	for _, s := range sweeps {
		if s.Unit != rule.Time && !s.Changed {
			continue
		}
		before := "-"
		if s.Base != nil {
			before = scaling.Growth(s.Base)
		}
		t.Add(s.Name, s.Unit, fmt.Sprintf("%.0f to %.0f", s.Sizes[0], s.Sizes[len(s.Sizes)-1]), scaling.Growth(s.Head), unsignedPercent(s.Head.Residual), before)
	}
	if len(t.Rows) == 0 {
		return nil
	}
	return t
}

func complexityChanges(sweeps []record.Sweep) (items []item) {
	for _, s := range sweeps {
		if s.Changed {
			items = append(items, item{title: fmt.Sprintf("complexity changed: %s %s %s grew as %s, and now as %s", s.Package, s.Name, s.Unit, scaling.Growth(s.Base), scaling.Growth(s.Head))})
		}
	}
	return items
}
