package blame

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// mostFlames keeps the JSON of many regressions small. The costliest calls stay.
const mostFlames = 300

type node struct {
	totals   [2]float64
	children map[string]*node
}

// Flame returns the tree of calls of both sides, each before its callees, with its values divided by per.
func (p Pair) Flame(per float64) (flames []record.Flame) {
	root := &node{children: map[string]*node{}}
	var all []*node
	for side, samples := range p.Profiles {
		for _, s := range samples {
			at := root
			at.totals[side] += s.Value
			for _, f := range slices.Backward(s.Frames) {
				if at == root && (isHarness(f) || f.Function == "runtime.goexit") {
					continue
				}
				if at.children[f.Function] == nil {
					at.children[f.Function] = &node{children: map[string]*node{}}
					all = append(all, at.children[f.Function])
				}
				at = at.children[f.Function]
				at.totals[side] += s.Value
			}
		}
	}
	if len(all) == 0 {
		return nil
	}
	size := func(n *node) float64 { return max(n.totals[plan.Base], n.totals[plan.Head]) }
	least := 0.0
	if slices.SortFunc(all, func(a, b *node) int { return cmp.Compare(size(b), size(a)) }); len(all) > mostFlames {
		least = size(all[mostFlames])
	}
	var walk func(n *node, name string, depth int)
	walk = func(n *node, name string, depth int) {
		flames = append(flames, record.Flame{Function: name, Depth: depth, Base: float32(max(n.totals[plan.Base], 0) / per), Head: float32(max(n.totals[plan.Head], 0) / per)})
		for _, name := range slices.Sorted(maps.Keys(n.children)) {
			if size(n.children[name]) > least {
				walk(n.children[name], name, depth+1)
			}
		}
	}
	walk(root, "all", 0)
	return flames
}
