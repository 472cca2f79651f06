package runner

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// takeShard drops the top-level benchmarks of the other shards, on both sides.
// Shards cannot talk to each other, so the split depends on the source and on Durations alone.
func (g *gate) takeShard() {
	g.alpha = rule.Alpha
	if g.Shard == nil {
		return
	}
	seconds := map[string]float64{}
	for _, p := range g.packages {
		for _, name := range p.functionNames() {
			seconds[g.shardKey(p, name)] += g.Durations[p.path+"."+name]
		}
	}
	owners := split(seconds, g.Shard.Count)
	digest, mine := sha256.New(), 0
	for _, key := range slices.Sorted(maps.Keys(owners)) {
		fmt.Fprintln(digest, key, owners[key])
		if owners[key] == g.Shard.Index {
			mine++
		}
	}
	g.Shard.Plan = fmt.Sprintf("%.8x", digest.Sum(nil))
	// The shards' parts add up to one run's error rate, whatever sub-benchmarks each turns out to have.
	g.alpha *= float64(mine) / float64(len(owners))
	g.step("shard %d of %d has %d of the %d top-level benchmarks", g.Shard.Index, g.Shard.Count, mine, len(owners))

	g.packages = slices.DeleteFunc(g.packages, func(p *pkg) bool {
		others := func(name string) bool { return owners[g.shardKey(p, name)] != g.Shard.Index }
		if !slices.ContainsFunc(p.functionNames(), func(name string) bool { return !others(name) }) {
			return true
		}
		for _, b := range p.builds {
			if b != nil {
				b.selected = slices.DeleteFunc(b.selected, others)
			}
		}
		return false
	})
}

// functionNames lists the top-level benchmarks of both sides. A package whose
// files do not parse has the name "", so that one shard still builds it.
func (p *pkg) functionNames() []string {
	var names []string
	for _, b := range p.builds {
		if b != nil {
			names = append(names, b.selected...)
		}
	}
	if len(names) == 0 {
		return []string{""}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// shardKey is the same for all functions that a declared rename connects.
func (g *gate) shardKey(p *pkg, name string) string {
	return p.path + "." + slices.Min(g.policy.Related(p.path, name))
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
