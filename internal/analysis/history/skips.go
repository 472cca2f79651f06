package history

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// skips lists, for each benchmark, the runs in which the gate skipped it.
//
// The gate may give one row of time for such a benchmark, without its other units and its
// sub-benchmarks. Against a fixed base, those would lack the level from before their first change.
type skips map[benchtext.ID][]int32

// note reports whether the row is a skip.
func (k skips) note(row Row, run int32) bool {
	if row.Unit != rule.Time || !row.Paired || !math.IsNaN(row.Value) {
		return false
	}
	id := benchtext.ID{Package: row.Package, Name: row.Name}
	// Assigning replaces the key too, and the key must not keep the whole file alive.
	k[benchtext.ID{Package: strings.Clone(id.Package), Name: strings.Clone(id.Name)}] = append(k[id], run)
	return true
}

// spread gives each series a point of no change for the runs that skipped it under another row,
// and drops the series that only stood for sub-benchmarks. It adds at most room points.
func (k skips) spread(h *History, room int) error {
	if len(k) == 0 {
		return nil
	}
	parents, has := map[benchtext.ID]bool{}, make([]bool, len(h.Runs))
	for _, s := range h.Series {
		clear(has)
		for _, p := range s.Points {
			has[p.Run] = true
		}
		// Memory goes by values, and a skip has none.
		byChange := !rule.For(s.Unit, benchtext.Unit{}, true, 0).Memory
		for end := len(s.Name); end > 0; end = strings.LastIndexByte(s.Name[:end], '/') {
			id := benchtext.ID{Package: s.Package, Name: s.Name[:end]}
			if end < len(s.Name) && k[id] != nil {
				parents[id] = true
			}
			for _, run := range k[id] {
				if byChange && !has[run] {
					has[run], room = true, room-1
					s.Points = append(s.Points, Point{Value: math.NaN(), Run: run, Paired: true})
				}
			}
		}
		if room < 0 {
			return fmt.Errorf("the history is past the limit of %d values: narrow --bench, or move old files elsewhere", maxPoints)
		}
	}
	h.Series = slices.DeleteFunc(h.Series, func(s *Series) bool {
		return parents[benchtext.ID{Package: s.Package, Name: s.Name}] && !slices.ContainsFunc(s.Points, func(p Point) bool { return !math.IsNaN(p.Value) })
	})
	return nil
}
