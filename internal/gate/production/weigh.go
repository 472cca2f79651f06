package production

import (
	"cmp"
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// Profiles are those of several programs. What counts is the one that a change moves most.
type Profiles []*Profile

// Weigh adds the effect of each change of time, and puts the unmeasured functions in the order of their shares.
func (profiles Profiles) Weigh(r *record.Record) {
	if len(profiles) == 0 {
		return
	}
	changes := map[record.Key]float64{}
	for _, row := range r.Benchmarks {
		if row.Change != nil && (row.Unit == rule.Time || row.Unit == rule.CPU) {
			changes[record.KeyOf(row)] = *row.Change
		}
	}
	for i := range r.Details {
		d := &r.Details[i]
		for _, p := range profiles {
			change, timed := changes[d.Key]
			if e := p.effect(d.Explanation, change); timed && e != nil && (d.Production == nil || math.Abs(e.Effect) > math.Abs(d.Production.Effect)) {
				d.Production = e
			}
		}
	}
	for i := range r.Unmeasured {
		u := &r.Unmeasured[i]
		u.Share = new(0.0)
		for _, p := range profiles {
			*u.Share = max(*u.Share, p.share(u.Function))
		}
	}
	slices.SortStableFunc(r.Unmeasured, func(a, b record.Unmeasured) int { return cmp.Compare(*b.Share, *a.Share) })
}

// effect returns nil unless something tells which function has changed.
func (p *Profile) effect(x record.Explanation, change float64) *record.Effect {
	e := &record.Effect{Profile: p.name, Change: change}
	own := slices.IndexFunc(x.Causes, func(c record.Cause) bool { return c.Own })
	switch {
	case own >= 0 && x.Flame != nil && (x.Flame.Unit == record.CPUSamples || x.Flame.Unit == rule.Instructions):
		function, part := anchor(x.Flame.Frames, x.Causes[own].Function, change)
		e.Function, e.Change = function, change/part
	case len(x.Executes) > 0:
		most := slices.MaxFunc(x.Executes, func(a, b record.Function) int { return cmp.Compare(p.share(a.Function), p.share(b.Function)) })
		e.Function, e.AtLeast = most.Function, true
	default:
		return nil
	}
	e.Share = p.share(e.Function)
	e.Effect = e.Change * e.Share
	return e
}

// anchor returns the function that answers for a benchmark's change, and its part of the benchmark's time in the base.
//
// That is the cause, unless it is new or too small in the base for its part to be known: then it is the nearest
// caller that is large enough. The profiles are too short to give the change itself.
func anchor(frames []record.Flame, cause string, change float64) (function string, part float64) {
	const enough = 0.1
	for _, caller := range callersOf(frames, declared(cause)) {
		// It cannot have gained more than it took.
		if part := partOf(frames, caller); part >= enough && part > -change {
			return caller, part
		}
	}
	return declared(cause), 1
}

// callersOf returns a function and then its callers, on the path on which it has changed most.
func callersOf(frames []record.Flame, function string) (callers []string) {
	var path []string
	most := float32(-1)
	for _, f := range frames[1:] {
		path = append(path[:f.Depth-1], declared(f.Function))
		if moved := max(f.Head-f.Base, f.Base-f.Head); path[f.Depth-1] == function && moved > most {
			callers, most = slices.Clone(path), moved
		}
	}
	slices.Reverse(callers)
	return callers
}

// partOf counts a function once where it calls itself.
func partOf(frames []record.Flame, function string) float64 {
	var sum float32
	inside := math.MaxInt
	for _, f := range frames[1:] {
		if f.Depth <= inside {
			inside = math.MaxInt
		}
		if f.Depth < inside && declared(f.Function) == function {
			sum, inside = sum+f.Base, f.Depth
		}
	}
	return float64(sum / max(frames[0].Base, math.SmallestNonzeroFloat32))
}
