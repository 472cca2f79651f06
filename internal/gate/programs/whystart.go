package programs

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// WhyStart says why initialisation takes more time or memory.
func (s *Surveyor) WhyStart(p *Program, unit string) []record.Reason {
	q := s.inquire(p)
	cost := func(side int) func(string) float64 {
		return func(path string) float64 {
			if p.graphs[side][path] == nil {
				return 0
			}
			if p.graphs[side][path].Name == "main" {
				path = "main"
			}
			least := p.Startup.Probes[side].Least[path]
			return map[string]float64{rule.InitTime: least.Seconds, rule.InitBytes: least.Bytes}[unit]
		}
	}
	growth := func(path string) float64 { return cost(plan.Head)(path) - cost(plan.Base)(path) }
	weigh := func(reason record.Reason, subject string, packages []string) weighed {
		reason.Text = subject + describeStart(unit, sum(packages, cost(plan.Base)), sum(packages, cost(plan.Head)))
		return weighed{reason, sum(packages, growth)}
	}
	var all []weighed
	origins, explained := q.origins(), map[string]bool{}
	for _, o := range origins {
		w := weigh(o.Reason, o.Text+": its init", o.packages)
		if in := mostIn(o.packages, growth); o.Kind != record.Dependency || len(o.packages) > 1 {
			w.Text += in
		}
		all = append(all, w)
		for _, path := range o.packages {
			explained[path] = true
		}
	}
	total := sum(q.head.paths(), growth)
	for _, path := range q.head.paths() {
		if !explained[path] && growth(path) > total/20 {
			reason := q.editBehind(path, origins)
			all = append(all, weigh(reason, reason.Text+"the init of "+path, []string{path}))
		}
	}
	return largest(all)
}

func describeStart(unit string, base, head float64) string {
	verb, show := " allocates ", inBytes
	if unit == rule.InitTime {
		verb, show = " takes ", func(seconds float64) string {
			rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.2g", 1000*seconds), 64)
			return fmt.Sprint(rounded, " ms")
		}
	}
	if base == 0 {
		return verb + show(head)
	}
	return verb + show(head) + ", was " + show(base)
}

// editBehind finds what has changed for a package's initialisation: its own code at start-up, or else the nearest code that it may call.
func (q *inquiry) editBehind(path string, origins []origin) record.Reason {
	for _, near := range q.head.below(path, func(string) bool { return true }) {
		if n := q.head[near]; n.own && q.Package.Affected[near] {
			if edits := q.edits(n); len(edits) > 0 {
				e := edits[max(slices.IndexFunc(edits, func(e edit) bool { return e.atStart }), 0)]
				return record.Reason{Kind: record.Edit, Text: "with " + e.name + " as it is here, ", Place: e.Place}
			}
		}
		for _, o := range origins {
			if slices.Contains(o.packages, near) {
				o.Text += ": "
				return o.Reason
			}
		}
	}
	return record.Reason{Kind: record.Growth}
}
