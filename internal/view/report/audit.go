package report

import (
	"fmt"
	"io"
	"path"

	"github.com/tensorbench/tensorbench/internal/gate/audit"
	"github.com/tensorbench/tensorbench/internal/view/table"
)

// Audit writes what an audit has found, and ends with a summary.
func Audit(w io.Writer, r *audit.Report, format Format) error {
	if format == JSON {
		return writeJSON(w, r)
	}
	p := &page{format: format}
	t := &table.Table{Header: []string{"package", "functions", "executed by a benchmark", "share"}, Right: []int{1, 2, 3}}
	functions, executed := 0, 0
	for _, c := range r.Coverage {
		functions, executed = functions+c.Functions, executed+c.Executed
		t.Add(c.Package, fmt.Sprint(c.Functions), fmt.Sprint(c.Executed), fmt.Sprintf("%.0f%%", 100*float64(c.Executed)/float64(c.Functions)))
	}
	summary := fmt.Sprintf("%d of %s %s a flaw", len(r.Flaws), plural(r.Benchmarks, "benchmark"), byNumber(len(r.Flaws), "has", "have"))
	if functions > 0 {
		p.table("", t)
		summary += fmt.Sprintf("; %d of %s %s executed", executed, plural(functions, "function"), byNumber(executed, "is", "are"))
	}
	var repeats, flaws []item
	for _, b := range r.Repeats {
		other := b.Of.Name
		if b.Of.Package != b.Package {
			other = b.Of.Package + " " + other
		}
		repeats = append(repeats, item{title: fmt.Sprintf("repeat: %s %s executes the same lines of your code as %s, at the same cost", b.Package, b.Name, other)})
	}
	for _, f := range r.Flaws {
		where := f.Package
		if f.File != "" {
			where = f.String()
		}
		flaws = append(flaws, item{fmt.Sprintf("%s: %s: %s", where, shortName(f.Name), f.Kind), f.Note})
	}
	plants, named := plantItems(r.Plants)
	if len(plants) > 0 {
		summary += fmt.Sprintf("; the gate named %d of %s", named, plural(len(plants), "plant"))
	}
	p.list(repeats)
	p.warnings(r.Warnings)
	p.list(flaws)
	p.list(plants)
	p.headline("Audit: " + summary)
	return p.writeTo(w)
}

func plantItems(plants []audit.Plant) (items []item, named int) {
	for _, plant := range plants {
		title := fmt.Sprintf("%s (%s)", path.Base(plant.Function), plant.Place)
		if plant.Benchmark != nil {
			title += fmt.Sprintf(", slowed to cost %s %s", plant.Benchmark.Name, signedPercent(plant.Cost))
		}
		outcome := "missed: "
		if plant.Named {
			outcome, named = "named: ", named+1
		}
		items = append(items, item{outcome + title, plant.Note})
	}
	return items, named
}
