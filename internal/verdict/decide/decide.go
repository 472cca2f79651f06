// Package decide says what the pairs so far have shown of each row: that it is not slower, is a suspect, has regressed or has improved.
//
// Every row is first screened with cheap pairs. It is unchanged once a one-sided t-test rules out a
// slowdown past its threshold. A slowdown passes only by its own row's mistake, so that test has the whole error rate.
//
// A row that looks slower is a suspect. Only fresh, longer pairs can make it regress, and one at full length must agree. Any of the k suspects
// could raise a false alarm, so each is tested two-sided at the error rate over k. Becoming a suspect decides nothing, and so costs none of it.
//
// Both tests are repeated as pairs come in, at the looks of looks.go. A row's variance is shrunk towards that of its like.
package decide

import (
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Design is what is known of a meter's noise beforehand.
type Design struct {
	// Screening and Confirming are the pairs before the first look of each test.
	Screening, Confirming int
	// Checked says that short pairs may miss the steady state, so that no row is unchanged without a long one.
	Checked bool
	// Prior is the spread that a row is taken to have before its own pairs show one.
	Prior stats.Spread
}

// Test holds the rows that share an error rate.
type Test struct {
	Design
	Alpha float64
	// Exhaustive keeps every row open until the last look, which is two-sided.
	Exhaustive bool

	rows     []*Row
	suspects int
	common   map[kind]stats.Spread
}

// kind is what rows with a common spread share.
type kind struct{ unit, like string }

// NewRow adds a row. Rows of one unit that are measured in the same way have the same like.
func (t *Test) NewRow(unit, like string, r rule.Rule) *Row {
	row := &Row{Unit: unit, Rule: r, test: t, kind: kind{unit, like}}
	t.rows = append(t.rows, row)
	return row
}

// Look judges each open row. It is due after each wave of pairs.
func (t *Test) Look() {
	t.fitCommon()
	if t.Exhaustive {
		return
	}
	// All of a wave's suspects count before any is tested.
	for _, r := range t.rows {
		if r.Open() {
			r.suspect()
		}
	}
	for _, r := range t.rows {
		if r.Open() {
			r.look(false)
		}
	}
}

// Close takes the last look, with all of the error rate that is left. Nothing may be added after it.
func (t *Test) Close() {
	t.Look()
	for _, r := range t.rows {
		switch {
		case !r.Rule.Gated:
			r.describe()
		case t.Exhaustive:
			r.judgeBothWays()
		case r.Open():
			r.look(true)
		}
	}
}

func (t *Test) fitCommon() {
	spreads := map[kind][]stats.Spread{}
	for _, r := range t.rows {
		// A count of allocations repeats exactly or not at all, so one row says nothing of another.
		if s := r.screening(); s.Relative() && !r.Rule.Memory {
			spreads[r.kind] = append(spreads[r.kind], s.Spread)
		}
	}
	t.common = map[kind]stats.Spread{}
	for kind, all := range spreads {
		t.common[kind] = stats.Common(all)
	}
}

// gatedRows is the number that share the error rate of a claim that any of them could make.
func (t *Test) gatedRows() (n float64) {
	for _, r := range t.rows {
		if r.Rule.Gated && !r.Rule.Memory {
			n++
		}
	}
	return max(n, 1)
}
