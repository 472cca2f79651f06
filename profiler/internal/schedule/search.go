package schedule

import (
	"cmp"
	"math"
	"slices"
)

// Result is the best choices that were found.
type Result struct {
	Choices []Choice
	// Excess is by how much a better choice may recompute less. It is 0 if these are proven best.
	Excess int64
}

// Within returns the choices that recompute least within a peak. If there are none, it returns the least peak.
//
// It goes through the layers from the last, where the budget binds, with the partial choices that no other beats and that could still beat the best
// so far. A narrow pass finds a good choice for the next to beat. With equal costs the last pass has no limit.
// Other costs make it a knapsack problem, whose hardest cases would take years, so their last pass is bounded.
func (c Chain) Within(budget int64) (_ *Result, least int64) {
	choices, least := c.Least()
	if least > budget {
		return nil, least
	}
	s := &search{Chain: c, budget: budget, best: Result{Choices: choices}}
	const steps = 4_000_000
	widest := math.MaxInt
	for i, l := range c.Layers {
		if s.byWorth = append(s.byWorth, i); choices[i] == Whole {
			s.saved += l.Cost
		}
		if l.Cost != c.Layers[0].Cost {
			widest = max(steps/len(c.Layers), 1024)
		}
	}
	worth := func(i int) float64 { return float64(c.Layers[i].Cost) / max(float64(c.Layers[i].Size), 1e-30) }
	slices.SortFunc(s.byWorth, func(a, b int) int { return cmp.Compare(worth(b), worth(a)) })
	for _, width := range []int{64, 512, widest} {
		if s.pass(width); s.best.Excess == 0 {
			break
		}
	}
	return &s.best, least
}

type search struct {
	Chain
	budget  int64
	byWorth []int // the layers by the cost that a unit of memory saves
	best    Result
	saved   int64 // the cost of the layers that best keeps whole
}

// state is a choice for the layers from one on. Lists of them are in the order of need.
type state struct {
	need, run   int64  // the peaks after their first run, and in it
	saved, most int64  // so far, and at best in the end
	choice      Choice // of the present layer
	next        *kept  // of those after it
}

type kept struct {
	layer  int32
	choice Choice
	after  *kept
}

func (s *search) pass(width int) {
	states, spare := []state{{}}, []state(nil)
	var ended, whole, outputs, born []state
	var hoped int64 // of the states that the width left out
	for i := range slices.Backward(s.Layers) {
		ended = endRuns(ended[:0], states)
		whole, outputs = s.keep(whole[:0], ended, i, Whole), outputs[:0]
		if s.Layers[i].smallest() == Output {
			outputs = s.keep(outputs, ended, i, Output)
		}
		born = merge(born[:0], whole, outputs, true)
		states, spare = s.promising(merge(spare[:0], born, s.drop(states, i), false), i), states
		if len(states) > width {
			states, hoped = narrow(states, width, hoped)
		}
		for j := range states {
			if st := &states[j]; st.choice != Nothing {
				st.next, st.choice = &kept{int32(i), st.choice, st.next}, Nothing
			}
		}
	}
	for _, st := range states {
		if st.saved > s.saved {
			s.saved, s.best.Choices = st.saved, make([]Choice, len(s.Layers))
			for k := st.next; k != nil; k = k.after {
				s.best.Choices[k.layer] = k.choice
			}
		}
	}
	s.best.Excess = max(hoped-s.saved, 0)
}

// keep appends the states that keep layer i. The run after it has ended, so one that needs more must save more.
func (s *search) keep(to, ended []state, i int, choice Choice) []state {
	l := s.Layers[i]
	for _, st := range ended {
		st.choice, st.need, st.run = choice, st.need+l.stores(choice), l.Size+l.Buffers
		if choice == Whole {
			st.saved += l.Cost
		}
		if choice == Whole && !s.NeedsInput {
			st.run = 0
		}
		if max(st.need, st.run) <= s.budget {
			to = append(to, st)
		}
	}
	return to
}

// endRuns returns the states with their runs counted in their needs, less those that others then beat.
func endRuns(to, states []state) []state {
	sorted := true
	for i, st := range states {
		st.need = max(st.need, st.run)
		to = append(to, st)
		sorted = sorted && (i == 0 || to[i-1].need <= st.need)
	}
	if !sorted {
		slices.SortFunc(to, func(a, b state) int { return cmp.Compare(a.need, b.need) })
	}
	return merge(to[:0], to, nil, true)
}

// drop turns the states into those that keep nothing of layer i.
func (s *search) drop(states []state, i int) []state {
	l, fitting := s.Layers[i], states[:0]
	for _, st := range states {
		if st.run = l.Size + max(st.run, l.Buffers); st.run <= s.budget {
			fitting = append(fitting, st)
		}
	}
	return fitting
}

// merge appends both lists in order. It leaves out a state if one that keeps the present layer needs no more and saves no less.
// All of a keep it, and those of b if bKeeps.
func merge(to, a, b []state, bKeeps bool) []state {
	best := int64(-1)
	for len(a)+len(b) > 0 {
		from, keeps := &b, bKeeps
		if len(b) == 0 || len(a) > 0 && a[0].need <= b[0].need {
			from, keeps = &a, true
		}
		st := (*from)[0]
		if *from = (*from)[1:]; st.saved <= best {
			continue
		}
		if to = append(to, st); keeps {
			best = st.saved
		}
	}
	return to
}

// promising leaves the states that could beat the best, if the layers before i were kept by their worth, and the last of them in part.
func (s *search) promising(states []state, i int) []state {
	var size, cost int64
	rest, last := s.byWorth, s.Layers[len(s.Layers)-1]
	for j := range slices.Backward(states) {
		st := &states[j]
		room, part := s.budget-max(st.need, last.Size+last.Buffers), 0.0
		for ; len(rest) > 0; rest = rest[1:] {
			l := s.Layers[rest[0]]
			if rest[0] >= i {
				continue
			}
			if size+l.Size > room {
				part = float64(l.Cost) * float64(room-size) / float64(max(l.Size, 1))
				break
			}
			size, cost = size+l.Size, cost+l.Cost
		}
		st.most = st.saved + cost + int64(part*(1+1e-12))
	}
	return slices.DeleteFunc(states, func(st state) bool { return st.most <= s.saved })
}

// narrow keeps the most promising of each few neighbours, and returns the most that any other could have saved.
func narrow(states []state, width int, hoped int64) ([]state, int64) {
	few := states[:0]
	for group := range slices.Chunk(states, (len(states)+width-1)/width) {
		best := group[0]
		for _, st := range group[1:] {
			if st.most > best.most || st.most == best.most && st.run < best.run {
				best, st = st, best
			}
			hoped = max(hoped, st.most)
		}
		few = append(few, best)
	}
	return few, hoped
}
