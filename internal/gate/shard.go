package gate

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// divide marks the cases of the other shards. Shards cannot talk to each other, so
// the split depends only on the names that the change may reach, and on Durations.
// What a probe has seen is left out of it: two machines may see different things.
func (g *gate) divide(cases []*plan.Case) {
	function := func(c *plan.Case) string { return c.Package.Path + "." + c.Function(plan.Head) }
	key := func(c *plan.Case) string { return c.Package.Path + "." + c.Name() }
	sizes := map[string]float64{}
	for _, c := range cases {
		sizes[function(c)]++
	}
	// Those that are ruled out cost next to nothing, and are split apart from the rest.
	seconds := map[bool]map[string]float64{false: {}, true: {}}
	for _, c := range cases {
		// A failure or a removal needs no sampling, so each shard that finds one reports it.
		if c.RuledOut || c.First[plan.Head] != nil {
			seconds[c.RuledOut][key(c)] = g.Durations[function(c)] / sizes[function(c)]
		}
	}
	owners := split(seconds[false], g.Shard.Count)
	maps.Copy(owners, split(seconds[true], g.Shard.Count))
	digest, mine := sha256.New(), 0
	for _, key := range slices.Sorted(maps.Keys(owners)) {
		fmt.Fprintln(digest, key, owners[key])
	}
	for _, c := range cases {
		owner, dealt := owners[key(c)]
		if c.Elsewhere = dealt && owner != g.Shard.Index; dealt && !c.Elsewhere {
			mine++
		}
	}
	g.Shard.Plan = fmt.Sprintf("%.8x", digest.Sum(nil))
	g.log.Step("shard %d of %d has %d of the %d benchmarks", g.Shard.Index, g.Shard.Count, mine, len(owners))
}

// split gives each key to a shard, from 1: the longest first, each to the shard
// that has least so far. A key of 0 seconds is taken to be as long as the median of the rest.
func split(seconds map[string]float64, shards int) map[string]int {
	usual := 1.0
	if known := slices.DeleteFunc(slices.Collect(maps.Values(seconds)), func(s float64) bool { return s <= 0 }); len(known) > 0 {
		usual = stats.Median(known)
	}
	weight := func(key string) float64 { return cmp.Or(max(seconds[key], 0), usual) }
	keys := slices.SortedFunc(maps.Keys(seconds), func(a, b string) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), strings.Compare(a, b))
	})
	owners, loads := map[string]int{}, make([]float64, min(shards, len(keys)))
	for _, key := range keys {
		lightest := slices.Index(loads, slices.Min(loads))
		owners[key], loads[lightest] = lightest+1, loads[lightest]+weight(key)
	}
	return owners
}
