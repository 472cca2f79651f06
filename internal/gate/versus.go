package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/snapshot"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// Versus compares the sub-benchmarks of the working tree whose names differ only in key=value. The first value is the base of the others.
func Versus(ctx context.Context, opts Options, key string) (v *record.Versus, err error) {
	opts.All, opts.NoPolicy = true, true
	err = open(ctx, opts, snapshot.OfItself, func(ctx context.Context, g *gate) error {
		cases, err := g.find(ctx)
		if err != nil {
			return err
		}
		heats, against, err := pairVariants(cases, key)
		if err != nil {
			return err
		}
		v = &record.Versus{Schema: 1, Key: key}
		for _, heat := range heats {
			sampling := g.newSampling(heat)
			sampling.alpha /= float64(len(heats))
			sampler := sampling.timing(g.Budget / time.Duration(len(heats)))
			sampler.Exhaustive = true
			if _, err := sampling.run(ctx, sampler); err != nil {
				return err
			}
			for _, f := range sampling.findings() {
				for _, row := range f.rows {
					if v.Rows = append(v.Rows, record.VersusRow{Row: row, Against: against[f.Case]}); row.Change != nil {
						v.Rows[len(v.Rows)-1].Ratio = new(1 + *row.Change)
					}
				}
			}
		}
		v.Warnings = append([]string{}, g.log.Warnings()...)
		return nil
	})
	return v, err
}

// pairVariants returns a heat for each further value, since one process runs a base only once. Failures join the first.
func pairVariants(cases []*plan.Case, key string) (heats [][]*plan.Case, against map[*plan.Case]string, _ error) {
	type family struct {
		first *plan.Case
		value string
		size  int
	}
	families, keys := map[string]*family{}, map[string]bool{}
	heats, against = make([][]*plan.Case, 1), map[*plan.Case]string{}
	for _, c := range cases {
		if !c.Comparable() {
			heats[0] = append(heats[0], c)
			continue
		}
		parts := strings.Split(c.Name(), "/")
		for _, part := range parts {
			if name, _, ok := strings.Cut(part, "="); ok {
				keys[name] = true
			}
		}
		at := slices.IndexFunc(parts, func(part string) bool { return strings.HasPrefix(part, key+"=") })
		if at < 0 {
			continue
		}
		value := parts[at]
		parts[at] = key
		id := c.Package.Path + " " + strings.Join(parts, "/")
		f := families[id]
		if f == nil {
			families[id] = &family{first: c, value: value}
			continue
		}
		if f.size == len(heats) {
			heats = append(heats, nil)
		}
		c.Names[plan.Base], c.First[plan.Base], against[c] = f.first.Names[plan.Base], f.first.First[plan.Base], f.value
		heats[f.size] = append(heats[f.size], c)
		f.size++
	}
	if len(heats[0]) == 0 {
		hint := "name them as in b.Run(\"" + key + "=a\", ...)"
		if delete(keys, key); len(keys) > 0 {
			hint = "their other keys are " + strings.Join(slices.Sorted(maps.Keys(keys)), ", ")
		}
		return nil, nil, fmt.Errorf("no two benchmarks have names that differ only in %s=...: %s", key, hint)
	}
	return heats, against, nil
}
