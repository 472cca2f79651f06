package programs

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// origin is a line that the author can change, and the packages that it has brought in or replaced.
type origin struct {
	record.Reason // with its text up to the figure
	packages      []string
}

// inquiry is the search for why one program has grown.
type inquiry struct {
	*Program
	sources
	base, head graph
}

func (s *Surveyor) inquire(p *Program) *inquiry {
	return &inquiry{p, sources{s.Snapshot.Trees}, p.graphs[plan.Base], p.graphs[plan.Head]}
}

func (q *inquiry) isNew(path string) bool { return q.base[path] == nil }

func (q *inquiry) origins() []origin { return slices.Concat(q.upgrades(), q.imports(), q.toolchain()) }

// imports are those that the change adds to the repository's packages. One of a new package of its own is left to that package's lines.
func (q *inquiry) imports() (origins []origin) {
	for _, path := range q.head.paths() {
		n := q.head[path]
		for _, imported := range n.Imports {
			imported = plainPath(imported)
			if !n.own || q.head[imported] == nil || !q.isNew(imported) || q.isWritten(imported) {
				continue
			}
			place, found := importOf(parse(n), q.trees[plan.Head], imported)
			if _, had := importOf(q.before(n), q.trees[plan.Base], imported); found && !had {
				origins = append(origins, origin{record.Reason{Kind: record.Import, Text: "imports " + imported, Place: place}, q.head.below(imported, q.isNew)})
			}
		}
	}
	return origins
}

// isWritten reports whether the change has written a package.
func (q *inquiry) isWritten(path string) bool {
	return q.head[path].own && len(q.before(q.head[path])) == 0
}

func (q *inquiry) upgrades() (origins []origin) {
	before, packages := map[string]string{}, map[plan.Module][]string{}
	for _, n := range q.base {
		before[n.module().Path] = n.module().Version
	}
	for _, path := range q.head.paths() {
		m := q.head[path].module()
		if old, had := before[m.Path]; had && old != m.Version && !q.isNew(path) {
			packages[m] = append(packages[m], q.head.below(path, q.isNew)...)
		}
	}
	for _, m := range slices.SortedFunc(maps.Keys(packages), func(a, b plan.Module) int { return cmp.Compare(a.Path, b.Path) }) {
		reason := record.Reason{Kind: record.Dependency, Text: fmt.Sprintf("%s %s -> %s", m.Path, before[m.Path], m.Version), Place: q.inGoMod(m.Path)}
		origins = append(origins, origin{reason, slices.Compact(slices.Sorted(slices.Values(packages[m])))})
	}
	return origins
}

func (q *inquiry) toolchain() []origin {
	base, head := q.Package.Targets[plan.Base].Toolchain.Version, q.Package.Targets[plan.Head].Toolchain.Version
	if base == head {
		return nil
	}
	place := q.inGoMod("toolchain")
	return []origin{{record.Reason{Kind: record.Toolchain, Text: base + " -> " + head, Place: place}, q.head.paths()}}
}

// inGoMod finds the last line with that word, since a replacement follows what it replaces.
func (q *inquiry) inGoMod(word string) record.Place {
	path := filepath.Join(q.Package.Targets[plan.Head].ModuleDir, "go.mod")
	place := record.Place{File: q.trees[plan.Head].Slashed(path), Line: 1}
	text, _ := os.ReadFile(path) // the go command has read it
	for i, line := range strings.Split(string(text), "\n") {
		if slices.Contains(strings.Fields(line), word) {
			place.Line = i + 1
		}
	}
	return place
}

// weighed is a reason with how much of the growth it explains.
type weighed struct {
	record.Reason
	growth float64
}

// largest returns the few reasons that explain a tenth or more of what the first does.
func largest(all []weighed) (reasons []record.Reason) {
	const most = 4
	slices.SortStableFunc(all, func(a, b weighed) int { return cmp.Compare(b.growth, a.growth) })
	for _, w := range all[:min(len(all), most)] {
		if w.growth > 0 && w.growth >= all[0].growth/10 {
			reasons = append(reasons, w.Reason)
		}
	}
	return reasons
}

// mostIn names the one or two packages that have grown most, unless that is the only one.
func mostIn(packages []string, growth func(path string) float64) string {
	packages = slices.DeleteFunc(slices.Clone(packages), func(path string) bool { return growth(path) <= 0 })
	slices.SortStableFunc(packages, func(a, b string) int { return cmp.Compare(growth(b), growth(a)) })
	switch {
	case len(packages) < 2:
		return ""
	case growth(packages[1]) < growth(packages[0])/4:
		return ", most in " + packages[0]
	}
	return ", most in " + packages[0] + " and " + packages[1]
}

func sum(packages []string, of func(path string) float64) (total float64) {
	for _, path := range packages {
		total += of(path)
	}
	return total
}

func inBytes(size float64) string {
	if size < 1<<20 {
		return fmt.Sprintf("%.0f KiB", size/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", size/(1<<20))
}
