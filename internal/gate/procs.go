package gate

import (
	"fmt"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// forEachProcs returns a copy of each package for each GOMAXPROCS. All later stages take them for different packages.
func forEachProcs(packages []*plan.Package, counts []int) (all []*plan.Package) {
	if len(counts) == 0 {
		return packages
	}
	for _, p := range packages {
		for _, procs := range counts {
			own := *p
			own.Procs = procs
			for side, t := range p.Targets {
				if t != nil {
					own.Targets[side] = new(*t)
					own.Targets[side].RunEnv = []string{fmt.Sprint("GOMAXPROCS=", procs)}
					own.Targets[side].Functions = slices.Clone(t.Functions)
				}
			}
			all = append(all, &own)
		}
	}
	return all
}
