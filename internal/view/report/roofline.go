package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/tensorbench/tensorbench/internal/analysis/roofline"
	"github.com/tensorbench/tensorbench/internal/view/table"
)

// Roofline writes the machine's limits, and each workload's share of its own.
func Roofline(w io.Writer, r *roofline.Roofline, format Format) error {
	if format == JSON {
		return writeJSON(w, r)
	}
	p, l := &page{format: format}, r.Limits
	all := plural(l.Cores, "core")
	limits := &table.Table{Header: []string{"limit", "size", "one core", all}, Right: []int{1, 2, 3}}
	compute := func(name string, r roofline.Rate) {
		limits.Add("compute, "+name, "", quantity(r.OneCore, "FLOP/s")+"FLOP/s", quantity(r.AllCores, "FLOP/s")+"FLOP/s")
	}
	compute("float64", l.FLOPs)
	compute("float32", l.FLOPs32)
	for _, level := range l.Levels {
		size := ""
		if level.Bytes > 0 {
			size = quantity(float64(level.Bytes), "B")
		}
		limits.Add(level.Name, size, quantity(level.Bandwidth.OneCore, "B/s")+"/s", quantity(level.Bandwidth.AllCores, "B/s")+"/s")
	}
	p.table(strings.TrimPrefix(l.CPU+", with "+l.Instructions, ", "), limits)

	for _, group := range groupBy(r.Workloads, func(w roofline.Workload) string { return w.Package }) {
		t := &table.Table{Header: []string{"benchmark", "B/s", "FLOP/s", "FLOP/B", "limit", "of one core", "of " + all}, Right: []int{1, 2, 3, 5, 6}}
		for _, w := range group {
			intensity := "-"
			if w.BytesPerSecond > 0 {
				intensity = fmt.Sprintf("%.3g", w.FLOPsPerSecond/w.BytesPerSecond)
			}
			t.Add(w.Name, quantity(w.BytesPerSecond, "B/s"), quantity(w.FLOPsPerSecond, "FLOP/s"), intensity, w.Bound,
				unsignedPercent(w.Share.OneCore), unsignedPercent(w.Share.AllCores))
		}
		p.table(group[0].Package, t)
	}
	p.warnings(r.Warnings)
	return p.writeTo(w)
}
