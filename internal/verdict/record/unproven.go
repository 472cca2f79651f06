package record

import (
	"cmp"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// Unproven returns the rows of the gate that have not ruled out the slowdown that is demanded of them, each with its RuleOut.
func (r *Record) Unproven() (rows []results.Row) {
	if r.Run == nil || r.Run.RuleOut == "off" {
		return nil
	}
	for _, row := range r.Benchmarks {
		switch {
		case row.Gated && row.Verdict == results.Inconclusive:
			row.RuleOut = cmp.Or(row.RuleOut, rule.DefaultRuleOut)
		case row.Excuse != results.Accepted || row.RuleOut == 0:
			continue
		}
		if row.Bound == nil || *row.Bound > row.RuleOut {
			rows = append(rows, row)
		}
	}
	return rows
}

// Demand replaces what the gate has demanded of its inconclusive rows.
func (r *Record) Demand(d rule.Demand) {
	r.Run.RuleOut = d.String()
	for i := range r.Benchmarks {
		switch row := &r.Benchmarks[i]; {
		case row.Gated && row.Verdict == results.Inconclusive:
			row.RuleOut = d.Share
		case row.RuleOut > 0:
			row.RuleOut = max(row.RuleOut, d.Share)
		}
	}
}

// WantsImprovement is false for one of several shards, which cannot tell.
func (r *Record) WantsImprovement() bool {
	return r.Run != nil && r.Run.WantImprovement > 0 && (r.Run.Shard == nil || r.Run.Shard.Count == 1)
}

// LacksImprovement reports whether an improvement was wanted, and no row surely has it.
func (r *Record) LacksImprovement() bool {
	best, ok := r.SurestGain()
	return r.WantsImprovement() && (!ok || -*best.Bound < r.Run.WantImprovement)
}

// SurestGain returns the measured, gated row with the lowest bound. A change of memory counts only if it has improved, as it has a floor.
func (r *Record) SurestGain() (best results.Row, ok bool) {
	for _, row := range r.Benchmarks {
		timed := rule.IsTime(row.Unit) && row.Verdict == results.Unchanged && row.Floor == 0
		switch {
		case !row.Gated || row.Bound == nil || row.Change == nil || Skipped(row):
		case row.Verdict != results.Improved && !timed:
		case !ok || *row.Bound < *best.Bound:
			best, ok = row, true
		}
	}
	return best, ok
}
