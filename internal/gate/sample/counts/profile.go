package counts

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

const (
	// A path with less than this share of all instructions is not divided any further.
	leastShare = 1e-4
	mostDepth  = 64
)

// caller is an instruction that calls a function, and what those calls have cost.
type caller struct {
	plan.Instruction
	cost int64
}

// stacks builds a profile. The cost of each line is exact. As in gprof, the
// stacks above it are not: a function's cost is shared among its callers in proportion.
type stacks struct {
	*table
	profile   *profile.Profile
	callers   map[string][]caller // the dearest first
	least     int64
	functions map[[2]string]*profile.Function
	locations map[plan.Instruction]*profile.Location
}

func (t *table) profile(count plan.Count) *profile.Profile {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &stacks{
		table: t, callers: map[string][]caller{}, least: int64(leastShare * float64(count.Total)),
		profile:   &profile.Profile{SampleType: []*profile.ValueType{{Type: plan.InstructionSamples, Unit: "count"}}},
		functions: map[[2]string]*profile.Function{}, locations: map[plan.Instruction]*profile.Location{},
	}
	for call, cost := range count.Calls {
		// Above a benchmark's function there is only package testing.
		if cost > 0 && !t.isBackground(call.From) && !strings.HasPrefix(call.From.Function, "testing.") {
			s.callers[call.To] = append(s.callers[call.To], caller{call.From, cost})
		}
	}
	for function, callers := range s.callers {
		// After a switch of stacks, callgrind can charge a whole loop to a call that was made once, before it.
		if repeated := slices.DeleteFunc(slices.Clone(callers), func(c caller) bool { return count.Costs[c.Instruction] <= 0 }); len(repeated) > 0 {
			callers, s.callers[function] = repeated, repeated
		}
		slices.SortFunc(callers, func(a, b caller) int {
			return cmp.Or(cmp.Compare(b.cost, a.cost), byPlace(a.Instruction, b.Instruction))
		})
	}
	// The instructions of one line share a sample.
	places := slices.SortedFunc(maps.Keys(count.Costs), byPlace)
	for len(places) > 0 {
		first, cost := places[0], int64(0)
		for len(places) > 0 && places[0].Function == first.Function && slices.Equal(t.framesAt(places[0]), t.framesAt(first)) {
			cost, places = cost+count.Costs[places[0]], places[1:]
		}
		if cost != 0 {
			s.ascend([]plan.Instruction{first}, cost)
		}
	}
	return s.profile.Compact()
}

func byPlace(a, b plan.Instruction) int {
	return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Function, b.Function))
}

// ascend shares the cost of a stack among the callers of its outermost function.
func (s *stacks) ascend(stack []plan.Instruction, cost int64) {
	callers := slices.DeleteFunc(slices.Clone(s.callers[stack[len(stack)-1].Function]), func(c caller) bool {
		return slices.ContainsFunc(stack, func(at plan.Instruction) bool { return at.Function == c.Function })
	})
	if len(callers) == 0 || len(stack) == mostDepth {
		sample := &profile.Sample{Value: []int64{cost}}
		for _, at := range stack {
			sample.Location = append(sample.Location, s.location(at))
		}
		s.profile.Sample = append(s.profile.Sample, sample)
		return
	}
	var all, left = 0.0, cost
	for _, c := range callers {
		all += float64(c.cost)
	}
	for _, c := range callers[1:] {
		if share := int64(float64(cost) * float64(c.cost) / all); share > s.least {
			s.ascend(append(slices.Clip(stack), c.Instruction), share)
			left -= share
		}
	}
	s.ascend(append(slices.Clip(stack), callers[0].Instruction), left)
}

func (s *stacks) location(at plan.Instruction) *profile.Location {
	if s.locations[at] == nil {
		l := &profile.Location{ID: uint64(len(s.locations) + 1)}
		for _, frame := range s.framesAt(at) {
			l.Line = append(l.Line, profile.Line{Function: s.function(frame), Line: int64(frame.Line)})
		}
		s.locations[at], s.profile.Location = l, append(s.profile.Location, l)
	}
	return s.locations[at]
}

func (s *stacks) function(frame worker.Frame) *profile.Function {
	key := [2]string{frame.Function, frame.File}
	if s.functions[key] == nil {
		s.functions[key] = &profile.Function{ID: uint64(len(s.functions) + 1), Name: frame.Function, Filename: frame.File}
		s.profile.Function = append(s.profile.Function, s.functions[key])
	}
	return s.functions[key]
}
